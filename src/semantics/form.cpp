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
std::vector<isa::Type> lane_types(const Form& form, validate::Operand::Use use) {
  std::vector<isa::Type> types;
  for (const validate::Operand& operand : form.instruction.operands) {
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
LaneFunction extending(auto function, const Form& form) {
  std::vector<std::pair<unsigned, bool>> widths_and_signs;
  for (const isa::Type type : lane_types(form, validate::Operand::Use::written)) {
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
LaneFunction demoted_function(const Form& form) {
  isa::Operation operation = form.operation();
  std::ranges::replace(operation.types, isa::Type::f64, isa::Type::f32);
  validate::Instruction instruction = form.instruction;
  instruction.operation = &operation;
  for (validate::Operand& operand : instruction.operands) {
    for (validate::Value& value : operand.values) {
      if (value.type == isa::Type::f64) value.type = isa::Type::f32;
    }
  }
  const LaneFunction single = lane_function({instruction, form.dialect});
  if (!single) return {};

  const auto read = lane_types(form, validate::Operand::Use::read);
  const bool widens = lane_types(form, validate::Operand::Use::written).front() == isa::Type::f64;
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

LaneFunction lane_function(const Form& form) {
  if (is_demoted(form)) return demoted_function(form);
  if (const OneLane::Result common = common_form<OneLane>(form)) return extending(common, form);
  for (const auto family :
       {rare::integer_function, rare::logic_function, rare::move_function, rare::compare_function,
        rare::floating_function, rare::convert_function, rare::video_function}) {
    if (LaneFunction function = family(form)) return extending(std::move(function), form);
  }
  return {};
}

}  // namespace ptxemu::semantics
