// The products that go element by element: those in f64, and mma.m8n8k4 on f16.
#include <array>
#include <cfenv>
#include <optional>

#include "engine/ops/matrix/matrix.hpp"
#include "semantics/common/half.hpp"
#include "semantics/matrix/fragment.hpp"
#include "semantics/matrix/summation.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Cell;
using semantics::matrix::Matrix;

template <class T>
T chain_step(T a, T b, T c) {
  return semantics::floating::Instruction<semantics::floating::fma<T>>::plain(a, b, c);
}

template <class Visit>
void for_each_element(unsigned count, Visit visit) {
  for (unsigned index = 0; index < count; ++index) {
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) visit(index, lane);
  }
}

// A chain of fma, from C and in the order of k.
struct DoubleProduct {
  using Grid = std::array<std::array<double, 16>, 16>;

  void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    for_each_bit(warps, [&](std::uint32_t warp) {
      const Grid a = gather(cta, op, warp, Matrix::a), b = gather(cta, op, warp, Matrix::b),
                 c = gather(cta, op, warp, Matrix::accumulator);
      std::fesetround(rounding);
      for_each_element(op.step->results.size(), [&](unsigned index, std::uint32_t lane) {
        const auto [row, column] = cell_of(Matrix::accumulator, shape, 1, index, lane);
        double sum = c[row][column];
        for (unsigned k = 0; k < shape.k; ++k) sum = chain_step(a[row][k], b[k][column], sum);
        cta.registers.set(op.step->results[index], warp * warp_size + lane, semantics::to_bits(sum));
      });
      std::fesetround(FE_TONEAREST);
    });
  }

  Grid gather(const Cta& cta, const Op& op, std::uint32_t warp, Matrix matrix) const {
    const std::size_t operand = 1 + static_cast<std::size_t>(matrix), first = first_value(*op.step, operand);
    Grid grid{};
    for_each_element(op.step->form->operands[operand].values.size(), [&](unsigned index, std::uint32_t lane) {
      const Cell cell = cell_of(matrix, shape, 1, index, lane);
      grid[cell.row][cell.column] = semantics::from_bits<double>(
          cta.registers.get(op.step->sources[first + index], warp * warp_size + lane));
    });
    return grid;
  }

  semantics::matrix::Shape shape;
  int rounding = FE_TONEAREST;
};

struct PairedProducts {
  using Grids = std::array<std::array<std::array<float, 8>, 8>, 4>;
  using F16 = semantics::half::F16;
  static constexpr unsigned depth = 4, accumulators = 8;
  using Line = std::array<float, depth>;

  float dot(const Line& a, const Line& b, float c) const {
    if (summation) return semantics::matrix::dot(*summation, {a}, {b}, c);
    // Later tensor cores lack the shape, and ptxas computes it so. Each product is exact.
    const auto term = [&](unsigned k) { return a[k] * b[k]; };
    return semantics::floating::Instruction<semantics::floating::add<float>>::plain(
        d_is_half ? c + (term(0) + term(1)) : c,
        d_is_half ? term(2) + term(3) : 0.0F + term(0) + term(1) + term(2) + term(3));
  }

  void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    for_each_bit(warps, [&](std::uint32_t warp) {
      const Grids a = gather(cta, op, warp, Matrix::a, a_by_rows, true),
                  b = gather(cta, op, warp, Matrix::b, b_by_rows, true),
                  c = gather(cta, op, warp, Matrix::accumulator, c_is_half, c_is_half);
      const auto element = [&](unsigned index, std::uint32_t lane) {
        const auto [row, column] = paired_cell_of(Matrix::accumulator, d_is_half, index, lane);
        const unsigned product = semantics::matrix::paired_product_of(lane);
        Line across, down;
        for (unsigned k = 0; k < depth; ++k) {
          across[k] = a[product][row][k];
          down[k] = b[product][k][column];
        }
        return dot(across, down, c[product][row][column]);
      };
      for_each_element(op.step->results.size(), [&](unsigned index, std::uint32_t lane) {
        cta.registers.set(op.step->results[index], warp * warp_size + lane,
                          d_is_half ? F16::narrow(element(2 * index, lane)) |
                                          F16::narrow(element(2 * index + 1, lane)) << 16
                                    : semantics::to_bits(element(index, lane)));
      });
    });
  }

  static Grids gather(const Cta& cta, const Op& op, std::uint32_t warp, Matrix matrix, bool by_rows,
                      bool is_half) {
    const std::size_t first = first_value(*op.step, 1 + static_cast<std::size_t>(matrix));
    Grids grids{};
    for_each_element(matrix == Matrix::accumulator ? accumulators : depth,
                     [&](unsigned index, std::uint32_t lane) {
                       const Cell cell = paired_cell_of(matrix, by_rows, index, lane);
                       const std::uint64_t word = cta.registers.get(
                           op.step->sources[first + (is_half ? index / 2 : index)], warp * warp_size + lane);
                       grids[semantics::matrix::paired_product_of(lane)][cell.row][cell.column] =
                           is_half ? F16::widen(word >> index % 2 * 16) : semantics::from_bits<float>(word);
                     });
    return grids;
  }

  bool a_by_rows = false, b_by_rows = false, c_is_half = false, d_is_half = false;
  std::optional<semantics::matrix::Summation> summation;
};

}  // namespace

Handler* bind_scalar_mma(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();

  if (operation.type() == isa::Type::f64) {
    const int rounding = operation.has("rz")   ? FE_TOWARDZERO
                         : operation.has("rm") ? FE_DOWNWARD
                         : operation.has("rp") ? FE_UPWARD
                                               : FE_TONEAREST;
    return bind_whole_warps(op, DoubleProduct{semantics::matrix::shape_of(operation), rounding});
  }

  std::vector<bool> by_rows;
  for (const std::string& word : operation.modifiers) {
    if (word == "row" || word == "col") by_rows.push_back(word == "row");
  }
  PairedProducts products{by_rows[0], by_rows[1], operation.type(3) == isa::Type::f16,
                          operation.type(0) == isa::Type::f16};
  if (binding.dialect.device < 80) {
    products.summation =
        semantics::matrix::summation_of(binding.dialect.device, {.d = operation.type(0),
                                                                 .a = isa::Type::f16,
                                                                 .b = isa::Type::f16,
                                                                 .c = operation.type(3),
                                                                 .depth = PairedProducts::depth});
  }
  return bind_whole_warps(op, products);
}

}  // namespace ptxemu::engine
