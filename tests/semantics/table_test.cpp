// Holds the semantics to the instruction table, so that a new row without a meaning is noticed.
#include "isa/table.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "isa/pattern.hpp"
#include "isa/resolve.hpp"
#include "isa/words.hpp"
#include "semantics/atomic.hpp"
#include "semantics/form.hpp"

namespace ptxemu::semantics {
namespace {

std::vector<std::string> spellings_of(const isa::Form& row) {
  std::vector<std::string> spellings;
  for (const std::string_view name : isa::Words(row.names, '|')) spellings.emplace_back(name);
  for (const std::string_view written : isa::Words(row.modifiers, ' ')) {
    const isa::Slot slot(written);
    std::vector<std::string> longer = slot.optional ? spellings : std::vector<std::string>{};
    for (const std::string_view word : slot.words()) {
      for (const std::string& start : spellings) longer.push_back(start + "." + std::string(word));
    }
    spellings = std::move(longer);
  }
  return spellings;
}

bool has_function(const isa::Operation& operation, const isa::Signature& signature) {
  using Use = validate::Operand::Use;
  validate::Instruction instruction{.operation = &operation};
  for (const isa::OperandRule& rule : signature.operands) {
    validate::Operand& operand = instruction.operands.emplace_back();
    operand.use = rule.written ? Use::written : Use::read;
    operand.values.resize(std::max(rule.length, 1U), {.type = rule.type});
  }
  return static_cast<bool>(lane_function({instruction, {.version = {9, 0}, .target = 100, .device = 100}}));
}

TEST(InstructionTable, EveryPerThreadFormHasAMeaning) {
  std::size_t checked = 0;
  for (const isa::Chapter& chapter :
       {isa::integer_chapter(), isa::floating_chapter(), isa::conversion_chapter(), isa::video_chapter()}) {
    for (const isa::Form& row : chapter.forms) {
      for (const std::string& spelling : spellings_of(row)) {
        const isa::Operation operation(spelling);
        for (const isa::Signature& signature : isa::resolve(operation).signatures) {
          EXPECT_TRUE(has_function(operation, signature)) << spelling;
          ++checked;
        }
      }
    }
  }
  EXPECT_GT(checked, 5000U);
}

TEST(InstructionTable, EveryAtomicOfUpTo64BitsHasAMeaning) {
  std::size_t checked = 0;
  for (const isa::Form& row : isa::memory_chapter().forms) {
    if (row.names != "atom" && row.names != "red") continue;
    for (const std::string& spelling : spellings_of(row)) {
      const isa::Operation operation(spelling);
      if (operation.type() == isa::Type::b128) continue;
      EXPECT_NE(atomic_function(operation, operation.type(), false), nullptr) << spelling;
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000U);
}

}  // namespace
}  // namespace ptxemu::semantics
