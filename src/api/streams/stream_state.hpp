// What a Stream points at.
#pragma once

#include <boost/container/small_vector.hpp>

#include "api/state.hpp"

namespace ptxemu::api {

struct StreamState {
  std::span<const queue::Dependency> dependencies() const { return {frontier.data(), frontier.size()}; }

  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const StreamLabel> label;
  std::shared_ptr<LaunchResult> gathered;
  boost::container::small_vector<queue::Dependency, 3> frontier{};  // What its next work comes after.
};

// A job that has finished, with that clock.
inline std::shared_ptr<queue::Job> point_after(const queue::Clock& clock) {
  auto point = std::make_shared<queue::Job>();
  point->clock = clock;
  return point;
}

}  // namespace ptxemu::api
