// The loops over lanes: all of the engine that is compiled once for each of the host's instruction sets.
//
// A narrow value takes 4 bytes for each lane and a wide one 8. A predicate takes one word for each warp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "engine/lanes/mask.hpp"
#include "semantics/warp.hpp"

namespace ptxemu::semantics {
struct Usage;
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
  const std::byte* data;
  std::size_t stride;

  template <class T>
  const T* warp(std::size_t index) const {
    return reinterpret_cast<const T*>(data + index * stride);
  }
};

// Arithmetic ------------------------------------------------------------------------------------------------

// The members of a form's object, if it has any.
class Settings {
 public:
  Settings() = default;
  template <class Form>
  explicit Settings(const Form& form) : is_empty(std::is_empty_v<Form>) {
    static_assert(sizeof form <= sizeof bytes_ && std::is_trivially_copyable_v<Form>);
    if constexpr (!std::is_empty_v<Form>) std::memcpy(bytes_.data(), &form, sizeof form);
  }

  template <class Form>
  Form as() const {
    std::array<std::byte, sizeof(Form)> own;
    std::memcpy(own.data(), bytes_.data(), sizeof own);
    return std::bit_cast<Form>(own);
  }

  bool is_empty = true;

 private:
  alignas(4) std::array<std::byte, 48> bytes_{};
};

struct LaneOperands {
  std::array<View, 4> sources;
  std::array<std::byte*, 2> results;
  const Settings* settings;
};

// Computes all 32 lanes of each of those warps. A result may be the storage of a source.
using Arithmetic = void(const LaneOperands& operands, std::uint32_t warps);

struct Lifted {
  Variants<Arithmetic> loop;
  // The bytes that a lane of each takes: 4, 8, or 1 for a predicate. 0 ends the list.
  std::array<std::uint8_t, 4> sources{};
  std::array<std::uint8_t, 2> results{};
  Settings settings;

  explicit operator bool() const { return results[0] != 0; }
};

// The loops of the common forms, a family or two each. Empty for any other form.
Lifted lift_integer(const semantics::Usage& form);
Lifted lift_comparison(const semantics::Usage& form);
Lifted lift_floating(const semantics::Usage& form);
Lifted lift_approximation(const semantics::Usage& form);
Lifted lift_conversion(const semantics::Usage& form);
Lifted lift_clamped(const semantics::Usage& form);
Lifted lift_seldom(const semantics::Usage& form);

// Shapes ----------------------------------------------------------------------------------------------------

// base + step[0] * %tid.x + step[1] * %tid.y + step[2] * %tid.z, modulo the width.
struct Affine {
  std::uint64_t base = 0;
  std::array<std::uint64_t, 3> step{};

  bool is_uniform() const { return (step[0] | step[1] | step[2]) == 0; }
};

// Widens an index, and multiplies it by a power of two.
struct Scale {
  std::uint64_t operator()(std::uint32_t index) const {
    const std::uint32_t sign = is_signed ? 1U << 31 : 0;
    return (std::uint64_t{index ^ sign} - sign) << shift;
  }

  std::uint8_t shift : 7 = 0;
  bool is_signed : 1 = false;
};

// Writes base + scale(index) for those warps.
using Scaler = void(std::byte* to, std::uint64_t base, const std::byte* indices, Scale scale,
                    std::uint32_t warps);
Variants<Scaler> scaler();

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

// Branches --------------------------------------------------------------------------------------------------

enum class Taken : std::uint8_t { by_none, by_some, by_all };

// Who of the active threads has a bit in `words` that differs from that in `flip`. If some have, they move to
// `taken`. All 32 words are read.
using Split = Taken(Mask& active, const std::uint32_t* words, std::uint32_t flip, Mask& taken);
Variants<Split> splitter();

// Shuffles --------------------------------------------------------------------------------------------------

// Gives each lane of those warps the narrow value of the lane that `from` names. `to` may be either source.
using Permute = void(std::byte* to, View values, View from, std::uint32_t warps);
Variants<Permute> permuter();

