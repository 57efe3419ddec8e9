// What a launch is given, and what it gives back.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ptxemu/finding.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// CTAs `first` to `last`, both included, counted in grid order: x fastest.
struct BlockRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::size_t shared = 0;  // Bytes of dynamic shared memory.
  std::optional<Dim3> cluster;
  bool cooperative = false;
  std::optional<BlockRange> blocks;  // Runs only these CTAs, with their true %ctaid and %nctaid.
  // Called about ten times a second while the launch lasts, from one thread at a time. Returning
  // false ends the launch as a timeout does.
  std::function<bool(std::uint64_t blocks_done, std::uint64_t blocks)> progress;
};

struct Counters {
  std::uint64_t blocks = 0;
  std::uint64_t thread_instructions = 0;  // Each PTX instruction, once for each thread that reached it.
  std::chrono::duration<double> time{};
};

struct LaunchResult {
  Status status = Status::success;
  std::vector<Diagnostic> refusal;  // Why no thread ran; empty if the launch began.
  std::vector<Finding> findings;
  std::string output;  // What the kernel printed.
  Counters counters;

  bool clean() const { return status == Status::success && findings.empty(); }
};

}  // namespace ptxemu
