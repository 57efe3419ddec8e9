// The loops over lanes: all of the engine that is compiled once for each of the host's instruction sets.
//
// A narrow value takes 4 bytes for each lane and a wide one 8. A predicate takes one word for each warp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/lanes/mask.hpp"

namespace ptxemu::semantics {
struct Form;
}

namespace ptxemu::engine {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

// The best that both the host and this build have.
InstructionSet best_instruction_set();

// One function, as compiled for each instruction set.
template <class Function>
struct Variants {
  std::array<Function*, 3> functions{};

  Function* operator[](InstructionSet set) const { return functions[static_cast<std::size_t>(set)]; }
};

// A value for every thread. With a stride of 0, all warps share the same 32 lanes.
struct View {
  const std::byte* data = nullptr;
  std::size_t stride = 0;

  template <class T>
  const T* warp(std::uint32_t index) const {
    return reinterpret_cast<const T*>(data + index * stride);
  }
};

// Arithmetic ------------------------------------------------------------------------------------------------

struct LaneOperands {
  std::array<View, 4> sources;
  std::array<std::byte*, 2> results;
};

// Computes all 32 lanes of each of those warps. A result may be the storage of a source.
using Arithmetic = void(const LaneOperands& operands, std::uint32_t warps);

struct Lifted {
  Variants<Arithmetic> loop;
  // The bytes that a lane of each takes: 4, 8, or 1 for a predicate. 0 ends the list.
  std::array<std::uint8_t, 4> sources{};
  std::array<std::uint8_t, 2> results{};

  explicit operator bool() const { return results[0] != 0; }
};

// The loops of the common forms, a family or two each. Empty for any other form.
Lifted lift_integer(const semantics::Form& form);
Lifted lift_comparison(const semantics::Form& form);
Lifted lift_floating(const semantics::Form& form);
Lifted lift_conversion(const semantics::Form& form);

// Shapes ----------------------------------------------------------------------------------------------------

// base + step[0] * %tid.x + step[1] * %tid.y + step[2] * %tid.z, modulo the width.
struct Affine {
  std::uint64_t base = 0;
  std::array<std::uint64_t, 3> step{};

  bool is_uniform() const { return (step[0] | step[1] | step[2]) == 0; }
};

// %tid of each thread of a CTA.
using ThreadIndices = std::array<std::array<std::uint32_t, max_threads>, 3>;

// What a register file does with whole registers of one width.
struct Filler {
  Variants<void(std::byte* to, std::uint64_t first, std::uint64_t step, std::uint32_t warp_count)> ramp;
  Variants<void(std::byte* to, const Affine& value, const ThreadIndices& tid, std::uint32_t warp_count)>
      affine;
  Variants<void(std::byte* to, View from, std::uint32_t warps)> copy;
  Variants<void(std::byte* to, View from, const Mask& threads)> blend;
};

const Filler& filler(unsigned lane_bytes);

// Loads and stores ------------------------------------------------------------------------------------------

// Bytes of the host that stand for a range of addresses.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::byte* host = nullptr;
  std::uint64_t thread_stride = 0;  // Not 0 where each thread has its own copy.
};

// Where the threads of one access find their bytes. All of it has passed the checks.
struct Plan {
  static constexpr std::uint32_t group_size = 16;
  static constexpr std::uint16_t whole_group = 0xffff;

  // Consecutive threads, in groups of 16, that lie `stride` apart. Those outside `lanes` may be read.
  struct Run {
    std::byte* host;
    std::uint16_t first_thread;
    std::uint16_t groups;
    std::uint16_t lanes;  // Of each group.
  };

  std::int64_t stride;
  std::uint32_t run_count;
  std::uint32_t scattered_warps;  // Their threads are each at `base` plus their offset.
  std::byte* base;
  std::array<Run, max_threads / group_size> runs;
  alignas(64) std::array<std::uint64_t, max_threads> offsets;
};

struct Addresses {
  View lanes;
  std::uint64_t offset = 0;
  std::uint64_t width_mask = 0;
  std::uint64_t access_bytes = 0;
};

// Plans those of `warps` whose active threads are all aligned and within the region, and gives the others.
using Planner = std::uint32_t(Plan& plan, const Addresses& addresses, const Region& region,
                              const Mask& active, std::uint32_t warps);
Variants<Planner> planner(unsigned lane_bytes);

inline constexpr std::size_t max_elements = 8;
using Load = void(const Plan& plan, const Mask& active, std::byte* const* elements);
using Store = void(const Plan& plan, const Mask& active, const View* elements);
// Empty for a rare size.
Variants<Load> loader(unsigned element_bytes, unsigned elements, bool sign_extends);
Variants<Store> storer(unsigned element_bytes, unsigned elements);

}  // namespace ptxemu::engine
