// Where the bytes lie that some threads of a CTA touch in one step, as offsets in an area.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "engine/state/geometry.hpp"

namespace ptxemu::engine {

__extension__ using Uint128 = unsigned __int128;

struct Spread {
  enum class Shape : std::uint8_t {
    affine,
    runs,   // Within each of `runs`, lanes lie affine.step[0] apart.
    lanes,  // By `offsets`.
  };
  // A line is as many bytes as a word has bits.
  static constexpr std::uint64_t line_bytes = 64;

  std::uint64_t copy_offset(std::uint32_t thread) const { return (thread >> copy_shift) * copy_stride; }
  bool overlaps(std::uint64_t other_first, std::uint64_t other_end) const {
    return first < other_end && other_first < end;
  }

  std::uint64_t offset(std::uint32_t thread) const {
    if (shape == Shape::affine) return geometry->value_at(affine, thread) + copy_offset(thread);
    if (shape == Shape::lanes) return affine.base + offsets[thread];
    const std::uint32_t lane = thread % warp_size;
    auto run = std::ranges::lower_bound(runs, thread / warp_size, {}, &Run::warp);
    while ((run->lanes >> lane & 1) == 0) ++run;
    return affine.base + run->offset + lane * stride();
  }

  // Unless the shape is `lanes`: calls `visit(warp, lanes, lane 0's offset)` for lanes that lie a stride
  // apart.
  template <class Visit>
  void for_each_row(Visit visit) const {
    if (shape == Shape::runs) {
      for (const Run& run : runs) {
        if (const std::uint32_t lanes = run.lanes & threads->lanes[run.warp])
          visit(run.warp, lanes, affine.base + run.offset);
      }
      return;
    }
    geometry->for_each_row(*threads, [&](std::uint32_t warp, std::uint32_t lanes) {
      const std::uint32_t thread = warp * warp_size + lowest_bit(lanes);
      visit(warp, lanes,
            geometry->value_at(affine, thread) + copy_offset(thread) - lowest_bit(lanes) * stride());
    });
  }
  std::uint64_t stride() const { return affine.step[0] + (shape == Shape::affine ? copy_offset(1) : 0); }
  bool has_one_address_a_row() const { return shape != Shape::lanes && stride() == 0; }

