#include "debug/condition.hpp"

#include <algorithm>
#include <utility>

namespace ptxemu::debug {
namespace {

std::array<std::uint64_t, 4> axes_of(Dim3 position, std::uint64_t number) {
  return {position.x, position.y, position.z, number};
}

std::optional<Coordinate> coordinate_in(const Expression& expression) {
  if (expression.kind == Expression::Kind::name) return Coordinate::named(expression.text);
  if (expression.kind != Expression::Kind::member || expression.operands[0].kind != Expression::Kind::name)
    return std::nullopt;
  return Coordinate::named(expression.operands[0].text + '.' + expression.text);
}

}  // namespace

Dim3 position_of(std::uint64_t number, Dim3 extent) {
  const std::uint64_t row = number / extent.x;
  return {static_cast<std::uint32_t>(number % extent.x), static_cast<std::uint32_t>(row % extent.y),
          static_cast<std::uint32_t>(row / extent.y)};
}

std::uint64_t number_of(Dim3 position, Dim3 extent) {
  return (std::uint64_t{position.z} * extent.y + position.y) * extent.x + position.x;
}

std::optional<Coordinate> Coordinate::named(std::string_view name) {
  static constexpr std::array<std::array<std::string_view, 2>, 4> names{
      {{"blockIdx", "%ctaid"}, {"threadIdx", "%tid"}, {"gridDim", "%nctaid"}, {"blockDim", "%ntid"}}};
  if (name == "$block" || name == "$thread") return {{name == "$block" ? Of::block : Of::thread, number}};
  if (name.size() < 2 || name[name.size() - 2] != '.' || name.back() < 'x' || name.back() > 'z')
    return std::nullopt;
  for (std::size_t row = 0; row < names.size(); ++row) {
    if (std::ranges::count(names[row], name.substr(0, name.size() - 2)) != 0)
      return {{static_cast<Of>(row), static_cast<std::size_t>(name.back() - 'x')}};
  }
  return std::nullopt;
}

std::uint64_t Coordinate::value(ThreadId id, const LaunchConfig& config) const {
  if (of == Of::block) return axes_of(position_of(id.block, config.grid), id.block)[axis];
  if (of == Of::thread) return axes_of(position_of(id.thread, config.block), id.thread)[axis];
  return axes_of(of == Of::grid_size ? config.grid : config.block, 0)[axis];
}

Condition::Condition(std::string its_text, Types& types, const LaunchConfig& config)
    : text(std::move(its_text)), config_(&config) {
  if (!text.empty()) narrow(expression.emplace(parse_expression(text, types)));
}

// By each comparison of a coordinate with a whole number that has to hold.
void Condition::narrow(const Expression& part) {
  if (part.kind != Expression::Kind::binary) return;
  const std::string& sign = part.text;
  if (sign == "&&") {
    for (const Expression& operand : part.operands) narrow(operand);
    return;
  }
  const bool is_swapped = part.operands[0].kind == Expression::Kind::number;
  const std::optional<Coordinate> coordinate = coordinate_in(part.operands[is_swapped ? 1 : 0]);
  const Expression& other = part.operands[is_swapped ? 0 : 1];
  if (!coordinate || coordinate->of > Coordinate::Of::thread || other.kind != Expression::Kind::number ||
      other.number.floating)
    return;
  Bounds& bounds =
      (coordinate->of == Coordinate::Of::block ? block_bounds_ : thread_bounds_)[coordinate->axis];
  const bool is_less = sign == "<" || sign == "<=", is_greater = sign == ">" || sign == ">=";
  const int gap = sign.size() == 1 ? 1 : 0;
  if (sign == "==" || (is_swapped ? is_greater : is_less))
    bounds.most = std::min(bounds.most, other.number.value - gap);
  if (sign == "==" || (is_swapped ? is_less : is_greater))
    bounds.least = std::max(bounds.least, other.number.value + gap);
}

bool Condition::admits(const Box& box, std::uint64_t number, Dim3 extent) {
  return std::ranges::equal(
      box, axes_of(position_of(number, extent), number),
      [](Bounds bounds, std::uint64_t value) { return bounds.least <= value && value <= bounds.most; });
}

BlockRange Condition::blocks() const {
  const Dim3 grid = config_->grid;
  std::array<std::uint64_t, 4> least{}, most = axes_of(grid, grid.count());
  for (std::size_t axis = 0; axis < most.size(); ++axis) {
    const long double last = std::min<long double>(block_bounds_[axis].most, most[axis] - 1);
    if (block_bounds_[axis].least > last) return {1, 0};
    least[axis] = static_cast<std::uint64_t>(block_bounds_[axis].least);
    most[axis] = static_cast<std::uint64_t>(last);
  }
  const auto corner = [&](const auto& axes) { return number_of(Dim3(axes[0], axes[1], axes[2]), grid); };
  return {std::max(corner(least), least[Coordinate::number]),
          std::min(corner(most), most[Coordinate::number])};
}

}  // namespace ptxemu::debug
