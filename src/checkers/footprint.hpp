// The bytes that one step touches, for all of its threads at once.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "checkers/shadow.hpp"
#include "checkers/written.hpp"
#include "engine/locate.hpp"

namespace ptxemu::checkers {

// Memory that checkers keep state for: an allocation, a malloc block, or all that a CTA has of one space.
struct Area {
  isa::Space space = isa::Space::global;
  std::uint64_t address = 0;  // Of global memory.
  std::uint64_t bytes = 0;
  std::byte* host = nullptr;
  const engine::Cta* owner = nullptr;  // Of shared and local memory.
  Written* written = nullptr;          // Null if it counts as written.
  bool read_only = false;              // No store of the kernel seems to reach it, and none has.
  std::unique_ptr<Shadow> accesses;
};

// A range of an area.
struct Span {
  Area* area = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// "`x` + 12"
std::string describe(const engine::Cta& cta, const Area& area, std::uint64_t offset);

struct Footprint {
  std::uint64_t offset(std::uint32_t thread) const {
    return (offsets != nullptr ? offsets[thread] : geometry->value_at(affine, thread)) +
           thread * thread_stride;
  }

  // Calls `visit(first thread, threads, offset)` for runs of one warp's threads whose bytes are adjacent.
  // A run of several begins at a multiple of `bytes`. Not every access does: it may be about to fail for
  // that, or lie in host memory that was registered at an odd address.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (offsets != nullptr)
      return threads->for_each([&](std::uint32_t thread) { visit(thread, 1U, offset(thread)); });
    const bool is_aligned = ((affine.base | affine.step[1] | affine.step[2]) & (bytes - 1)) == 0;
    if (thread_stride != 0 || affine.step[0] != bytes || !is_aligned) {
      return geometry->for_each_row(*threads, [&](std::uint32_t warp, std::uint32_t lanes) {
        const std::uint32_t start = warp * engine::warp_size, lowest = engine::lowest_bit(lanes);
        const std::uint64_t step = affine.step[0] + thread_stride,
                            origin = offset(start + lowest) - lowest * step;
        engine::for_each_bit(lanes,
                             [&](std::uint32_t lane) { visit(start + lane, 1U, origin + lane * step); });
      });
    }
    const bool is_linear = geometry->is_linear(affine, UINT64_MAX);
    engine::for_each_bit(threads->warps, [&](std::uint32_t warp) {
      for (std::uint64_t lanes = threads->lanes[warp]; lanes != 0;) {
        const std::uint32_t lane = std::countr_zero(lanes), thread = warp * engine::warp_size + lane;
        std::uint32_t count = std::countr_one(lanes >> lane);
        if (!is_linear) count = std::min(count, geometry->block.x - geometry->tid[0][thread]);
        visit(thread, count, geometry->value_at(affine, thread));
        lanes &= UINT64_MAX << (lane + count);
      }
    });
  }

  const engine::Op* op = nullptr;
  engine::Intent intent = engine::Intent::read;
  std::uint32_t bytes = 0;  // Of each thread.
  Area* area = nullptr;
  const engine::Geometry* geometry = nullptr;
  const engine::Mask* threads = nullptr;

  // In the area: `offsets` by thread, or else `affine`.
  const std::uint64_t* offsets = nullptr;
  engine::Affine affine;
  std::uint64_t thread_stride = 0;  // Of local memory.
  std::uint64_t first = 0;          // Without the thread's stride, all of it lies from here up to `end`.
  std::uint64_t end = 0;
};

}  // namespace ptxemu::checkers
