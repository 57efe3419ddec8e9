#include "engine/ops/matrix/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "engine/ops/matrix/matrix.hpp"
#include "engine/state/fault.hpp"
#include "semantics/matrix/scales.hpp"

namespace ptxemu::engine {
namespace {

using isa::Type;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;

constexpr std::size_t most_a_registers = 8;
constexpr Plane zero_plane{};

View view_of(const Plane& plane) { return {reinterpret_cast<const std::byte*>(&plane), 0}; }

bool overwrites_later_sources(const lower::Step& step, std::size_t first) {
  const std::size_t count = step.results.size();
  for (std::size_t written = 0; written < count; ++written) {
    for (std::size_t read = 0; read < count; ++read) {
      if (read != written && step.sources[first + read] == step.results[written]) return true;
    }
  }
  return false;
}

semantics::matrix::ProductForm::Family family_of(const isa::Operation& operation) {
  using enum semantics::matrix::ProductForm::Family;
  return operation.opcode == "mma" ? mma : operation.opcode == "wmma" ? wmma : asynchronous;
}

template <class Change>
void change_planes(Plane* planes, std::size_t count, Change change) {
  for (Plane& plane : std::span(planes, count)) {
    for (float& value : plane.lanes) value = change(value);
  }
}

// With bits as 1 and -1, a sum of products is the number of pairs that agree less the number that differ.
float bit_as_sign(float bit) { return 1 - 2 * bit; }

}  // namespace

Product::Product(const Op& op, const semantics::matrix::Shape& shape, const Types& types,
                 const Sources& sources, const Binding& binding)
    : types_(types),
      sources_(sources),
      bits_(op.operation().has("kind::f8f6f4") || op.operation().has("kind::mxf8f6f4") ? 8
                                                                                       : isa::bits(types.a)),
      depth_(shape.k / quad),
      row_bands_(shape.m / lines_per_register),
      column_bands_(shape.n / lines_per_register),
      scale_count_(bits_ == 8                            ? 1
                   : op.operation().has("scale_vec::4X") ? 4
                                                         : 2),
      a_registers_(row_bands_ * depth_ * bits_ / 32 / (sources.metadata ? 2 : 1)),
      b_registers_(column_bands_ * depth_ * bits_ / 32),
      saturates_(op.operation().has("satfinite")),
      counts_differences_(op.operation().has("xor")),
      is_direct_(types.c == Type::f32 && types.d == Type::f32 &&
                 !overwrites_later_sources(*op.step, sources.c)),
      widen_a_(widener(types.a)[binding.code.mode.instructions]),
      widen_b_(widener(types.b)[binding.code.mode.instructions]),
      widen_halves_(widener(Type::f16)[binding.code.mode.instructions]),
      narrow_halves_(halves_narrower()[binding.code.mode.instructions]),
      multiply_exactly_(exact_multiplier()[binding.code.mode.instructions]) {
  if (types.d == Type::s32) return;
  const semantics::matrix::ProductForm form{
      family_of(op.operation()),    types.d,    types.a, types.b, types.c, shape.k,
      sources.metadata.has_value(), types.scale};
  core_.emplace(summation_of(binding.dialect.device, form), 32 / bits_, binding.code.mode.instructions,
                binding.code.mode.plain);
}

bool Product::is_implemented(const Types& types) {
  return widener(types.a)[InstructionSet::baseline] != nullptr &&
         widener(types.b)[InstructionSet::baseline] != nullptr;
}

Plane* Product::prepare(Cta& cta, const Op& op, Work& work, std::size_t extra) const {
  const std::size_t a = std::size_t{row_bands_} * depth_, b = std::size_t{column_bands_} * depth_;
  const std::size_t spare = std::max(a, 2 * accumulators());
  const std::size_t arranged_a = core_ ? core_->room_for_a(row_bands_) : 0,
                    arranged_b = core_ ? core_->room_for_b(column_bands_) : 0;
  const std::size_t scales = sources_.scales ? row_bands_ + column_bands_ : 0;
  const std::size_t all = a + arranged_a + b + arranged_b + scales + spare + extra;
  if (cta.planes.size() < all) cta.planes.resize(all);
  work.a = {.planes = cta.planes.data(), .bands = row_bands_, .arranged = cta.planes.data() + a};
  work.b = {.planes = work.a.arranged + arranged_a,
            .bands = column_bands_,
            .arranged = work.a.arranged + arranged_a + b};
  work.scales = work.b.arranged + arranged_b;
  work.spare = work.scales + scales;
  if (sources_.scales) {
    work.a.scales = work.scales;
    work.b.scales = work.scales + row_bands_;
  }
  for (const Slot slot : op.step->results) work.d.push_back({cta.registers.modify(slot), sizeof(Plane)});
  const std::size_t c_registers = accumulators() / (types_.c == Type::f16 ? 2 : 1);
  for (std::size_t index = 0; index < c_registers; ++index) {
    work.c.push_back(cta.registers.view(op.step->sources[sources_.c + index]));
  }
  return work.spare + spare;
}

void Product::take_a(Cta& cta, const Op& op, const Work& work, const View* registers, std::uint32_t warp,
                     bool negated) const {
  boost::container::static_vector<View, most_a_registers> by_band;
  for (std::size_t band = 0; band < row_bands_; ++band) {
    for (std::size_t index = band; index < a_registers_; index += row_bands_)
      by_band.push_back(registers[index]);
  }
  Plane* const planes = sources_.metadata ? work.spare : work.a.planes;
  widen_a_(planes, by_band.data(), a_registers_, warp, bits_);
  if (negated) change_planes(planes, a_registers_ * 32 / bits_, [](float value) { return -value; });
  if (counts_differences_) change_planes(planes, a_registers_ * 32, bit_as_sign);
  if (sources_.metadata) {
    const Slot* const slots = &op.step->sources[*sources_.metadata];
    semantics::matrix::spread_sparse(work.a.planes, planes, depth_ * quad, 32 / bits_,
                                     cta.registers.view(slots[0]).warp<std::uint32_t>(warp),
                                     cta.registers.get(slots[1], 0),
                                     core_ ? std::bit_cast<float>(semantics::matrix::hole) : 0);
  }
  if (core_) core_->arrange_a(work.a);
}

void Product::take_lasting_a(Cta& cta, const Op& op, Work& work, const View* registers,
                             std::uint32_t warp) const {
  KeptFactors& kept = cta.kept_a;
  const std::size_t planes = std::size_t{row_bands_} * depth_,
                    room = a_registers_ + planes + (core_ ? core_->room_for_a(row_bands_) : 0);
  if (std::exchange(kept.operation, &op.operation()) != &op.operation()) kept.warps = 0;
  if (kept.planes.size() < (warp + 1) * room) kept.planes.resize((warp + 1) * room);
  Plane* const words = &kept.planes[warp * room];
  work.a.planes = words + a_registers_;
  work.a.arranged = work.a.planes + planes;
  bool is_same = (kept.warps >> warp & 1) != 0;
  for (std::size_t index = 0; is_same && index < a_registers_; ++index)
    is_same = std::memcmp(reinterpret_cast<const std::byte*>(words + index),
                          registers[index].warp<std::byte>(warp), sizeof(Plane)) == 0;
  if (is_same) return;
  for (std::size_t index = 0; index < a_registers_; ++index)
    std::memcpy(words + index, registers[index].warp<std::byte>(warp), sizeof(Plane));
  kept.warps |= 1U << warp;
  take_a(cta, op, work, registers, warp);
}

// One lane of each quad has the scales of its line: for A, one for each band.
void Product::take_scales(Cta& cta, const Op& op, const Work& work, std::uint32_t warp) const {
  if (!sources_.scales) return;
  const semantics::matrix::ScaleValues& values = semantics::matrix::scale_values(types_.scale);
  Plane* plane = work.scales;
  const Slot* slots = &op.step->sources[*sources_.scales];
  for (const unsigned bands : {row_bands_, column_bands_}) {
    const std::uint64_t byte = agreed_value(cta, op, slots[1], warp, "the byte of a scale") & UINT16_MAX,
                        thread = agreed_value(cta, op, slots[2], warp, "the thread of a scale") & UINT16_MAX;
    if (byte >= quad || byte % scale_count_ != 0 || thread >= quad / bands) {
      fail(cta, op, warp * warp_size, Finding::Kind::trap,
           fmt::format("invalid selector of a scale: {{{}, {}}}", byte, thread),
           {fmt::format("its byte must be a multiple of {} below 4, and its thread below {}", scale_count_,
                        quad / bands)});
    }
    const auto* const words = cta.registers.view(slots[0]).warp<std::uint32_t>(warp);
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(words + thread * bands) + byte;
    const std::array<unsigned, quad> quarters{0, scale_count_ / 4, scale_count_ / 2, 3 * scale_count_ / 4};
    for (unsigned band = 0; band < bands; ++band, ++plane) {
#pragma GCC unroll 32
      for (unsigned lane = 0; lane < warp_size; ++lane)
        plane->lanes[lane] =
            values[bytes[sizeof *words * (lane - lane % quad + band) + quarters[lane % quad]]];
    }
    slots += 3;
  }
}

void Product::take_b(const Work& work, const View* registers, std::uint32_t warp) const {
  widen_b_(work.b.planes, registers, b_registers_, warp, bits_);
  if (counts_differences_) change_planes(work.b.planes, b_registers_ * 32, bit_as_sign);
  if (core_) core_->arrange_b(work.b);
}

void Product::accumulate(const Work& work, std::uint32_t warp, bool with_c) const {
  if (!is_direct_ || !with_c) return accumulate_in_stages(work, warp, with_c);
  core_->multiply(work.a, work.b, work.c.data(), work.d.data(), warp);
}

void Product::accumulate_in_stages(const Work& work, std::uint32_t warp, bool with_c) const {
  Plane *const c = work.spare, *const sums = c + accumulators();
  if (!with_c) {
    std::fill_n(c, accumulators(), zero_plane);
  } else if (types_.c == Type::f16) {
    widen_halves_(c, work.c.data(), work.c.size(), warp, 16);
  } else {
    for (std::size_t index = 0; index < accumulators(); ++index) {
      std::memcpy(c + index, work.c[index].warp<std::byte>(warp), sizeof(Plane));
    }
  }
  if (!core_) {
    multiply_exactly_(sums, work.a, work.b, depth_);
    for (std::size_t index = 0; index < work.d.size(); ++index)
      add_integers(work.d[index].warp<std::uint32_t>(warp), sums[index], c[index]);
    return;
  }
  boost::container::static_vector<View, most_accumulators> addends;
  boost::container::static_vector<Target, most_accumulators> totals;
  for (std::size_t index = 0; index < accumulators(); ++index) {
    addends.push_back(view_of(c[index]));
    totals.push_back(types_.d == Type::f32 ? work.d[index]
                                           : Target{reinterpret_cast<std::byte*>(sums + index), 0});
  }
  core_->multiply(work.a, work.b, addends.data(), totals.data(), warp);
  for (std::size_t index = 0; types_.d == Type::f16 && index < work.d.size(); ++index) {
    narrow_halves_(work.d[index].warp<std::uint32_t>(warp), sums + 2 * index);
  }
}

// No sum of products reaches 2^24, so f32 has held it exactly. `c` holds the bits of integers.
void Product::add_integers(std::uint32_t* d, const Plane& sums, const Plane& c) const {
  using Integers = std::array<std::int32_t, warp_size>;
  const auto addends = std::bit_cast<Integers>(c);
  Integers terms;
  std::ranges::transform(sums.lanes, terms.begin(), [](float sum) { return static_cast<std::int32_t>(sum); });
  if (counts_differences_) {
    for (std::int32_t& term : terms) term = (static_cast<std::int32_t>(depth_ * quad) - term) / 2;
  }
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
    const std::int64_t total = std::int64_t{addends[lane]} + terms[lane];
    d[lane] = static_cast<std::uint32_t>(saturates_ ? std::clamp<std::int64_t>(total, INT32_MIN, INT32_MAX)
                                                    : total);
  }
}

}  // namespace ptxemu::engine
