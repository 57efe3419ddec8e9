#include "cli/run/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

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

std::string time_text(const Counters& counters, std::string_view subject) {
  const double seconds = counters.time.count();
  const auto row = [&](std::uint64_t count, std::string_view unit) {
    const double rate = seconds > 0 ? static_cast<double>(count) / seconds : 0;
    return fmt::format("  {}, {} a second\n", counted(count, unit),
                       with_commas(static_cast<std::uint64_t>(rate)));
  };
  return fmt::format("time: {:.6f} s{}\n", seconds, subject) +
         row(counters.thread_instructions, "thread-instruction") + row(counters.blocks, "CTA");
}

std::string statistics_text(std::span<const Statistics> instructions) {
  if (instructions.empty()) return {};
  StatisticsRows kinds = sum_by(instructions, [](const Statistics& of) { return of.opcode; });
  std::ranges::stable_sort(kinds, std::greater{}, [](const auto& row) { return row.second.warps; });
  kinds.push_back(sum_by(instructions, [](const Statistics&) { return "all"; }).front());
  const StatisticsRows lines = sum_by(instructions, [](const Statistics& of) {
    const std::vector<SourceLine>& source = of.place.source;
    return source.empty() ? fmt::format("{}  {}", of.place.ptx_line, of.place.text)
                          : fmt::format("{}:{}", source[0].file, source[0].line);
  });
  return printable(statistics_table("kind", kinds) + '\n' + statistics_table("line", lines));
}

}  // namespace ptxemu::cli
