// mma and wmma.mma, whose matrices are all in registers.
#include <algorithm>
#include <cmath>
#include <span>

#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/matrix/product.hpp"
#include "semantics/float_format.hpp"
#include "semantics/rare/families.hpp"

namespace ptxemu::engine {
namespace {

struct RegisterProduct {
  void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    Product::Work work;
    product.prepare(cta, op, work);
    boost::container::static_vector<View, 16> views;
    const auto view = [&](std::size_t first, std::size_t count) {
      for (std::size_t index = first; index < first + count; ++index) {
        views.push_back(cta.registers.view(op.step->sources[index]));
      }
    };
    view(0, product.a_registers());
    view(first_of_b, product.b_registers());
    for_each_bit(warps, [&](std::uint32_t warp) {
      product.take_scales(cta, op, work, warp);
      if (keeps_a) {
        product.take_lasting_a(cta, op, work, views.data(), warp);
      } else {
        product.take_a(cta, op, work, views.data(), warp);
      }
      product.take_b(work, views.data() + product.a_registers(), warp);
      product.accumulate(work, warp);
      if (saturated) saturate(work, warp);
    });
  }

  // A NaN becomes 0, and an infinity the greatest number.
  void saturate(const Product::Work& work, std::uint32_t warp) const {
    const unsigned bits = saturated->magnitude_bits() + 1;
    for (const Target& target : work.d) {
      for (std::uint32_t& word : std::span(target.warp<std::uint32_t>(warp), warp_size)) {
        word = semantics::rare::pack_elements(32 / bits, bits, [&](unsigned index) {
          const float value = semantics::decode(*saturated, semantics::rare::element_of(word, bits, index));
          return semantics::encode(*saturated, std::isnan(value) ? 0 : value, {},
                                   semantics::Overflow::saturate);
        });
      }
    }
  }

  Product product;
  std::size_t first_of_b = 0;
  bool keeps_a = false;
  std::optional<semantics::FloatFormat> saturated;  // By the .satfinite that wmma once had for floats.
};

// Whether the product before it or the one after it, not far off, has the same registers for A.
bool shares_a(const lower::Step& step, const lower::Program& program, std::size_t registers) {
  constexpr std::ptrdiff_t reach = 8;
  const std::ptrdiff_t own = &step - program.steps.data();
  return std::ranges::any_of(std::array{-1, 1}, [&](std::ptrdiff_t way) {
    for (std::ptrdiff_t at = own + way;
         at >= 0 && at < std::ssize(program.steps) && std::abs(at - own) <= reach; at += way) {
      const lower::Step& other = program.steps[at];
      if (other.form != nullptr && other.kind == step.kind && other.form->operation == step.form->operation)
        return std::ranges::equal(std::span(other.sources.data(), registers),
                                  std::span(step.sources.data(), registers));
    }
    return false;
  });
}

}  // namespace

Handler* bind_mma(Op& op, Binding& binding) {
  using isa::Type;
  const isa::Operation& operation = op.operation();

  const auto shape = semantics::matrix::shape_of(operation);
  // wmma names no type for multiplicands of f16.
  const Product::Types types =
      operation.types.size() == 2 ? Product::Types{operation.type(0), Type::f16, Type::f16, operation.type(1)}
                                  : Product::Types{operation.type(0), operation.type(1), operation.type(2),
                                                   operation.type(3), operation.type(4)};
  if (types.a == Type::f64 || (shape.k == 4 && types.a == Type::f16)) return bind_scalar_mma(op, binding);
  if (!Product::is_implemented(types)) return nullptr;
  Product::Sources sources{.c = lower::first_value(*op.step, 3)};
  if (operation.has("sp") || operation.has("sp::ordered_metadata"))
    sources.metadata = lower::first_value(*op.step, 4);
  if (operation.has("block_scale")) sources.scales = lower::first_value(*op.step, sources.metadata ? 6 : 4);
  const Product product(op, shape, types, sources, binding);
  return bind_whole_warps(
      op, RegisterProduct{product, lower::first_value(*op.step, 2),
                          !binding.code.mode.plain && product.may_keep_a() &&
                              shares_a(*op.step, binding.code.program, product.a_registers()),
                          operation.has("satfinite") ? semantics::format_of(types.d) : std::nullopt});
}

}  // namespace ptxemu::engine
