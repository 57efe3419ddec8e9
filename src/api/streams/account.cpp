#include "api/streams/account.hpp"

#include <iterator>

#include "host/files.hpp"

namespace ptxemu::api {
namespace {

// Drivers before 6.0 had one status for all that can go wrong in a kernel: "unspecified launch failure".
Status as_driver_says(Status status, const Driver& driver) {
  const bool is_told_apart = status == Status::illegal_address || status == Status::misaligned_address ||
                             status == Status::illegal_instruction;
  return is_told_apart && driver.cuda < Version{6, 0} ? Status::launch_failed : status;
}

// Trouble with the file must not hide the findings.
void append_to_report(const std::filesystem::path& path, LaunchResult& result) {
  if (path.empty() || result.findings.empty()) return;
  std::string lines;
  for (const Finding& finding : result.findings) lines += to_json(finding) + '\n';
  try {
    host::append_to_file(path, {lines});
  } catch (const host::FileError& error) {
    result.report_failure = error.what();
  }
}

void append(auto& all, auto& more) {
  if (all.empty()) {
    all = std::move(more);
  } else {
    all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
  }
}

void gather(LaunchResult& all, LaunchResult& more) {
  if (all.status == Status::success) all.status = more.status;
  append(all.refusal, more.refusal);
  append(all.findings, more.findings);
  append(all.known_findings, more.known_findings);
  append(all.warnings, more.warnings);
  append(all.output, more.output);
  append(all.error_output, more.error_output);
  append(all.coverage, more.coverage);
  append(all.statistics, more.statistics);
  all.counters.blocks += more.counters.blocks;
  all.counters.thread_instructions += more.counters.thread_instructions;
  all.counters.time += more.counters.time;
  if (more.last_writer) all.last_writer = std::move(more.last_writer);
  if (all.report_failure.empty()) all.report_failure = std::move(more.report_failure);
}

}  // namespace

void Account::deliver(const DeviceState& device, LaunchResult result, const Origin& origin) const {
  result.status = as_driver_says(result.status, device.driver);
  // One that has ended the launch leaves its status.
  std::erase_if(result.findings, [&](const Finding& finding) { return device.suppressions.covers(finding); });
  const std::string from = origin && !result.findings.empty() ? origin() : "";
  for (Finding& finding : result.findings) {
    finding.status = as_driver_says(finding.status, device.driver);
    finding.launched_from = from;
  }
  append_to_report(device.options.report, result);
  if (handling.take) return handling.take(std::move(result));
  gather(*gathered, result);
}

bool report_finding(const host::Suppressions& suppressions, const std::filesystem::path& report,
                    const Finding& finding) {
  if (suppressions.covers(finding)) return false;
  LaunchResult result{.findings = {finding}};
  append_to_report(report, result);
  return true;
}

}  // namespace ptxemu::api
