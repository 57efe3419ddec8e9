// D = A B + C for a warp, in every type whose terms f32 can hold: what mma, wmma.mma and wgmma share.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/lanes/tensor_core.hpp"
#include "engine/ops/binding.hpp"
#include "engine/state/cta.hpp"

namespace ptxemu::engine {

// Those of wgmma's widest D.
inline constexpr std::size_t most_accumulators = 128;

class Product {
 public:
  // Where things are among the step's sources.
  struct Sources {
    std::size_t c = 0;
    std::optional<std::size_t> metadata;  // If A is sparse. The selector follows it.
    std::optional<std::size_t> scales;    // A's, its byte and its thread, and then the same for B.
  };
  struct Types {
    isa::Type d, a, b, c, scale = isa::Type::none;
  };

  // The registers of one run of the op, and room for its planes.
  struct Work {
    boost::container::static_vector<View, most_accumulators> c;
    boost::container::static_vector<Target, most_accumulators> d;
    Factors a, b;
    Plane *spare = nullptr, *scales = nullptr;
  };

  // `shape` is that of one warp's part.
  Product(const Op& op, const semantics::matrix::Shape& shape, const Types& types, const Sources& sources,
          const Binding& binding);

  static bool is_implemented(const Types& types);

  std::size_t a_registers() const { return a_registers_; }
  std::size_t b_registers() const { return b_registers_; }
  // The registers that one band of B's columns takes.
  std::size_t b_steps() const { return b_registers_ / column_bands_; }

  // It has room for `extra` more planes, which are the caller's.
  Plane* prepare(Cta& cta, const Op& op, Work& work, std::size_t extra = 0) const;
  // These take the registers in their written order.
  void take_a(Cta& cta, const Op& op, const Work& work, const View* registers, std::uint32_t warp,
              bool negated = false) const;
  // The same, but it keeps the outcome, and uses it again while the registers hold the same.
  void take_lasting_a(Cta& cta, const Op& op, Work& work, const View* registers, std::uint32_t warp) const;
  bool may_keep_a() const { return !sources_.metadata && !(sources_.scales && core_->arranges_scales()); }
  void take_b(const Work& work, const View* registers, std::uint32_t warp) const;
  // With block scales, this comes before them.
  void take_scales(Cta& cta, const Op& op, const Work& work, std::uint32_t warp) const;
  void accumulate(const Work& work, std::uint32_t warp, bool with_c = true) const;

 private:
  std::size_t accumulators() const { return std::size_t{2} * row_bands_ * column_bands_; }
  void accumulate_in_stages(const Work& work, std::uint32_t warp, bool with_c) const;
  void add_integers(std::uint32_t* d, const Plane& sums, const Plane& c) const;

  Types types_;
  Sources sources_;
  unsigned bits_, depth_, row_bands_, column_bands_, scale_count_;
  std::size_t a_registers_, b_registers_;
  bool saturates_, counts_differences_;
  bool is_direct_;  // C and D are f32, and writing D spoils no C that is still to be read.
  Widen *widen_a_, *widen_b_, *widen_halves_;
  NarrowHalves* narrow_halves_;
  MultiplyExactly* multiply_exactly_;
  std::optional<TensorCore> core_;  // For floating-point types.
};

}  // namespace ptxemu::engine
