#include "api/limits/ptxas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/container_hash/hash.hpp>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/programs.hpp"

namespace ptxemu::api {
namespace {

namespace fs = std::filesystem;

// clang-format off
constexpr auto steering_switches = std::to_array<std::string_view>({
    "g", "device-debug", "no-bb-merge", "dont-merge-basicblocks", "ret-end", "return-at-end",
    "override-directive-values", "O0", "O1", "O2", "O3"});
constexpr auto steering_settings = std::to_array<std::string_view>({
    "maxrregcount", "maxntid", "minnctapersm", "O", "opt-level", "regUsageLevel", "register-usage-level",
    "fmad", "Ofc", "Ofast-compile", "dlcm", "def-load-cache", "allow-expensive-optimizations"});
// clang-format on

std::vector<std::string> steering_options(std::span<const std::string> words) {
  std::vector<std::string> kept;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size()), equals = word.find('=');
    const std::string_view name = word.substr(dashes, equals - dashes);
    const bool is_setting = std::ranges::count(steering_settings, name) != 0;
    if (dashes == 0 || (!is_setting && std::ranges::count(steering_switches, name) == 0)) continue;
    kept.emplace_back(word);
    if (is_setting && equals == std::string_view::npos && ++at < words.size()) kept.back() += '=' + words[at];
  }
  return kept;
}

// Empty if there is no place for one.
fs::path cache_entry(const std::vector<std::string>& command, std::string_view ptx) {
  const fs::path folder = host::cache_folder(), ptxas = command.front();
  std::size_t key = std::hash<std::string_view>()(ptx);
  boost::hash_combine(
      key, std::tuple(command, file_size(ptxas), last_write_time(ptxas).time_since_epoch().count()));
  return folder.empty() ? folder : folder / fmt::format("registers-{:016x}", key);
}

// An entry has a line `NAME COUNT` for each function, and then one with a digest of those.
std::string entry_text(const image::RegisterCounts& counts) {
  std::string text;
  for (const auto& [name, count] : counts.of_function) text += fmt::format("{} {}\n", name, count);
  return fmt::format("{}#{:x}\n", text, std::hash<std::string>()(text));
}

std::optional<image::RegisterCounts> recall(const fs::path& entry) {
  std::stringstream text;
  text << std::ifstream(entry).rdbuf();
  image::RegisterCounts counts;
  std::string name;
  for (std::uint32_t count = 0; text >> name >> count;) counts.of_function[name] = count;
  return text.view() == entry_text(counts) ? std::optional(counts) : std::nullopt;
}

// Says whether it did. A cache that cannot be written only costs time.
bool remember(const fs::path& entry, const image::RegisterCounts& counts) {
  try {
    create_directories(entry.parent_path());
    host::replace_file(entry, {entry_text(counts)});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Python's wheels write a newer .version than most toolkits know, and seldom use what is new in it. Empty
// unless the log says that this is what ptxas has refused.
std::string with_known_version(std::string_view ptx, std::string_view log) {
  constexpr std::string_view refusal = "Unsupported .version ", offer = "current version is '";
  const std::size_t refused_at = log.find(refusal), offered_at = log.find(offer);
  if (refused_at == std::string_view::npos || offered_at == std::string_view::npos) return {};
  const auto number_at = [&](std::size_t at) { return log.substr(at, log.find_first_of(";'", at) - at); };
  return boost::replace_first_copy(std::string(ptx),
                                   fmt::format(".version {}", number_at(refused_at + refusal.size())),
                                   fmt::format(".version {}", number_at(offered_at + offer.size())));
}

// The status of ptxas may go to the program's own `wait`, so only its output counts.
image::RegisterCounts assemble(std::vector<std::string> command, std::string_view ptx) {
  const host::ScratchFolder scratch;
  const fs::path log = scratch.path() / "log";
  command.insert(command.end(), {"in.ptx", "-o", "out.cubin"});
  const auto run_on = [&](std::string_view text) {
    std::ofstream(scratch.path() / "in.ptx") << text;
    host::run_program(command, scratch.path(), log);
  };
  run_on(ptx);
  if (const std::string older = with_known_version(ptx, host::read_file(log)); !older.empty()) run_on(older);
  return image::read_register_counts(host::read_file(scratch.path() / "out.cubin"));
}

}  // namespace

bool permit_fusion(std::span<const std::string> options) {
  constexpr auto against = std::to_array<std::string_view>(
      {"fmad=false", "g", "device-debug", "O0", "O=0", "opt-level=0", "Ofc=max", "Ofast-compile=max"});
  return std::ranges::none_of(steering_options(options), [&](std::string_view option) {
    return std::ranges::count(against, option.substr(option.find_first_not_of('-'))) != 0;
  });
}

image::RegisterCounts ask_ptxas(std::string_view ptx, const std::string& kernel, int sm,
                                std::span<const std::string> options) {
  try {
    const std::optional<fs::path> ptxas = host::find_program("ptxas");
    if (!ptxas) return {};
    // PTX for one architecture alone compiles only to a target with the same suffix.
    const bool specific = ptx.find(fmt::format("sm_{}a", sm)) != std::string_view::npos;
    std::vector<std::string> command = steering_options(options);
    command.insert(command.begin(), {*ptxas, fmt::format("--gpu-name=sm_{}{}", sm, specific ? "a" : ""),
                                     kernel.empty() ? "--compile-only" : "--entry=" + kernel});
    const fs::path entry = cache_entry(command, ptx);
    std::optional<image::RegisterCounts> counts = recall(entry);
    if (!counts) {
      counts = assemble(std::move(command), ptx);
      if (!entry.empty() && !counts->of_function.empty()) remember(entry, *counts);
    }
    counts->relocatable = kernel.empty();
    return *counts;
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace ptxemu::api
