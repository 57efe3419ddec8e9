#include "host/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <set>
#include "report/text.hpp"

namespace ptxemu::host {
namespace {

// Empty if it is not there, is a header of the compiler or the toolkit, or has a name that lcov cannot hold.
std::filesystem::path locate_source(const std::string& name, const std::filesystem::path& folder) {
  const bool installed = name.starts_with("/usr/local/cuda") || name.starts_with("/usr/lib") ||
                         name.starts_with("/usr/include") || name.starts_with("/opt/cuda");
  if (installed || name.find('\n') != std::string::npos) return {};
  for (const std::filesystem::path& candidate : {folder / name, std::filesystem::path(name)}) {
    std::error_code unknown;
    if (is_regular_file(candidate, unknown)) return canonical(candidate);
  }
  return {};
}

std::string share_text(std::size_t part, std::size_t whole, std::string_view unit) {
  // Rounded down, so that 100% means all.
  const std::string percent = whole == 0 ? "-" : fmt::format("{}%", 100 * part / whole);
  return fmt::format("{:>4} {:>11} {}", percent, fmt::format("{}/{}", part, whole), unit);
}

}  // namespace

Ways& Ways::operator+=(const Ways& more) {
  taken += more.taken;
  not_taken += more.not_taken;
  return *this;
}

void ModuleCoverage::add(const std::vector<Covered>& instructions) {
  std::map<std::pair<File*, int>, std::uint64_t> busiest;
  std::map<std::pair<int, std::string_view>, int> branches_seen;
  std::set<std::string_view> entered;
  for (const Covered& instruction : instructions) {
    const Place& place = instruction.place;
    const int number = instruction.branch ? branches_seen[{place.ptx_line, place.function}]++ : 0;
    std::pair<File*, int> outermost;
    const auto count = [&](File& file, int line, bool own_line) {
      outermost = {&file, line};
      // A line has run as often as its busiest instruction.
      std::uint64_t& most = busiest[{&file, line}];
      most = std::max(most, instruction.threads);
      if (!instruction.branch || !own_line) return;
      file.branches[{line, place.ptx_line, place.function, number}] +=
          {instruction.taken, instruction.threads - instruction.taken};
    };
    bool own_line = true;
    for (const SourceLine& source : place.source) {
      const auto [file, fresh] = located_.try_emplace(source.file);
      if (fresh) file->second = locate_source(source.file, folder_);
      if (!file->second.empty() && source.line > 0)
        count(sources_[file->second], source.line, std::exchange(own_line, false));
    }
    if (sources_.empty() && !ptx_file_.empty()) count(ptx_, place.ptx_line, true);
    if (outermost.first == nullptr || !entered.insert(place.function).second) continue;
    outermost.first->functions.try_emplace(printable(place.function), Entered{outermost.second})
        .first->second.threads += instruction.threads;
  }
  for (const auto& [at, threads] : busiest) at.first->threads[at.second] += threads;
}

void Coverage::add(const ModuleCoverage& module) {
  for (const auto& [name, more] : module.sources_) merge(more, files_[name]);
  if (module.sources_.empty() && !module.ptx_.threads.empty())
    merge(module.ptx_, files_[weakly_canonical(absolute(module.ptx_file_))]);
}

void Coverage::add_lcov(std::string_view text) {
  File* file = nullptr;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    const std::string line(text.substr(0, end));
    if (line.starts_with("SF:")) file = &files_[line.substr(3)];
    if (file == nullptr) continue;
    // The "-" of a branch that was not reached reads as 0.
    std::array<std::uint64_t, 4> numbers{};
    const char* at = line.c_str() + line.find(':') + 1;
    const char* const stop = line.c_str() + line.size();
    for (std::uint64_t& number : numbers) at = std::min(std::from_chars(at, stop, number).ptr + 1, stop);
    const auto number = static_cast<int>(numbers[0]);
    const std::string function = line.substr(line.find(',') + 1);
    if (line.starts_with("FN:")) file->functions[function].line = number;
    if (line.starts_with("FNDA:")) file->functions[function].threads += numbers[0];
    if (line.starts_with("DA:")) file->threads[number] += numbers[1];
    if (line.starts_with("BRDA:")) {
      Ways& ways = file->branches[{number, static_cast<int>(numbers[1])}];
      (numbers[2] == 0 ? ways.taken : ways.not_taken) += numbers[3];
    }
  }
}

void Coverage::merge(const ModuleCoverage::File& more, File& file) {
  for (const auto& [line, threads] : more.threads) file.threads[line] += threads;
  for (const auto& [name, entered] : more.functions)
    file.functions.try_emplace(name, Entered{entered.line}).first->second.threads += entered.threads;
  std::map<int, int> branches_seen;
  for (const auto& [branch, ways] : more.branches) {
    const int line = std::get<0>(branch);
    file.branches[{line, branches_seen[line]++}] += ways;
  }
}

void Coverage::add_totals(const File& file, Totals& totals) {
  totals.lines += file.threads.size();
  totals.ways += 2 * file.branches.size();
  for (const auto& [line, threads] : file.threads) totals.lines_run += threads > 0;
  for (const auto& [at, ways] : file.branches) totals.ways_taken += (ways.taken > 0) + (ways.not_taken > 0);
}

std::string Coverage::lcov() const {
  std::string text;
  for (const auto& [name, file] : files_) {
    Totals totals;
    add_totals(file, totals);
    text += fmt::format("TN:\nSF:{}\n", name.native());
    for (const auto& [function, entered] : file.functions)
      text += fmt::format("FN:{1},{0}\nFNDA:{2},{0}\n", function, entered.line, entered.threads);
    text += fmt::format(
        "FNF:{}\nFNH:{}\n", file.functions.size(),
        std::ranges::count_if(file.functions, [](const auto& each) { return each.second.threads > 0; }));
    for (const auto& [at, ways] : file.branches) {
      const bool reached = ways.taken + ways.not_taken > 0;
      text += fmt::format("BRDA:{0},{1},0,{2}\nBRDA:{0},{1},1,{3}\n", at.first, at.second,
                          reached ? std::to_string(ways.taken) : "-",
                          reached ? std::to_string(ways.not_taken) : "-");
    }
    text += fmt::format("BRF:{}\nBRH:{}\n", totals.ways, totals.ways_taken);
    for (const auto& [line, threads] : file.threads) text += fmt::format("DA:{},{}\n", line, threads);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", totals.lines, totals.lines_run);
  }
  return text;
}

std::string Coverage::summary() const {
  const auto row = [](const Totals& totals, const std::string& name) {
    return fmt::format("  {}  {}  {}\n", share_text(totals.lines_run, totals.lines, "lines"),
                       share_text(totals.ways_taken, totals.ways, "branches"), printable(name));
  };
  std::string text = "coverage:\n";
  Totals all;
  for (const auto& [name, file] : files_) {
    Totals own;
    add_totals(file, own);
    add_totals(file, all);
    text += row(own, proximate(name));
  }
  return files_.size() == 1 ? text : text + row(all, "in all");
}

}  // namespace ptxemu::host
