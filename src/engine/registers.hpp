// The slots of one CTA.
//
// Each has a shape, which changes as the program runs. A uniform or an affine one is a few numbers, and gets
// its lanes only when something reads them.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/geometry.hpp"
#include "lower/program.hpp"
#include "memory/pages.hpp"

namespace ptxemu::engine {

using lower::Bank;
using lower::Slot;

enum class Shape : std::uint8_t { uniform, affine, vector };

constexpr std::size_t warp_bytes(Bank bank) {
  return bank == Bank::predicate ? 4 : bank == Bank::narrow ? 4 * warp_size : 8 * warp_size;
}

constexpr std::uint64_t width_mask(Bank bank) {
  return bank == Bank::predicate ? 1 : bank == Bank::narrow ? UINT32_MAX : UINT64_MAX;
}

struct alignas(64) Register {
  Affine value;                  // Unless it is a vector. Cut to the bank's width.
  View lanes;                    // Without data until they are first read, unless it is a vector.
  std::byte* storage = nullptr;  // Lanes for each warp. Those of a uniform value lie just before them.
  Shape shape = Shape::uniform;
  Bank bank = Bank::narrow;
};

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
    return read_lane(reg.storage, reg.bank, thread);
  }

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
    return reg.storage;
  }
  void blend(Slot slot, View from, const Mask& threads);
  [[gnu::noinline]] void blend(Slot slot, Affine value, const Mask& threads);

  // These do not.
  void replace(Slot slot, const Affine& value) {
    Register& reg = registers_[slot];
    const std::uint64_t mask = width_mask(reg.bank);
    const Affine cut{value.base & mask, {value.step[0] & mask, value.step[1] & mask, value.step[2] & mask}};
    reg.value = cut;
    reg.shape = cut.is_uniform() ? Shape::uniform : Shape::affine;
    reg.lanes.data = nullptr;
  }
  void replace(Slot slot, View from, std::uint32_t warps);
  // The slot's storage has been written, and is now its value.
  void adopt_storage(Slot slot) {
    Register& reg = registers_[slot];
    reg.shape = Shape::vector;
    reg.lanes = {reg.storage, warp_bytes(reg.bank)};
  }

  // Room for a result of any bank, before it is blended.
  std::byte* scratch(std::size_t index) const { return pages_.data() + index * scratch_bytes_; }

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
  const Filler& filler_for(Bank bank) const { return *fillers_[bank == Bank::wide ? 1 : 0]; }
  // The lanes of a value, written to `storage` or, for a uniform one, to `shared_lanes`.
  View spread(const Affine& value, Bank bank, std::byte* storage, std::byte* shared_lanes) const;
  [[gnu::noinline]] void expand(Register& reg);
  void make_vector(Register& reg);

  std::vector<Register> registers_;
  const Geometry* geometry_ = nullptr;
  InstructionSet set_ = InstructionSet::baseline;
  std::array<const Filler*, 2> fillers_{&filler(4), &filler(8)};
  std::size_t scratch_bytes_ = 0;
  memory::Pages pages_;
};

}  // namespace ptxemu::engine
