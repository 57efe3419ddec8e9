#include "cli/looking_inside.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/exit.hpp"
#include "cli/run_syntax.hpp"
#include "cli/terminal.hpp"
#include "ptxemu/text.hpp"

namespace ptxemu::cli {
namespace {

Dim3 parse_position(std::string_view text, Dim3 extent) {
  const std::array limits{extent.x, extent.y, extent.z};
  std::array<std::uint32_t, 3> position{};
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    const std::size_t comma = text.find(',');
    position[axis] = static_cast<std::uint32_t>(parse_count(text.substr(0, comma), 0, limits[axis] - 1));
    if (comma == std::string_view::npos) return {position[0], position[1], position[2]};
    text.remove_prefix(comma + 1);
  }
  throw UsageError("there are at most three numbers, X,Y,Z");
}

std::string source_line(const Place& place) {
  return place.source.empty() ? "" : fmt::format("{}:{}", place.source[0].file, place.source[0].line);
}

void add_statistics(Statistics& sum, const Statistics& more) {
  sum.warps += more.warps;
  sum.threads += more.threads;
  sum.transactions += more.transactions;
  sum.bank_conflicts += more.bank_conflicts;
}

using StatisticsRows = std::vector<std::pair<std::string, Statistics>>;

// Sums the instructions that have the same label, in the order in which the labels first appear.
template <class Label>
StatisticsRows sum_by(std::span<const Statistics> instructions, Label label_of) {
  StatisticsRows rows;
  std::map<std::string, std::size_t> indices;
  for (const Statistics& instruction : instructions) {
    const auto [entry, is_new] = indices.emplace(label_of(instruction), rows.size());
    if (is_new) rows.emplace_back(entry->first, Statistics{});
    add_statistics(rows[entry->second].second, instruction);
  }
  return rows;
}

std::string statistics_table(std::string_view heading, const StatisticsRows& rows) {
  const auto line = [](const auto&... cells) {
    return fmt::format("{:>14} {:>16} {:>6} {:>13} {:>14}  {}\n", cells...);
  };
  const auto unless_zero = [](std::uint64_t count) { return count != 0 ? with_commas(count) : ""; };
  std::string text = line("warps", "threads", "lanes", "transactions", "bank conflicts", heading);
  for (const auto& [label, sum] : rows) {
    const double use = 100.0 * static_cast<double>(sum.threads) / (32.0 * static_cast<double>(sum.warps));
    text += line(with_commas(sum.warps), with_commas(sum.threads), fmt::format("{:.0f}%", use),
                 unless_zero(sum.transactions), unless_zero(sum.bank_conflicts), label);
  }
  return text;
}

}  // namespace

Trace printed_trace(const std::string& text, const LaunchConfig& config) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) throw UsageError("it takes BLOCK:THREAD, such as 0:5 or 2,1:0,3");
  const auto print = [last_source = std::string()](const Finding::Step& step) mutable {
    std::string line;
    if (std::string source = source_line(step.place); !source.empty() && source != last_source) {
      line = source + '\n';
      last_source = std::move(source);
    }
    line += fmt::format("{:>6}  {:48} {}", step.place.ptx_line, step.place.text, step.values);
    if (!step.remark.empty()) line += "   <- " + step.remark;
    line.erase(line.find_last_not_of(' ') + 1);
    print_message(printable(line) + '\n');
  };
  return {parse_position(text.substr(0, colon), config.grid),
          parse_position(text.substr(colon + 1), config.block), print};
}

std::string statistics_text(std::span<const Statistics> instructions) {
  if (instructions.empty()) return {};
  StatisticsRows kinds = sum_by(instructions, [](const Statistics& of) { return of.opcode; });
  std::ranges::stable_sort(kinds, std::greater{}, [](const auto& row) { return row.second.warps; });
  kinds.push_back(sum_by(instructions, [](const Statistics&) { return "all"; }).front());
  const StatisticsRows lines = sum_by(instructions, [](const Statistics& of) {
    return of.place.source.empty() ? fmt::format("{}  {}", of.place.ptx_line, of.place.text)
                                   : source_line(of.place);
  });
  return printable(statistics_table("kind", kinds) + '\n' + statistics_table("line", lines));
}

}  // namespace ptxemu::cli
