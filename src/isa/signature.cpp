#include "isa/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "isa/lengths.hpp"
#include "isa/pattern.hpp"
#include "isa/words.hpp"

namespace ptxemu::isa {
namespace {

Type twice_as_wide(Type type) {
  if (type == Type::u16 || type == Type::u32) return type == Type::u16 ? Type::u32 : Type::u64;
  return type == Type::s16 ? Type::s32 : Type::s64;
}

Type packing_register(Type element) {
  if (element == Type::f16) return Type::f16x2;
  if (element == Type::bf16) return Type::bf16x2;
  return bits(element) < 32 ? Type::b32 : element;
}

// Reads "=T1*vec".
void read_value(std::string_view word, const Operation& operation, OperandRule& rule) {
  const auto skip = [&](char sign) { return word.starts_with(sign) && (word.remove_prefix(1), true); };
  rule.joined = skip('|');
  rule.read = !skip('=');
  rule.written = skip('+') || !rule.read;
  rule.literal_only = skip('#');
  rule.register_only = skip('%');

  const std::string_view type = word.substr(0, word.find('*'));
  const char letter = type.front();
  const bool named = letter != 'T' && letter != 'R' && letter != 'W';
  const Type element = named ? find_type(type).value() : operation.type(leading_number(type.substr(1)));
  rule.type = letter == 'R' ? packing_register(element) : letter == 'W' ? twice_as_wide(element) : element;
  if (type.size() < word.size()) {
    rule.length = vector_length(word.substr(type.size() + 1), element, operation);
    rule.vector_of_one = true;
    rule.braced = letter == 'R' || word.ends_with("*num");
  }
}

// Reads what stands between the brackets of "[0]".
void read_place(std::string_view word, const Operation& operation, OperandRule& rule) {
  using Kind = OperandRule::Kind;
  constexpr std::array<std::pair<std::string_view, Kind>, 5> kinds{{{"tmem", Kind::tensor_memory},
                                                                    {"map", Kind::tensor_map},
                                                                    {"texture", Kind::texture},
                                                                    {"sampler", Kind::sampler},
                                                                    {"surface", Kind::surface}}};
  const auto* known = std::ranges::find(kinds, word, &std::pair<std::string_view, Kind>::first);
  if (known != kinds.end()) {
    rule.kind = known->second;
    rule.layered = operation.has("a1d") || operation.has("a2d") || operation.has("acube");
  } else {
    rule.kind = Kind::address;
    rule.space = word == "shared" ? Space::shared : operation.space(leading_number(word));
    rule.shared_only = word == "mbarrier";
  }
}

bool read_trait(std::string_view word, OperandRule& rule) {
  using Trait = std::pair<std::string_view, bool OperandRule::*>;
  constexpr std::array<Trait, 6> traits{{{"only", &OperandRule::only},
                                         {"wide", &OperandRule::wide},
                                         {"sink", &OperandRule::sink},
                                         {"special", &OperandRule::special},
                                         {"symbol", &OperandRule::symbol},
                                         {"minus", &OperandRule::minus}}};
  if (const auto* trait = std::ranges::find(traits, word, &Trait::first); trait != traits.end()) {
    rule.*trait->second = true;
  } else if (word == "label" || word == "labels") {
    rule.kind = word == "label" ? OperandRule::Kind::label : OperandRule::Kind::labels;
  } else if (word == "part") {
    rule.selector = OperandRule::Selector::part;
  } else if (word == "mask" || word == "swizzle") {
    rule.selector = word == "mask" ? OperandRule::Selector::mask : OperandRule::Selector::swizzle;
  } else if (word.starts_with("in:")) {
    rule.values = word.substr(3);
  } else {
    return false;
  }
  return true;
}

struct WrittenOperand {
  OperandRule rule;
  bool optional = false;
  std::string_view gate;
};

// Nothing if the operand belongs to a modifier that is absent.
std::optional<WrittenOperand> read_operand(std::string_view text, const Operation& operation) {
  WrittenOperand operand;
  if (const auto since = text.find("since "); since != std::string_view::npos) {
    operand.gate = text.substr(since + 6);
    text = text.substr(0, since);
  }
  for (std::string_view word : Words(text, ' ')) {
    if (word.ends_with('?')) {
      operand.optional = true;
      word.remove_suffix(1);
    }
    if (word.starts_with("if:")) {
      const Slot slot(word.substr(3));
      if (std::ranges::none_of(operation.modifiers, [&](const auto& each) { return slot.takes(each); }))
        return {};
    } else if (word.starts_with('[')) {
      read_place(word.substr(1, word.size() - 2), operation, operand.rule);
    } else if (!read_trait(word, operand.rule)) {
      read_value(word, operation, operand.rule);
    }
  }
  if (operand.rule.symbol) operand.rule.space = operation.space();
  return operand;
}

}  // namespace

bool OperandRule::allows(std::int64_t value) const {
  for (const std::string_view range : Words(values, '|')) {
    const auto dots = range.find("..");
    const auto slash = range.find('/');
    const int first = leading_number(range);
    const int last = dots == std::string_view::npos ? first : leading_number(range.substr(dots + 2));
    const int step = slash == std::string_view::npos ? 1 : leading_number(range.substr(slash + 1));
    if (value >= first && value <= last && value % step == 0) return true;
  }
  return values.empty();
}

std::vector<Signature> read_signatures(std::string_view operands, const Operation& operation) {
  std::vector<Signature> signatures(1);
  for (const std::string_view text : Words(operands, ',')) {
    const auto operand = read_operand(text, operation);
    if (!operand) continue;
    const std::size_t without = operand->optional ? signatures.size() : 0;
    for (std::size_t index = 0; index < without; ++index) signatures.push_back(Signature(signatures[index]));
    for (Signature& signature : std::span(signatures).subspan(without)) {
      signature.operands.push_back(operand->rule);
      if (operand->gate.empty()) continue;
      signature.requirements.push_back(
          {Gate(operand->gate),
           fmt::format("{} with operand {}", operation.spelling, signature.operands.size())});
    }
  }
  return signatures;
}

}  // namespace ptxemu::isa
