#include "checkers/finding_log.hpp"

#include <fmt/core.h>

#include <iterator>
#include <utility>

#include "report/text.hpp"

namespace ptxemu::checkers {
namespace {

constexpr std::size_t most_findings = 50;

}  // namespace

std::size_t FindingLog::admit(Finding finding) {
  if (suppressions_.covers(finding)) return unlisted;
  const auto [place, is_new] =
      places_.try_emplace({finding.kind, finding.place.ptx_line, finding.place.text}, unlisted);
  if (is_new && findings_.size() < most_findings) {
    place->second = findings_.size();
    finding.count = 0;
    findings_.push_back(std::move(finding));
  }
  return place->second;
}

void FindingLog::finish(LaunchResult& result) {
  if (places_.size() > findings_.size()) {
    findings_.back().notes.push_back(fmt::format("the findings at {} after this one are left out",
                                                 counted(places_.size() - findings_.size(), "place")));
  }
  result.findings.insert(result.findings.begin(), std::move_iterator(findings_.begin()),
                         std::move_iterator(findings_.end()));
}

}  // namespace ptxemu::checkers
