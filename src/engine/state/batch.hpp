// Several small CTAs that run as one, so that each dispatch serves more lanes.
//
// A batch is neighbours in grid order. They take the place of a block's z axis: %ctaid is mostly
// affine in it. Each has its own warps, its own shared memory and its own barrier. An op that can run in a
// batch uses only barrier 0, and if it fails for one thread it has been done for all earlier warps.
#pragma once

#include <cstdint>

#include "engine/state/cta.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::engine {

// How many CTAs follow each other before a batch must end: a row of the grid, unless that is short.
std::uint64_t batched_row(const LaunchConfig& config);

// The CTAs of each of the launch's batches; 1 if it has none. It does not depend on the host's threads.
std::uint32_t batch_size(const Launch& launch);

// Ends every CTA but that of the first of these threads, so that a finding speaks of one block.
void keep_cta_of(Cta& cta, const Mask& threads);

// Into Waits::barriers. CTAs use only barrier 0.
inline std::uint32_t barrier_index(const Cta& cta, std::uint32_t warp, std::uint32_t name) {
  return name + cta.geometry->cta_of(warp * warp_size);
}

// CTAs before the one that failed may fail too, and then they come first. So this ends only that one and
// the later ones. If an op threw, it gives the op at which the active threads go on.
const Op* go_on_after(Cta& cta, const Fault& fault, const Op* op);

}  // namespace ptxemu::engine
