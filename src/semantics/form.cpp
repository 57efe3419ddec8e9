#include "semantics/form.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "semantics/common/all.hpp"
#include "semantics/one_lane.hpp"
#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics {
namespace {

// The type of each source or result, but for the carry flag.
std::vector<isa::Type> lane_types(const Usage& usage, validate::Operand::Use use) {
  std::vector<isa::Type> types;
  for (const validate::Operand& operand : usage.instruction.operands) {
    if (operand.use != use) continue;
    for (const validate::Value& value : operand.values) {
      if (value.type == isa::Type::b128) {
        types.insert(types.end(), 2, isa::Type::b64);
      } else {
        types.push_back(value.type);
      }
    }
  }
  return types;
}

// Fills each result above its type's width, as form.hpp promises.
LaneFunction extending(LaneFunction function, const Usage& usage) {
  std::vector<std::pair<unsigned, bool>> widths_and_signs;
  for (const isa::Type type : lane_types(usage, validate::Operand::Use::written)) {
    widths_and_signs.emplace_back(type == isa::Type::none ? 64 : isa::bits(type), is_signed(type));
  }
  return [function = std::move(function), widths_and_signs](Sources sources, Results results) {
    function(sources, results);
    for (auto result = results.begin(); const auto& [width, sign] : widths_and_signs) {
      *result = extend(*result, width, sign);
      ++result;
    }
  };
}

// The same instruction on f32. Its f64 operands keep their format, so that loads, stores and literals need
// not know.
LaneFunction demoted_function(const Usage& usage) {
  isa::Operation operation = usage.operation();
  std::ranges::replace(operation.types, isa::Type::f64, isa::Type::f32);
  validate::Instruction instruction = usage.instruction;
  instruction.operation = &operation;
  for (validate::Operand& operand : instruction.operands) {
    for (validate::Value& value : operand.values) {
      if (value.type == isa::Type::f64) value.type = isa::Type::f32;
    }
  }
  const LaneFunction single = lane_function({instruction, usage.dialect});
  if (!single) return {};

  const auto read = lane_types(usage, validate::Operand::Use::read);
  const bool widens = lane_types(usage, validate::Operand::Use::written).front() == isa::Type::f64;
  return [=](Sources sources, Results results) {
    std::array<u64, 3> narrowed{};
    for (std::size_t i = 0; i < read.size(); ++i) {
      narrowed.at(i) =
          read[i] == isa::Type::f64 ? to_bits(static_cast<f32>(from_bits<f64>(sources[i]))) : sources[i];
    }
    single(std::span(narrowed).first(read.size()), results);
    if (widens) results[0] = to_bits(f64{from_bits<f32>(results[0])});
  };
}

}  // namespace

LaneFunction lane_function(const Usage& usage) {
  if (is_demoted(usage)) return demoted_function(usage);
  if (LaneFunction common = common_form<OneLane>(usage)) return extending(std::move(common), usage);
  for (const auto family : {rare::logic_function, rare::move_function, rare::compare_function,
                            rare::floating_function, rare::convert_function, rare::video_function}) {
    if (LaneFunction function = family(usage)) return extending(std::move(function), usage);
  }
  return {};
}

}  // namespace ptxemu::semantics
