// Floating-point arithmetic in mixed precision, with .oob, in directed bf16, and on the oldest GPUs.
#include "semantics/common/floating.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "semantics/async/tensor_map.hpp"
#include "semantics/common/half.hpp"
#include "semantics/float_format.hpp"
#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::rare {
namespace {

// Operands that an instruction lacks are zero.
using Operands = std::array<f32, 3>;
using Arithmetic = std::function<f32(const Operands&)>;

// The mad of an sm_1x device cuts the product to 24 bits, without clamping its exponent.
f32 truncating_mad(f32 a, f32 b, f32 c) {
  if (c == 0) return floating::flush(a * b) + c;
  const f64 product = f64{a} * b;
  const f64 cut = std::isfinite(product) ? from_bits<f64>(to_bits(product) & ~low_mask(52 - 23)) : product;
  return static_cast<f32>(cut + c);
}

Arithmetic binary(f32 (*operation)(f32, f32)) {
  return [operation](const Operands& x) { return operation(x[0], x[1]); };
}

Arithmetic ternary(f32 (*operation)(f32, f32, f32)) {
  return [operation](const Operands& x) { return operation(x[0], x[1], x[2]); };
}

// In f32, but so that one more rounding gives the right f16 or bf16.
Arithmetic find_arithmetic(const Usage& usage) {
  const auto is = [&](std::string_view pattern) { return matches(usage, pattern); };
  // Rounding twice in one direction is as rounding once. The manual omits these forms; ptxas takes them.
  if (is("fma.rz|rm|rp{.oob}{.relu}.bf16|bf16x2")) return ternary(floating::fma<f32>);
  if (is("add{.rnd}{.sat}.f32.f16|bf16")) return binary(floating::add<f32>);
  if (is("sub{.rnd}{.sat}.f32.f16|bf16")) return binary(floating::sub<f32>);
  if (is("fma.rnd{.sat}.f32.f16|bf16")) return ternary(floating::fma<f32>);
  if (is("mad{.rnd}{.ftz}{.sat}.f32")) return ternary(truncating_mad);
  if (is("fma.rn{.ftz}.oob{.sat|relu}.f16|f16x2")) return ternary(half::F16::fma);
  if (is("fma.rn.oob{.relu}.bf16|bf16x2")) return ternary(half::BF16::fma);
  return {};
}

// What the modifiers do to one element, on either side of the arithmetic.
struct ElementSteps {
  Arithmetic arithmetic;
  FloatFormat format;        // Of the result and the last source.
  FloatFormat first_format;  // Of the other sources.
  Rounding rounding;
  unsigned width;
  bool flush;
  bool saturate;
  bool relu;
  bool zero_out_of_bounds;

  u64 operator()(Sources sources, unsigned index) const {
    Operands operands{};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const u64 bits = element_of(sources[i], width, index);
      if (zero_out_of_bounds && i < 2 && bits == outside_nan) return 0;
      operands.at(i) = decode(i + 1 < sources.size() ? first_format : format, flushed(bits));
    }
    f32 result = arithmetic(operands);
    if (saturate) result = floating::saturate(result);
    if (relu) result = floating::relu(result);
    return flushed(encode(format, result, rounding));
  }

  u64 flushed(u64 bits) const { return flush ? flush_bits(format, bits) : bits; }
};

}  // namespace

LaneFunction floating_function(const Usage& usage) {
  using isa::Type;
  const isa::Operation& operation = usage.operation();
  const Type type = operation.type();
  constexpr std::array types{Type::f32, Type::f16, Type::f16x2, Type::bf16, Type::bf16x2};
  if (std::ranges::count(types, type) == 0) return {};
  const Arithmetic arithmetic = find_arithmetic(usage);
  if (!arithmetic) return {};

  const unsigned count = element_count(type);
  const ElementSteps steps{.arithmetic = arithmetic,
                           .format = *format_of(type),
                           .first_format = *format_of(operation.types.back()),
                           .rounding = named_rounding(operation),
                           .width = isa::bits(type) / count,
                           .flush = flushes(usage),
                           .saturate = operation.has("sat"),
                           .relu = operation.has("relu"),
                           .zero_out_of_bounds = operation.has("oob")};
  return returning([steps, count](Sources sources) {
    return pack_elements(count, steps.width, [&](unsigned i) { return steps(sources, i); });
  });
}

}  // namespace ptxemu::semantics::rare
