// The names of findings' kinds, and a finding as a person reads it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>

#include "ptxemu/finding.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

constexpr auto kind_names =
    std::to_array<std::string_view>({"out-of-bounds", "misaligned", "use-after-free", "uninitialized", "race",
                                     "barrier", "deadlock", "trap", "assert", "stack-overflow", "timeout"});
static_assert(kind_names.size() == static_cast<std::size_t>(Finding::Kind::timeout) + 1);

// An instruction on one line, with single spaces.
std::string on_one_line(std::string_view instruction) {
  std::string text;
  for (const char c : instruction) {
    if (!std::isspace(static_cast<unsigned char>(c))) {
      text += c;
    } else if (!text.empty() && !text.ends_with(' ')) {
      text += ' ';
    }
  }
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

// A step of a history, cut into the columns of its table.
struct HistoryRow {
  explicit HistoryRow(const Finding::Step& step) : line(std::to_string(step.place.ptx_line)) {
    std::string text = on_one_line(step.place.text);
    if (text.ends_with(';')) text.pop_back();
    const std::size_t after_guard = text.starts_with('@') ? text.find(' ') + 1 : 0;
    const std::size_t space = text.find(' ', after_guard);
    opcode = text.substr(0, space);
    if (space != std::string::npos) operands = text.substr(space + 1);
    values = step.remark.empty() ? step.values : fmt::format("{}   <- {}", step.values, step.remark);
  }

  std::string line, opcode, operands, values;
};

std::string history_table(const Finding& finding) {
  const std::vector<HistoryRow> rows(finding.history.begin(), finding.history.end());
  const auto width = [&](std::string HistoryRow::* column) {
    std::size_t widest = 0;
    for (const HistoryRow& row : rows) widest = std::max(widest, (row.*column).size());
    return widest;
  };
  std::string text = "how the address came about:\n";
  for (const HistoryRow& row : rows) {
    text += fmt::format("  {:>{}}  {:{}} {:{}}   {}\n", row.line, width(&HistoryRow::line), row.opcode,
                        width(&HistoryRow::opcode), row.operands, width(&HistoryRow::operands), row.values);
  }
  return text;
}

std::string thread_line(const Finding& finding) {
  std::string text = fmt::format("  block {}, thread {}", to_text(finding.block), to_text(finding.thread));
  // A timeout strikes whichever block is running, and a checker that lets the launch go on counts instead.
  if (finding.status != Status::success && finding.kind != Finding::Kind::timeout) {
    text += ": the first in grid order";
  }
  if (finding.count > 1) text += fmt::format("; it happened {} here", counted(finding.count, "time"));
  return text + '\n';
}

}  // namespace

std::string_view name(Finding::Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::vector<Finding::Kind> finding_kinds() {
  std::vector<Finding::Kind> kinds;
  kinds.reserve(kind_names.size());
  for (std::size_t i = 0; i < kind_names.size(); ++i) kinds.push_back(static_cast<Finding::Kind>(i));
  return kinds;
}

std::optional<Finding::Kind> finding_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<Finding::Kind>(found - kind_names.begin());
}

std::string to_text(const Place& place) {
  if (place.ptx_line == 0) return {};
  std::string text = fmt::format("  --> {}:{}   {}\n", place.module, place.ptx_line, on_one_line(place.text));
  for (const SourceLine& source : place.source) {
    text += fmt::format("      {} {}:{}{}{}\n", &source == place.source.data() ? "from" : "inlined at",
                        source.file, source.line, source.function.empty() ? "" : " in ",
                        shortened(source.function));
  }
  return printable(text);
}

std::string to_text(const Finding& finding) {
  std::string text = "error: " + finding.message;
  if (!finding.kernel.empty()) text += " in " + function_name(finding.kernel);
  if (finding.status != Status::success) text += fmt::format(" ({})", name(finding.status));
  text += '\n' + to_text(finding.place);
  for (const Place& call : finding.call_stack) {
    text += fmt::format("  called from {}\n{}", call.function, to_text(call));
  }
  if (finding.has_thread) text += thread_line(finding);
  for (const std::string& note : finding.notes) text += fmt::format("  {}\n", note);
  if (!finding.launched_from.empty())
    text += fmt::format("  {} {}\n", finding.kernel.empty() ? "in" : "launched from", finding.launched_from);
  for (const Finding::Related& related : finding.related) {
    text += fmt::format("  {}\n{}", related.message, to_text(related.place));
  }
  if (!finding.history.empty()) text += history_table(finding);
  return printable(text);
}

}  // namespace ptxemu
