// The slots of one CTA.
//
// Each has a shape, which changes as the program runs. One that is not a vector gets its lanes only when
// something reads them.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "engine/state/geometry.hpp"
#include "lower/program.hpp"
#include "memory/pages.hpp"

namespace ptxemu::engine {

using lower::Bank;
using lower::Slot;

enum class Shape : std::uint8_t {
  uniform,
  affine,
  indexed,  // A wide base plus a scaled narrow vector, as most addresses are that are not affine.
  vector,
};

// By bank.
inline constexpr std::array<std::size_t, lower::bank_count> bytes_of_a_warp{4, 4 * warp_size, 8 * warp_size};
inline constexpr std::array<std::uint64_t, lower::bank_count> bits_of_a_lane{1, UINT32_MAX, UINT64_MAX};

constexpr std::size_t warp_bytes(Bank bank) { return bytes_of_a_warp[static_cast<std::size_t>(bank)]; }

constexpr std::uint64_t width_mask(Bank bank) { return bits_of_a_lane[static_cast<std::size_t>(bank)]; }

struct alignas(64) Register {
  // Whether `value` says all about it, as it does for a uniform one too.
  bool is_affine() const { return shape <= Shape::affine; }

  Affine value;                  // Cut to the bank's width. An indexed one has only the base.
  View lanes{};                  // Without data until they are first read, unless it is a vector.
  std::byte* storage = nullptr;  // Lanes for each warp. Those of a uniform value lie just before them.
  Shape shape = Shape::uniform;
  Bank bank = Bank::narrow;
  Scale scale;              // Of an indexed one, which only `warps` have.
  bool is_planned = false;  // It has not changed since access/ made a plan of it.
  std::uint32_t warps = 0;
};
static_assert(sizeof(Register) == 64);

class RegisterFile {
 public:
  // Makes every slot a uniform 0.
  void configure(const lower::Program& program, const Geometry& geometry, InstructionSet set);

  const Register& operator[](Slot slot) const { return registers_[slot]; }

  View view(Slot slot) {
    Register& reg = registers_[slot];
    if (reg.lanes.data == nullptr) expand(reg);
    return reg.lanes;
  }

  // One thread's value. A narrow one is extended with zeros, and a predicate is 0 or 1.
  std::uint64_t get(Slot slot, std::uint32_t thread) const {
    const Register& reg = registers_[slot];
    if (reg.shape == Shape::uniform) return reg.value.base;
    if (reg.shape == Shape::affine) return geometry_->value_at(reg.value, thread) & width_mask(reg.bank);
    if (reg.shape == Shape::indexed)
      return reg.value.base + reg.scale(read_lane(index_storage(reg), Bank::narrow, thread));
    return read_lane(reg.storage, reg.bank, thread);
  }

  // Whether those lanes all hold one value.
  bool is_alike(Slot slot, std::uint32_t warp, std::uint32_t lanes) const;

  View indices(Slot slot) const { return {index_storage(registers_[slot]), warp_bytes(Bank::narrow)}; }

  // The lanes of a predicate that are true.
  std::uint32_t word(Slot slot, std::uint32_t warp) { return *view(slot).warp<std::uint32_t>(warp); }

  // These keep what all other threads hold.
  void set(Slot slot, std::uint32_t thread, std::uint64_t bits) {
    write_lane(modify(slot), registers_[slot].bank, thread, bits);
  }
  // Makes it a vector, and gives its storage.
  std::byte* modify(Slot slot) {
    Register& reg = registers_[slot];
    if (reg.shape != Shape::vector) make_vector(reg);
    reg.is_planned = false;
    return reg.storage;
  }
  void blend(Slot slot, View from, const Mask& threads);
  [[gnu::noinline]] void blend(Slot slot, Affine value, const Mask& threads);

  // These do not.
  void replace(Slot slot, const Affine& value) {
    Register& reg = registers_[slot];
    const std::uint64_t mask = width_mask(reg.bank);
    const std::uint64_t x = value.step[0] & mask, y = value.step[1] & mask, z = value.step[2] & mask;
    reg.value = {value.base & mask, {x, y, z}};
    reg.shape = (x | y | z) == 0 ? Shape::uniform : Shape::affine;
    reg.lanes.data = nullptr;
  }
  void replace(Slot slot, View from, std::uint32_t warps);
  void replace(Slot slot, std::uint64_t base, View indices, Scale scale, std::uint32_t warps);
  // The slot's storage has been written, and is now its value.
  void adopt_storage(Slot slot) {
    Register& reg = registers_[slot];
    reg.shape = Shape::vector;
    reg.is_planned = false;
    reg.lanes = {reg.storage, warp_bytes(reg.bank)};
  }

  void swap(Slot one, Slot other) { std::swap(registers_[one], registers_[other]); }
  void mark_planned(Slot slot) { registers_[slot].is_planned = true; }

  // Room for a result of any bank, before it is blended.
  std::byte* scratch(std::size_t index) const { return pages_.data() + index * wide_bytes_; }

  static std::uint64_t read_lane(const std::byte* storage, Bank bank, std::uint32_t thread) {
    if (bank == Bank::wide) return reinterpret_cast<const std::uint64_t*>(storage)[thread];
    const auto* words = reinterpret_cast<const std::uint32_t*>(storage);
    return bank == Bank::narrow ? words[thread] : words[thread / warp_size] >> thread % warp_size & 1;
  }
  static void write_lane(std::byte* storage, Bank bank, std::uint32_t thread, std::uint64_t bits) {
    auto* words = reinterpret_cast<std::uint32_t*>(storage);
    if (bank == Bank::wide) {
      reinterpret_cast<std::uint64_t*>(storage)[thread] = bits;
    } else if (bank == Bank::narrow) {
      words[thread] = static_cast<std::uint32_t>(bits);
    } else {
      const std::uint32_t lane = 1U << thread % warp_size;
      words[thread / warp_size] = (words[thread / warp_size] & ~lane) | ((bits & 1) != 0 ? lane : 0);
    }
  }

 private:
  std::byte* index_storage(const Register& reg) const { return reg.storage + wide_bytes_; }
  const Filler& filler_for(Bank bank) const { return *fillers_[bank == Bank::wide ? 1 : 0]; }
  // The lanes of a value, written to `storage` or, for a uniform one, to `shared_lanes`.
  View spread(const Affine& value, Bank bank, std::byte* storage, std::byte* shared_lanes) const;
  [[gnu::noinline]] void expand(Register& reg);
  void make_vector(Register& reg);

  std::vector<Register> registers_;
  const Geometry* geometry_ = nullptr;
  InstructionSet set_ = InstructionSet::baseline;
  std::array<const Filler*, 2> fillers_{&filler(4), &filler(8)};
  std::size_t wide_bytes_ = 0;  // Of the lanes of a wide slot. Its indices follow them.
  memory::Pages pages_;
};

}  // namespace ptxemu::engine
