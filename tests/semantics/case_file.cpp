#include "semantics/case_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>

#include "semantics/float_format.hpp"
#include "semantics/written_form.hpp"

namespace ptxemu::semantics {
namespace {

bool element_agrees(const WrittenForm& written, isa::Type type, u64 got, u64 wanted) {
  const f64 a = decode_wide(*format_of(type), got);
  const f64 b = decode_wide(*format_of(type), wanted);
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  const auto allowed = [&](const std::string& name) { return std::stod(written.setting(name, "0")); };
  if (static_cast<f64>(std::max(got, wanted) - std::min(got, wanted)) <= allowed("ulp")) return true;
  const f64 margin = std::max(allowed("abs"), allowed("rel") * std::fabs(b));
  return margin > 0 && std::isfinite(b) && std::fabs(a - b) <= margin;
}

bool value_agrees(const WrittenForm& written, u64 got, u64 wanted) {
  if (got == wanted) return true;
  const auto type = isa::find_type(written.setting("as", ""));
  if (!type) return false;
  const unsigned width = isa::bits(*type);
  for (unsigned at = 0; at < 64; at += width) {
    if (!element_agrees(written, *type, got >> at & low_mask(width), wanted >> at & low_mask(width)))
      return false;
  }
  return true;
}

// What is wrong, if anything.
std::optional<std::string> run_row(const WrittenForm& written, const std::string& row) {
  std::vector<u64> sources;
  std::vector<u64> wanted;
  for (auto* values = &sources; const std::string& word : split_words(row)) {
    if (word == "->") {
      values = &wanted;
    } else {
      values->push_back(std::stoull(word, nullptr, 16));
    }
  }
  if (wanted.empty()) return "names no result";
  const std::vector<u64> got = written.run(sources, wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!value_agrees(written, got[i], wanted[i])) return fmt::format("gives {:x} as result {}", got[i], i);
  }
  return std::nullopt;
}

}  // namespace

CaseFileOutcome run_case_file(const std::filesystem::path& path) {
  CaseFileOutcome outcome;
  std::ifstream file(path);
  std::optional<WrittenForm> written;
  std::string heading;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    if (!line.starts_with(' ')) {
      written.emplace(heading = line);
      continue;
    }
    ++outcome.rows;
    if (const auto wrong = run_row(written.value(), line)) {
      outcome.failures.push_back(fmt::format("{}:{} {}", heading, line, *wrong));
    }
  }
  return outcome;
}

}  // namespace ptxemu::semantics
