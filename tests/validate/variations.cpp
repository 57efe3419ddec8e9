#include "validate/variations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/pattern.hpp"
#include "isa/words.hpp"

namespace ptxemu::validate {
namespace {

// clang-format off
constexpr std::string_view other_operands[] = {
    "%p1", "!%p1", "%b8_1", "%b16_1", "%b32_1", "%b64_1", "%f32_1", "%f64_1", "%u16_1", "%u32_1", "%s32_1", "%u64_1",
    "%f16_1", "-%b32_1", "%b32_1.b1", "%b32_1.h10", "%b32_1.b3210", "{%b32_1}", "{%b32_1, %b32_2}", "_",
    "0", "1", "3", "16", "32", "-1", "300", "1.5", "0f3F800000", "%tid.x", "%clock64",
    "in_shared", "[in_shared]", "[in_global+4]", "[in_local]", "[in_const]", "[%b64_1]", "[%b64_1+8]", "[%f32_1]",
};
// clang-format on

// ptxas passes over these on any instruction, and we refuse them where they mean nothing.
constexpr std::string_view unchecked_modifiers =
    "pred|texref|samplerref|surfref|finite|infinite|number|notanumber|normal|subnormal|b8x16|b6x16_p32|b4x16_"
    "p64|"
    "global_address|rank|box_dim|global_dim|global_stride|element_stride|elemtype|interleave_layout|swizzle_"
    "mode|"
    "swizzle_atomicity|fill_mode|acc::f32|acc::f16";

}  // namespace

const std::string_view Variations::declarations =
    ".reg .u16 %u16_1; .reg .u32 %u32_1; .reg .s32 %s32_1; .reg .u64 %u64_1; .reg .f16 %f16_1; "
    ".shared .align 16 .b8 in_shared[64]; .global .align 16 .b8 in_global[64]; "
    ".local .align 16 .b8 in_local[64]; .const .align 16 .b8 in_const[64];";

Variations::Variations(std::uint32_t seed) : random_(seed), examples_(isa::examples()) {
  // A call depends on its callee, that query on another texturing mode, and ISA 9.1 on a later ptxas.
  std::erase_if(examples_, [](const isa::Example& each) {
    return each.name == "call" || each.instruction.starts_with("txq.force_unnormalized_coords") ||
           each.first_isa > Version{9, 0};
  });
}

std::string Variations::next(Change change) {
  const isa::Choose choose = [this](std::size_t count) { return below(count); };
  const isa::Example& example = any_of(examples_);
  const std::string valid = isa::spell(example.name, *example.form, choose);
  const std::string spelling = change == Change::modifiers ? change_modifiers(example.name, valid) : valid;

  // The operands follow the new modifiers where they can, so that they are not what is refused.
  const isa::Operation changed(spelling), unchanged(valid);
  const auto signatures = isa::read_signatures(
      example.form->operands, changed.types.size() == unchanged.types.size() ? changed : unchanged);
  std::vector<std::string> operands = isa::write_operands(any_of(signatures), choose);
  if (change == Change::operands) change_operands(operands);
  return fmt::format("{}{};", spelling, fmt::join(operands, ""));
}

std::string Variations::change_modifiers(std::string_view name, const std::string& spelling) {
  std::vector<std::string_view> words;
  for (const std::string_view word : isa::Words(std::string_view(spelling).substr(name.size()), '.'))
    words.push_back(word);

  // A new word is mostly one that another form of the same opcode takes.
  const std::string_view opcode = name.substr(0, name.find('.'));
  const bool related = below(4) != 0;
  std::vector<std::string_view> slots;
  for (int tries = 0; slots.empty(); ++tries) {
    const isa::Example& other = any_of(examples_);
    if (related && tries < 2000 && other.name.substr(0, other.name.find('.')) != opcode) continue;
    for (const std::string_view slot : isa::Words(other.form->modifiers, ' ')) slots.push_back(slot);
  }
  const std::vector<std::string_view> choices = isa::Slot(any_of(slots)).words();
  const std::string_view word = any_of(choices);
  if (isa::Slot(unchecked_modifiers).takes(word)) return spelling;

  const std::size_t kind = words.empty() ? 0 : below(5);
  if (kind <= 1) {
    words.insert(words.begin() + static_cast<std::ptrdiff_t>(below(words.size() + 1)), word);
  } else if (kind == 2) {
    words[below(words.size())] = word;
  } else if (kind == 3) {
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(below(words.size())));
  } else {
    std::swap(words[below(words.size())], words.back());
  }
  return words.empty() ? std::string(name) : fmt::format("{}.{}", name, fmt::join(words, "."));
}

void Variations::change_operands(std::vector<std::string>& operands) {
  const std::size_t kind = operands.empty() ? 0 : below(12);
  if (kind == 0) {
    operands.push_back(fmt::format("{} {}", operands.empty() ? "" : ",", any_of(other_operands)));
  } else if (kind == 1) {
    operands.pop_back();
  } else {
    std::string& operand = operands[below(operands.size())];
    operand =
        fmt::format("{}{}", operand.substr(0, operand.find_first_not_of(" ,|")), any_of(other_operands));
  }
}

}  // namespace ptxemu::validate
