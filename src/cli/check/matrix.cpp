#include "cli/check/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "cli/check/summary.hpp"
#include "cli/terminal.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

constexpr char loads_mark = '+';
constexpr char machine_code_mark = '=';
constexpr char partial_mark = '~';
constexpr char unsupported_mark = '.';
constexpr std::string_view reason_marks = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ*";

// The cells that are refused for one reason.
struct Region {
  std::string reason;
  std::map<Version, Status> statuses;  // By driver.
};

struct MatrixRow {
  const Gpu* first = nullptr;
  const Gpu* last = nullptr;
  std::string takes;
  std::map<Version, char> marks;  // By driver.
};

struct Matrix {
  std::set<Version> drivers;
  std::vector<MatrixRow> rows;
  std::vector<Region> regions;
};

char region_mark(std::size_t region) { return reason_marks[std::min(region, reason_marks.size() - 1)]; }

char mark_answer(const Answer& answer, std::vector<Region>& regions) {
  const Verdict& verdict = answer.verdict;
  if (!verdict.left_out.empty()) return partial_mark;
  if (!verdict.refusal) {
    return std::ranges::any_of(verdict.takes, &Verdict::Choice::machine_code) ? machine_code_mark
                                                                              : loads_mark;
  }
  auto region = std::ranges::find(regions, verdict.reason, &Region::reason);
  if (region == regions.end()) region = regions.insert(region, Region{verdict.reason});
  region->statuses[answer.driver->cuda] = verdict.refusal->status();
  return region_mark(region - regions.begin());
}

// Whether they agree under every driver that supports both.
bool fare_alike(const MatrixRow& a, const MatrixRow& b) {
  const auto agrees = [&](const auto& mark) {
    const auto other = a.marks.find(mark.first);
    return other == a.marks.end() || other->second == mark.second;
  };
  return generation(*a.first) == generation(*b.first) && a.takes == b.takes &&
         std::ranges::all_of(b.marks, agrees);
}

Matrix lay_out_matrix(std::span<const Answer> answers) {
  Matrix matrix;
  std::vector<MatrixRow> single;
  for (const Answer& answer : answers) {
    if (single.empty() || single.back().first != answer.gpu) {
      single.push_back({answer.gpu, answer.gpu, takes_text(answer.verdict)});
    }
    single.back().marks[answer.driver->cuda] = mark_answer(answer, matrix.regions);
    matrix.drivers.insert(answer.driver->cuda);
  }
  for (MatrixRow& row : single) {
    if (!matrix.rows.empty() && fare_alike(matrix.rows.back(), row)) {
      matrix.rows.back().last = row.first;
      matrix.rows.back().marks.merge(row.marks);
    } else {
      matrix.rows.push_back(std::move(row));
    }
  }
  return matrix;
}

std::string coloured_mark(char mark) {
  const std::string_view text(&mark, 1);
  if (mark == unsupported_mark) return std::string(text);
  if (mark == machine_code_mark || mark == partial_mark) return coloured(text, Colour::yellow);
  return coloured(text, mark == loads_mark ? Colour::green : Colour::red);
}

// A line of the table. The drivers of one major release stand together, under its number.
std::string matrix_line(const Matrix& matrix, std::string_view label, auto cells_of, std::string_view end) {
  std::string line = fmt::format("{:<22}", label);
  for (auto first = matrix.drivers.begin(); first != matrix.drivers.end();) {
    const auto last = matrix.drivers.lower_bound({first->major + 1, 0});
    const std::vector<Version> release(first, last);
    line += cells_of(release);
    line.append(std::max(release.size(), std::to_string(first->major).size()) - release.size() + 1, ' ');
    first = last;
  }
  line += fmt::format(" {}", end);
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string matrix_heading(const Matrix& matrix) {
  std::map<int, std::size_t> widths;
  for (const Version& driver : matrix.drivers) ++widths[driver.major];
  std::string majors = fmt::format("{:<22}", "driver of CUDA");
  for (const auto& [major, width] : widths) majors += fmt::format("{:<{}} ", major, width);
  majors.erase(majors.find_last_not_of(' ') + 1);

  const bool takes =
      std::ranges::any_of(matrix.rows, [](const MatrixRow& row) { return !row.takes.empty(); });
  const auto minors = [](const std::vector<Version>& release) {
    std::string digits;
    for (const Version& driver : release) digits += std::to_string(driver.minor);
    return digits;
  };
  return majors + '\n' + matrix_line(matrix, "minor release", minors, takes ? "takes" : "");
}

std::string matrix_row_text(const Matrix& matrix, const MatrixRow& row) {
  std::string label = fmt::format("{:<9} sm_{}", generation(*row.first), row.first->sm);
  if (row.last->sm != row.first->sm) label += fmt::format("-{}", row.last->sm);
  const auto cells = [&](const std::vector<Version>& release) {
    std::string marks;
    for (const Version& driver : release) {
      const auto mark = row.marks.find(driver);
      marks += coloured_mark(mark == row.marks.end() ? unsupported_mark : mark->second);
    }
    return marks;
  };
  return matrix_line(matrix, label, cells, row.takes);
}

// "CUDA_ERROR_NO_BINARY_FOR_GPU up to 8.0, then CUDA_ERROR_INVALID_PTX"
std::string statuses_text(const Region& region) {
  std::string text;
  for (auto each = region.statuses.begin(); each != region.statuses.end(); ++each) {
    const auto next = std::next(each);
    if (next == region.statuses.end()) {
      text += name(each->second);
    } else if (next->second != each->second) {
      text += fmt::format("{} up to {}, then ", name(each->second), to_text(each->first));
    }
  }
  return text;
}

std::string matrix_legend(const Matrix& matrix) {
  std::string legend;
  const auto explain = [&](char mark, std::string_view meaning) {
    const auto has_mark = [&](const MatrixRow& row) {
      if (mark == unsupported_mark) return row.marks.size() < matrix.drivers.size();
      return std::ranges::any_of(row.marks, [&](const auto& cell) { return cell.second == mark; });
    };
    if (std::ranges::any_of(matrix.rows, has_mark))
      legend += fmt::format("{}  {}\n", coloured_mark(mark), meaning);
  };
  explain(loads_mark, "loads");
  explain(machine_code_mark, machine_code_caveat);
  explain(partial_mark, "loads in part: some fat binary is machine code for one other GPU alone");
  for (std::size_t i = 0; i < matrix.regions.size(); ++i) {
    const Region& region = matrix.regions[i];
    explain(region_mark(i), fmt::format("{}\n   {}", printable(region.reason), statuses_text(region)));
  }
  explain(unsupported_mark, "the driver supports no GPU of the row");
  return legend;
}

}  // namespace

std::string matrix_text(std::span<const Answer> answers) {
  const Matrix matrix = lay_out_matrix(answers);
  std::string text = matrix_heading(matrix);
  for (const MatrixRow& row : matrix.rows) text += matrix_row_text(matrix, row);
  return text + '\n' + matrix_legend(matrix);
}

}  // namespace ptxemu::cli
