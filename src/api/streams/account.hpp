// Where a piece of work belongs, and who hears what has come of it.
#pragma once

#include <memory>

#include "api/state.hpp"
#include "ptxemu/stream.hpp"

namespace ptxemu::api {

struct Account {
  bool is_wanted() const {
    return handling.is_wanted ? handling.is_wanted() : gathered->status == Status::success;
  }
  // Leaves out the findings that are suppressed, and puts the others in the report.
  void deliver(const DeviceState& device, LaunchResult result, const Origin& origin) const;

  std::shared_ptr<const StreamLabel> stream;
  std::shared_ptr<LaunchResult> gathered;  // What `handling` does not take.
  Handling handling{};
  unsigned depth = 0;       // Of launches from the device.
  bool is_awaited = false;  // Its caller does nothing else until it has ended.
};

// False if it is suppressed.
bool report_finding(const host::Suppressions& suppressions, const std::filesystem::path& report,
                    const Finding& finding);

}  // namespace ptxemu::api
