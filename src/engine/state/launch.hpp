// What all CTAs of a launch share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/run/executable.hpp"
#include "engine/state/geometry.hpp"
#include "memory/address_space.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/launch.hpp"

namespace ptxemu::engine {

class DeviceRuntime;
class FindingLog;
struct Watch;

// A .const variable: its address in const space, and the allocation that holds it.
struct Constant {
  std::uint64_t address = 0;
  const memory::Allocation* allocation = nullptr;
};

// It has passed the GPU's limits.
struct Launch {
  const Executable& code;
  const LaunchConfig& config;
  const Gpu& gpu;
  memory::AddressSpace& memory;
  std::span<const std::byte> parameters;
  std::span<const Constant> constants;  // In order of address.
  const lower::Placement& placement;

  Dim3 cluster;  // Without clusters, each CTA is its own.
  bool explicit_cluster = false;
  std::uint64_t resident_ctas = 0;  // How many the GPU holds at once.
  std::uint64_t stack_bytes = 0;
  std::uint64_t serial = 0;     // Counts the device's launches.
  std::uint64_t workspace = 0;  // Of a cooperative launch.
  double timeout = 0;
  std::optional<std::uint64_t> schedule;
  FindingLog* log = nullptr;  // For the defects that do not end it. Never null while it runs.
  const Watch* watch = nullptr;
  unsigned threads = 1;  // Of the host, at most.
  bool may_batch = true;
  DeviceRuntime* runtime = nullptr;  // If the kernel calls it.

  const validate::Module& module() const { return *code.program.module; }
  Dim3 clusters() const {
    return {config.grid.x / cluster.x, config.grid.y / cluster.y, config.grid.z / cluster.z};
  }
};

// The CTA of that rank in that cluster.
inline Dim3 cta_position(const Launch& launch, std::uint64_t cluster, std::uint32_t rank) {
  if (!launch.explicit_cluster) return position_of(cluster, launch.config.grid);
  const Dim3 size = launch.cluster, outer = position_of(cluster, launch.clusters()),
             inner = position_of(rank, size);
  return {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z};
}

}  // namespace ptxemu::engine
