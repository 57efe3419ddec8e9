// What the command does only for a person at a terminal: colour and a progress bar.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace ptxemu::cli {

enum class Colour { red = 31, green = 32, yellow = 33 };

// `text` in colour if standard output is a terminal and NO_COLOR is not set, and else as it is.
std::string coloured(std::string_view text, Colour colour);

// "[#####---------------]  25%  1,000 of 4,000 blocks, 1 min 30 s left"
std::string progress_line(std::uint64_t done, std::uint64_t total, std::string_view unit,
                          std::chrono::duration<double> elapsed);

// Appears on standard error, if that is a terminal, once the work has lasted a second. Any thread may call
// it.
class ProgressBar {
 public:
  explicit ProgressBar(std::string unit);  // In the singular: "block".
  ~ProgressBar() { clear(); }

  void update(std::uint64_t done, std::uint64_t total);
  void clear();  // Before printing something else. The next update draws it again.

 private:
  using Clock = std::chrono::steady_clock;

  std::string unit_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_drawing_ = start_ + std::chrono::seconds(1);
  bool drawn_ = false;
  std::mutex mutex_;
};

}  // namespace ptxemu::cli
