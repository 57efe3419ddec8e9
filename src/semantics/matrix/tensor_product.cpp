#include "semantics/matrix/tensor_product.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <string_view>

namespace ptxemu::semantics::matrix {
namespace {

using isa::Type;

struct KindRow {
  std::string_view name;
  std::array<Type, 8> factors;  // By their codes.
  std::array<Type, 4> sums;
};

// clang-format off
constexpr std::array<Type, 8> tiny_types{Type::e4m3, Type::e5m2, Type::none, Type::e2m3, Type::e3m2, Type::e2m1};
constexpr auto kind_rows = std::to_array<KindRow>({
    {"kind::f16",      {Type::f16, Type::bf16},              {Type::f16, Type::f32}},
    {"kind::tf32",     {Type::none, Type::none, Type::tf32}, {Type::none, Type::f32}},
    {"kind::f8f6f4",   tiny_types,                           {Type::f16, Type::f32}},
    {"kind::i8",       {Type::u8, Type::s8},                 {Type::none, Type::none, Type::s32}},
    {"kind::mxf8f6f4", tiny_types,                           {}},
    {"kind::mxf4",     {Type::none, Type::e2m1},             {}},
    {"kind::mxf4nvf4", {Type::none, Type::e2m1},             {}},
});
// clang-format on

constexpr unsigned bits_of_a_row = 256, deeper_k = 96;

}  // namespace

TensorForm::TensorForm(const isa::Operation& operation)
    : ctas(operation.has("cta_group::2") ? 2 : 1),
      scale_block(operation.has("block16") || operation.has("scale_vec::4X") ? 16 : 32),
      is_sparse(operation.has("sp")),
      keeps_weights(operation.has("ws")) {
  for (std::size_t index = 0; index < kind_rows.size(); ++index) {
    if (operation.has(kind_rows[index].name)) kind = static_cast<Kind>(index);
  }
}

TensorProduct::TensorProduct(const TensorForm& form, u32 descriptor)
    : TensorForm(form), bits(descriptor), negates((descriptor >> 13 & 1) != (descriptor >> 14 & 1)) {
  const auto field = [&](unsigned first, unsigned count) -> unsigned {
    return bits >> first & low_mask(count);
  };
  const KindRow& row = kind_rows[static_cast<std::size_t>(kind)];
  shape = {field(24, 5) * 16, field(17, 6) * 8, bits_of_a_row / room_bits() * (is_sparse ? 2 : 1)};
  a = {row.factors[field(7, 3)], field(15, 1) != 0, field(29, 2)};
  b = {row.factors[field(10, 3)], field(16, 1) != 0, field(4, 2)};
  if (is_scaled()) {
    scale = field(23, 1) != 0 ? Type::ue8m0 : Type::ue4m3;
    if (room_bits() == 4 && field(31, 1) != 0) shape.k = deeper_k;
  } else {
    d = row.sums[field(4, 2)];
    selector = field(0, 2);
    saturates = field(3, 1) != 0;
  }
}

std::string TensorProduct::shape_defect() const {
  const unsigned rows = rows_of_a_cta(), least_rows = keeps_weights                             ? 32
                                                      : is_scaled() && (ctas == 1 || is_sparse) ? 128
                                                                                                : 64;
  if (rows < least_rows || rows > tensor_lanes || !std::has_single_bit(rows))
    return fmt::format("M is {}, and must be a power of two from {} to {}", shape.m, least_rows * ctas,
                       tensor_lanes * ctas);
  const bool is_coarse =
      (b.is_transposed && room_bits() == 8) || (kind == Kind::i8 && (ctas == 2 || shape.n > 32));
  const unsigned step = keeps_weights ? 64 : 8 * ctas * (is_coarse ? 2 : 1),
                 most = keeps_weights && is_sparse ? 128 : 256;
  if (shape.n == 0 || shape.n % step != 0 || shape.n > most ||
      (keeps_weights && !std::has_single_bit(shape.n))) {
    return fmt::format("N is {}, and must be {} up to {}", shape.n,
                       keeps_weights ? "a power of two from 64" : fmt::format("a multiple of {}", step),
                       most);
  }
  return {};
}

std::string TensorProduct::defect(int sm) const {
  if (((bits >> 2 & 1) != 0) != is_sparse) return "its bit 2 must be set just if the instruction has .sp";
  if (a.type == Type::none || b.type == Type::none || d == Type::none ||
      (d == Type::f16 && (a.type == Type::bf16 || b.type == Type::bf16)))
    return fmt::format("its types are not those of .{}", kind_rows[static_cast<std::size_t>(kind)].name);
  if (std::string found = shape_defect(); !found.empty()) return found;
  if (kind == Kind::i8 && (bits >> 13 & 3) != 0) return "integers cannot be negated";
  if (room_bits() == 4 && (a.is_transposed || b.is_transposed)) return "packed e2m1 cannot be transposed";
  if (is_sparse && room_bits() < 16 && selector != 0) return "its sparsity selector must be 0";
  if (!is_scaled()) return {};
  if (scale == Type::ue4m3 && scale_block != 16) return "scales of ue4m3 need blocks of 16";
  if (shape.k == deeper_k && (sm != 103 || is_sparse))
    return "only a dense product on sm_103 can have a K of 96";
  const unsigned unit = shape.k == deeper_k ? 32 / scale_block : bits_of_a_row / room_bits() / scale_block;
  if (a.scale_byte % unit != 0 || b.scale_byte % unit != 0)
    return fmt::format("the IDs of its scales must be multiples of {}", unit);
  return {};
}

TensorProduct::Part TensorProduct::part(unsigned quadrant) const {
  const unsigned rows = rows_of_a_cta();
  if (rows == 64 && !keeps_weights && (ctas == 1 || is_sparse))
    return {quadrant * strip_lanes, strip_lanes, 0, shape.n};
  const unsigned down = rows / quadrant_lanes, columns = shape.n * down / 4;
  return {quadrant % down * quadrant_lanes, quadrant_lanes, quadrant / down * columns, columns};
}

// Each part of the columns has its own start in a pattern of columns that are used, and then zeroed.
bool TensorProduct::is_zeroed(u64 mask, unsigned column) const {
  if ((mask >> 39 & 1) == 0) return false;
  const unsigned width = part(0).columns, number = column / width;
  const unsigned zeroed = (mask >> 40 & 0xff) + 1, used = (mask >> 48 & 0xff) + 1;
  const unsigned start = (mask >> 8 * number & 0xff) + ((mask >> (32 + number) & 1) != 0 ? used : 0);
  return (start + column % width) % (used + zeroed) >= used;
}

}  // namespace ptxemu::semantics::matrix
