// The families of asynchronous and cluster instructions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/ops/binding.hpp"
#include "engine/state/cta.hpp"
#include "engine/watch/watch.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::engine {

Binder bind_mbarrier, bind_cluster_barrier, bind_address_map, bind_cta_rank;
Binder bind_copy, bind_copy_group, bind_copy_arrival, bind_signalling_store, bind_product_group;
Binder bind_bulk, bind_bulk_store, bind_launch_control, bind_tensor_copy, bind_map_edit, bind_map_publication;

Binder bind_multimem;

// The address of the copy of that number, of bytes at a multimem address; 0 after the last. Throws Fault.
std::uint64_t multimem_copy(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t address,
                            std::uint64_t bytes, std::uint64_t number);

inline constexpr std::uint32_t warps_per_warpgroup = 4;

// The same byte of shared memory in the CTA of that rank, as an address of shared space.
std::uint64_t address_in_rank(std::uint64_t shared_address, std::uint64_t rank);

// The group that a thread's next operation joins, or a warp's next wgmma. Only for a CTA with an observer.
Phase open_group(Cta& cta, std::uint32_t thread, std::uint64_t AsyncState::Groups::* list);
Phase open_product_group(Cta& cta, std::uint32_t warp);

// For a hang. Adds a row for those of the threads that poll each mbarrier, and gives their number.
std::uint32_t describe_mbarrier_waits(const Cta& cta, const Mask& threads,
                                      std::vector<Finding::Related>& table);
// Empty unless the group waits for its cluster or its warpgroup.
std::string describe_cluster_wait(const Cta& cta, const Group& group);

// Lets those of the active threads go on that are not `held`. The others try the op again later.
const Op* hold_back(Cta& cta, const Op* op, const Mask& held);

}  // namespace ptxemu::engine
