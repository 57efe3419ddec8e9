#include "engine/state/registers.hpp"

#include "memory/windows.hpp"

namespace ptxemu::engine {

void RegisterFile::configure(const lower::Program& program, const Geometry& geometry, InstructionSet set) {
  geometry_ = &geometry;
  set_ = set;
  // The extra warp also keeps slots from lying a power of two apart, where they would share cache sets.
  const auto lane_bytes = [&](Bank bank) {
    return memory::align_up(warp_bytes(bank) * (geometry.warp_count + 1), 64);
  };
  wide_bytes_ = lane_bytes(Bank::wide);
  const auto slot_bytes = [&](Bank bank) {
    return lane_bytes(bank) + (bank == Bank::wide ? lane_bytes(Bank::narrow) + warp_bytes(Bank::narrow) : 0);
  };
  // A branch reads the words of all possible warps, so the last slot has room after it.
  std::size_t bytes = max_elements * wide_bytes_ + max_warps * warp_bytes(Bank::predicate);
  for (const Bank bank : program.banks) bytes += slot_bytes(bank);
  if (pages_.size() < bytes) pages_ = memory::Pages(bytes);

  registers_.assign(program.banks.size(), {});
  std::byte* next = scratch(max_elements);
  for (auto reg = registers_.begin(); const Bank bank : program.banks) {
    reg->storage = next + warp_bytes(bank);
    reg++->bank = bank;
    next += slot_bytes(bank);
  }
}

View RegisterFile::spread(const Affine& value, Bank bank, std::byte* storage, std::byte* shared_lanes) const {
  if (bank == Bank::predicate) {
    *reinterpret_cast<std::uint32_t*>(shared_lanes) = (value.base & 1) != 0 ? all_lanes : 0;
    return {shared_lanes, 0};
  }
  const Filler& fill = filler_for(bank);
  if (value.is_uniform()) {
    fill.ramp[set_](shared_lanes, value.base, 0, 1);
    return {shared_lanes, 0};
  }
  if (geometry_->is_linear(value, width_mask(bank))) {
    fill.ramp[set_](storage, value.base, value.step[0], geometry_->warp_count);
  } else {
    fill.affine[set_](storage, value, geometry_->tid, geometry_->warp_count);
  }
  return {storage, warp_bytes(bank)};
}

bool RegisterFile::is_alike(Slot slot, std::uint32_t warp, std::uint32_t lanes) const {
  const Register& reg = registers_[slot];
  if (reg.shape == Shape::uniform) return true;
  const std::uint32_t first = warp * warp_size;
  const std::uint64_t value = get(slot, first + lowest_bit(lanes));
  std::uint64_t differences = 0;
  if (reg.shape == Shape::vector && reg.bank == Bank::narrow && lanes == all_lanes) {
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      differences |= read_lane(reg.storage, Bank::narrow, first + lane) ^ value;
  } else {
    for_each_bit(lanes, [&](std::uint32_t lane) { differences |= get(slot, first + lane) ^ value; });
  }
  return differences == 0;
}

void RegisterFile::expand(Register& reg) {
  if (reg.shape == Shape::indexed) {
    scaler()[set_](reg.storage, reg.value.base, index_storage(reg), reg.scale, reg.warps);
    reg.lanes = {reg.storage, warp_bytes(Bank::wide)};
    return;
  }
  reg.lanes = spread(reg.value, reg.bank, reg.storage, reg.storage - warp_bytes(reg.bank));
}

void RegisterFile::make_vector(Register& reg) {
  const auto slot = static_cast<Slot>(&reg - registers_.data());
  const View lanes = view(slot);
  if (lanes.stride == 0) {
    replace(slot, lanes, geometry_->all.warps);
  } else {
    adopt_storage(slot);
  }
}

void RegisterFile::replace(Slot slot, View from, std::uint32_t warps) {
  Register& reg = registers_[slot];
  if (reg.bank == Bank::predicate) {
    auto* words = reinterpret_cast<std::uint32_t*>(reg.storage);
    for_each_bit(warps, [&](std::uint32_t warp) { words[warp] = *from.warp<std::uint32_t>(warp); });
  } else {
    filler_for(reg.bank).copy[set_](reg.storage, from, warps);
  }
  adopt_storage(slot);
}

void RegisterFile::replace(Slot slot, std::uint64_t base, View indices, Scale scale, std::uint32_t warps) {
  Register& reg = registers_[slot];
  if (indices.data != index_storage(reg))
    filler_for(Bank::narrow).copy[set_](index_storage(reg), indices, warps);
  reg.value.base = base;
  reg.lanes.data = nullptr;
  reg.shape = Shape::indexed;
  reg.is_planned = false;
  reg.scale = scale;
  reg.warps = warps;
}

void RegisterFile::blend(Slot slot, View from, const Mask& threads) {
  std::byte* const storage = modify(slot);
  if (registers_[slot].bank != Bank::predicate)
    return filler_for(registers_[slot].bank).blend[set_](storage, from, threads);
  auto* words = reinterpret_cast<std::uint32_t*>(storage);
  for_each_bit(threads.warps, [&](std::uint32_t warp) {
    words[warp] ^= (words[warp] ^ *from.warp<std::uint32_t>(warp)) & threads.lanes[warp];
  });
}

void RegisterFile::blend(Slot slot, Affine value, const Mask& threads) {
  blend(slot, spread(value, registers_[slot].bank, scratch(0), scratch(0)), threads);
}

}  // namespace ptxemu::engine