// From shfl's b and c to the lane that is read, and whether it is in range.
Variants<Arithmetic> shuffle_sources(semantics::warp::Shuffle mode);

// Loads and stores ------------------------------------------------------------------------------------------

// Bytes of the host that stand for a range of addresses.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::byte* host = nullptr;
  // Not 0 where each thread, or each 2^copy_shift threads, has a copy of its own.
  std::uint64_t thread_stride = 0;
  std::uint32_t copy_shift = 0;

  std::uint64_t copy_offset(std::uint32_t thread) const { return (thread >> copy_shift) * thread_stride; }
};

// Lanes of one warp whose bytes follow each other at a fixed stride.
struct Run {
  std::int64_t offset;  // Where lane 0 would find its bytes, if it were one of them.
  std::uint32_t warp;
  std::uint32_t lanes;
};

// Where the threads of a regular access find their bytes.
struct Rows {
  static constexpr std::uint32_t group_size = 16;

  std::int64_t stride = 0;  // From one lane to the next.
  std::int64_t ahead = 0;   // To what the op will probably touch soon.
  // In the order of their threads. Only these lanes have passed the checks.
  std::span<const Run> runs;
  std::uint64_t nearest = 0, farthest = 0;  // Of the lanes' offsets, if a Planner has found the runs.
  // Without runs, each group of 16 lanes is one, and all have passed the checks, active or not.
  bool is_one_row = false;  // Whether all threads lie side by side.
  std::array<std::int32_t, max_threads / group_size> groups{};
};

// The same for any access, counted from `base`. An inactive lane has the offset 0.
struct Scatter {
  std::byte* base;
  std::uint32_t warps;
  std::uint32_t farthest;  // Of the offsets, within a thread's copy.
  alignas(64) std::array<std::uint32_t, max_threads> offsets;
};

// A lane lies in a region if it is at most `count` above `lowest`. Its offset there is that distance,
// shifted, plus `rest`.
struct Addresses {
  View lanes{};
  std::uint64_t lowest = 0;
  std::uint32_t count = 0;
  std::uint32_t shift = 0;
  std::uint32_t rest = 0;
  std::uint32_t access_bytes = 0;
  std::uint32_t alignment = 0;
};

// Runs that are shorter than this on average are slower than a Scatter.
inline constexpr std::uint32_t shortest_runs = 6;
using RunList = std::array<Run, max_threads / shortest_runs + 1>;

// Each is false unless the threads are all aligned and within the region, which with all its threads' copies
// must be shorter than 4 GiB.
struct Planner {
  // For the active threads, if their addresses come in long runs, which it keeps in `found`.
  bool (*rows)(Rows& plan, RunList& found, const Addresses& addresses, const Region& region,
               const Mask& active) = nullptr;
  // For the active threads of Scatter::warps.
  bool (*scattered)(Scatter& plan, const Addresses& addresses, const Region& region,
                    const Mask& active) = nullptr;
};

Planner planner(InstructionSet set, unsigned lane_bytes, unsigned address_bytes);

inline constexpr std::size_t max_elements = 8;
// Up to this stride, vector code can pick one field out of each thread's record.
inline constexpr std::int64_t longest_record = 16;

// `Elements` are the lanes that are loaded into, or stored from.
template <class Elements>
struct Mover {
  void (*rows)(std::byte* host, const Rows& rows, const Mask& active, const Elements* elements) = nullptr;
  void (*scattered)(const Scatter& plan, const Mask& active, const Elements* elements) = nullptr;
};

// Empty for a rare size.
Mover<std::byte*> loader(InstructionSet set, unsigned element_bytes, unsigned elements, bool sign_extends);
Mover<View> storer(InstructionSet set, unsigned element_bytes, unsigned elements);

// Atomics ---------------------------------------------------------------------------------------------------

// Adds each chosen lane of `b` to the word of that number, with no lock. Says whether any has changed.
using AddRow = bool(std::byte* words, const std::byte* b, std::uint32_t chosen, std::byte* old);
Variants<AddRow> row_adder(unsigned bytes, bool is_floating, bool in_shared);

}  // namespace ptxemu::engine
