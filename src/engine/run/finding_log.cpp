#include "engine/run/finding_log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/state/cta.hpp"
#include "host/known_findings.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::size_t most_findings = 50;

// The instructions that unrolling makes of one source line are one place.
std::string key_of(const Place& place) {
  if (place.source.empty() || place.source[0].line == 0)
    return fmt::format("{} {}", place.ptx_line, place.text);
  std::string key;
  for (const SourceLine& source : place.source) key += fmt::format("{}:{}\n", source.file, source.line);
  return key;
}

}  // namespace

bool FindingLog::is_excused(const Finding& finding) {
  const auto reason = host::why_known(finding);
  if (!reason) return suppressions_.covers(finding);
  if (const auto [kept, is_first] = known_.try_emplace(*reason, finding); is_first)
    kept->second.notes.push_back(*reason);
  return true;
}

bool FindingLog::add(const Cta& cta, Finding::Kind kind, const Op& op, const Op& other,
                     const Describe& describe, Count count) {
  // Where host threads share the grid, the first in grid order counts, and not the first in time.
  const std::uint64_t rank = cta.watch ? 0 : cta.place.index;
  const std::lock_guard lock(mutex_);
  auto known = pairs_.find({kind, &op, &other});
  const bool is_new = known == pairs_.end();
  if (is_new || (known->second != nullptr && rank < known->second->first.first)) {
    Entry fresh{describe(), {rank, described_++}};
    fresh.finding.status = Status::success;
    fresh.finding.count = 0;
    Entry* entry = nullptr;
    if (!is_excused(fresh.finding)) {
      if (ask_for_care) ask_for_care();
      if (listener) listener(fresh.finding);
      entry = &places_.try_emplace({kind, key_of(fresh.finding.place)}, fresh).first->second;
      fresh.finding.count = entry->finding.count;
      if (fresh.first < entry->first) *entry = std::move(fresh);
    }
    known = pairs_.insert_or_assign({kind, &op, &other}, entry).first;
  }
  if (known->second == nullptr) return false;
  std::uint64_t& times = known->second->finding.count;
  if (count == Count::once_more || times == 0) ++times;
  return true;
}

bool FindingLog::allows(Finding::Kind kind, const Op& op, const Op& other, const Describe& describe) {
  const std::lock_guard lock(mutex_);
  auto known = allowed_.find({kind, &op, &other});
  if (known == allowed_.end()) {
    Finding finding = describe();
    finding.status = Status::success;
    known = allowed_.emplace(Pair{kind, &op, &other}, is_excused(finding)).first;
  }
  return known->second;
}

void FindingLog::finish(LaunchResult& result) {
  for (auto& [reason, finding] : known_) result.known_findings.push_back(std::move(finding));
  std::vector<Entry*> entries;
  for (auto& [place, entry] : places_) entries.push_back(&entry);
  std::ranges::sort(entries, {}, &Entry::first);
  if (entries.size() > most_findings) {
    entries[most_findings - 1]->finding.notes.push_back(fmt::format(
        "the findings at {} after this one are left out", counted(entries.size() - most_findings, "place")));
    entries.resize(most_findings);
  }
  for (auto at = result.findings.begin(); Entry* const entry : entries)
    at = result.findings.insert(at, std::move(entry->finding)) + 1;
}

}  // namespace ptxemu::engine
