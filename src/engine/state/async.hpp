// What a CTA knows of its mbarriers, its groups of asynchronous operations and its cluster's barrier.
//
// Every asynchronous operation is done as it is issued. So phases and groups change no value, and are counted
// for the sake of checkers and reports.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "engine/state/op.hpp"
#include "engine/state/tensor_memory.hpp"

namespace ptxemu::engine {

struct AsyncState {
  // An mbarrier's own bytes hold only the parity.
  struct PhaseCount {
    std::uint64_t ended = 0;
    std::uint64_t ended_before_init = 0;
  };
  // Threads whose last look at an mbarrier found its phase unfinished.
  struct Poll {
    const Op* op = nullptr;
    const std::byte* barrier = nullptr;
    Mask threads;
  };
  // How many groups a thread has committed. Bulk groups end twice: once they have read, and written.
  struct Groups {
    std::uint64_t copies = 0, bulk_reads = 0, bulk_writes = 0;
    std::uint64_t awaited_copies = 0;  // At least so many of the first are over.
    std::uint64_t tensor_work = 0;
  };

  std::unordered_map<const std::byte*, PhaseCount> phases;
  std::vector<Poll> polls;
  std::vector<Groups> groups;  // Of each thread; empty until a checker needs them.
  std::array<std::uint64_t, max_warps> product_groups{};
  TensorAllocations tensor;

  Mask arrived;   // At the cluster's barrier, in its current phase.
  Mask may_pass;  // Their phase has ended, and they have not waited for it yet.
  std::uint64_t cluster_phase = 0;
};

}  // namespace ptxemu::engine
