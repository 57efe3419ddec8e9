#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

std::string time_left(double seconds) {
  if (seconds >= 2 * 86400) return fmt::format("{:.0f} days", seconds / 86400);
  const auto whole = static_cast<int>(std::ceil(seconds));
  if (whole >= 3600) return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} s", whole);
}

}  // namespace

std::string coloured(std::string_view text, Colour colour) {
  if (!isatty(STDOUT_FILENO) || std::getenv("NO_COLOR")) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", static_cast<int>(colour), text);
}

std::string progress_line(std::uint64_t done, std::uint64_t total, std::string_view unit,
                          std::chrono::duration<double> elapsed) {
  constexpr int width = 20;
  const double part = total == 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  std::string line =
      fmt::format("[{:-<{}}] {:3}%  {} of {}", std::string(static_cast<std::size_t>(part * width), '#'),
                  width, static_cast<int>(part * 100), with_commas(done), counted(total, unit));
  if (part > 0) line += fmt::format(", {} left", time_left(elapsed.count() * (1 - part) / part));
  return line;
}

ProgressBar::ProgressBar(std::string unit) : unit_(std::move(unit)), on_terminal_(isatty(STDERR_FILENO)) {}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (!on_terminal_) return;
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(80);
  drawn_ = true;
  // Wrapping is off meanwhile, so that a narrow window still holds it on one line.
  fmt::print(stderr, "\r\033[?7l{}\033[K\033[?7h", progress_line(done, total, unit_, now - start_));
}

void ProgressBar::clear() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace ptxemu::cli