  // Calls `visit(first thread, threads, offset)` for runs of one warp's threads whose bytes are adjacent.
  // A run of several begins at a multiple of `bytes`. Not every access does: it may lie in host memory that
  // was registered at an odd address.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (shape == Shape::lanes) {
      return threads->for_each([&, base = affine.base, all = offsets](std::uint32_t thread) {
        visit(thread, 1U, base + all[thread]);
      });
    }
    const std::uint64_t step = stride(), size = bytes;
    for_each_row([&](std::uint32_t warp, std::uint32_t lanes, std::uint64_t origin) {
      if (step != size || (origin & (size - 1)) != 0)
        return for_each_bit(
            lanes, [&](std::uint32_t lane) { visit(warp * warp_size + lane, 1U, origin + lane * step); });
      engine::for_each_run(lanes, [&](std::uint32_t lane, std::uint32_t stop) {
        visit(warp * warp_size + lane, stop - lane, origin + lane * step);
      });
    });
  }

  // Covers the bytes by calls of `range(first, end)` and `line(its number, a bit for each of its bytes)`.
  // True if it has merged pieces that overlap.
  // Merging scattered ones pays only where a call is costly.
  template <bool MergesLanes = true, class Range, class Line>
  bool for_each_piece(Range range, Line line) const {
    if (dense_copies != 0) {
      for (std::uint64_t copy = 0; copy < dense_copies; ++copy)
        range(first + copy * copy_stride, end + copy * copy_stride);
      return false;
    }
    if (shape == Shape::affine && threads->threads == geometry->all.threads && for_each_stretch(range))
      return false;
    const std::uint64_t size = bytes, ones = size < line_bytes ? (std::uint64_t{1} << size) - 1 : 0;
    if (!MergesLanes && shape == Shape::lanes && ones != 0 && affine.base % size == 0) {
      for_each_run([&](std::uint32_t, std::uint32_t, std::uint64_t at) {
        line(at / line_bytes, ones << at % line_bytes);
      });
      return false;
    }
    if (is_fields) {
      for_each_line_of_fields(line);
      return false;
    }
    std::uint64_t from = 0, to = 0, number = 0, mask = 0, twice = 0;
    const auto add = [&](std::uint32_t /*thread*/, std::uint32_t count, std::uint64_t at) {
      if (count == 1 && at % line_bytes + size < line_bytes + (ones & 1)) {
        if (at / line_bytes != number) {
          if (mask != 0) line(number, std::exchange(mask, 0));
          number = at / line_bytes;
        }
        twice |= mask & ones << at % line_bytes;
        mask |= ones << at % line_bytes;
        return;
      }
      if (at != to) {
        if (from != to) range(from, to);
        from = at;
      }
      to = at + count * size;
    };
    if (shape != Shape::lanes && stride() == 0) {
      for_each_row([&](std::uint32_t warp, std::uint32_t lanes, std::uint64_t origin) {
        twice |= lanes & (lanes - 1);
        add(warp, 1, origin);
      });
    } else {
      for_each_run(add);
    }
    if (mask != 0) line(number, mask);
    if (from != to) range(from, to);
    return twice != 0;
  }

  // One field of each of some records that lie side by side gives the same bits in every line, but for a
  // shift.
  template <class Line>
  void for_each_line_of_fields(Line line) const {
    const std::uint64_t step = affine.step[0], last = (end - 1) / line_bytes, advance = line_bytes % step;
    Uint128 pattern = (std::uint64_t{1} << bytes) - 1;
    for (std::uint64_t length = step; length < 2 * line_bytes; length *= 2) pattern |= pattern << length;
    std::uint64_t phase = (step - first % line_bytes % step) % step,
                  within = UINT64_MAX << first % line_bytes;
    for (std::uint64_t number = first / line_bytes; number <= last; ++number, within = UINT64_MAX) {
      if (number == last) within &= UINT64_MAX >> (line_bytes - 1 - (end - 1) % line_bytes);
      line(number, static_cast<std::uint64_t>(pattern >> phase) & within);
      phase += advance - (phase + advance >= step ? step : 0);
    }
  }

  // For an affine one of all threads. False unless they lie side by side along some axis, as in a tile or its
  // transpose.
  template <class Range>
  bool for_each_stretch(Range range) const {
    std::array steps = affine.step;
    std::array counts{geometry->block.x, geometry->block.y, geometry->block.z};
    if (copy_stride != 0 && copy_shift == 0) return false;
    steps[2] += copy_stride;
    std::uint64_t length = bytes;
    for (std::size_t axis = 0; axis < 3;) {
      const bool joins = counts[axis] > 1 && steps[axis] == length;
      if (joins) length *= std::exchange(counts[axis], 1);
      axis = joins ? 0 : axis + 1;
    }
    if (length < 4 * bytes) return false;
    for (std::uint64_t z = 0; z < counts[2]; ++z) {
      for (std::uint64_t y = 0; y < counts[1]; ++y) {
        for (std::uint64_t x = 0, at = affine.base + z * steps[2] + y * steps[1]; x < counts[0];
             ++x, at += steps[0])
          range(at, at + length);
      }
    }
    return true;
  }

  const Geometry* geometry = nullptr;
  const Mask* threads = nullptr;
  std::uint32_t bytes = 0;  // Of each thread.
  Shape shape = Shape::affine;
  std::uint8_t dense_copies = 0;  // If the threads cover [first, end) side by side: in how many copies.
  bool is_fields = false;         // The threads have the same field of short records that cover that range.
  // In local memory each thread has a copy of its own, and in the shared memory of a batch each CTA.
  std::uint8_t copy_shift = 0;
  std::uint64_t copy_stride = 0;
  Affine affine;  // Its base counts for every shape. `runs` and `offsets` have the copies added in.
  std::span<const Run> runs;
  const std::uint32_t* offsets = nullptr;  // By thread.
  std::uint64_t first = 0;                 // Within one copy, all of it lies from here up to `end`.
  std::uint64_t end = 0;
};

}  // namespace ptxemu::engine
