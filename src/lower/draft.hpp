// A program on its way: blocks of steps whose slots are still unlimited registers, and the passes over it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "lower/call_graph.hpp"
#include "lower/inspectable.hpp"
#include "lower/program.hpp"

namespace ptxemu::lower {

struct Register {
  enum class Role : std::uint8_t {
    local,     // Of one function.
    input,     // Never written.
    transfer,  // Carries an argument, a result or a return address across a call.
    lasting,   // Of the thread, in whatever function it is.
  };

  Bank bank = Bank::narrow;
  Role role = Role::local;
};

// The targets of a branch are blocks of its function, and those of a call are functions of the module.
struct Block {
  std::vector<Step> steps;
  std::optional<std::uint32_t> next;  // Where it falls through to.
};

// Calls `visit` with a reference to the index of each successor.
template <class B, class Visit>
void for_each_successor(B& block, Visit visit) {
  if (!block.steps.empty() && !is_call(block.steps.back())) {
    for (auto& target : block.steps.back().targets) visit(target);
  }
  if (block.next) visit(*block.next);
}

struct Body {
  std::uint32_t function = 0;
  std::size_t family = 0;
  std::vector<Block> blocks;                  // The first is the entry, and no edge leads to it.
  std::optional<Slot> link;                   // The register with its return address.
  std::vector<std::optional<Slot>> declared;  // The register of each of Function::registers.
};

struct Draft {
  Program program;  // All but the steps, the routines, the banks and the live sets.
  std::vector<Register> registers;
  std::vector<Body> bodies;  // Callers first.
};

template <class Visit>
void for_each_step(Draft& draft, Visit visit) {
  for (Body& body : draft.bodies) {
    for (Block& block : body.blocks) std::ranges::for_each(block.steps, visit);
  }
}

// How often each register stands among the sources, or the results.
template <class Operands>
std::vector<std::uint32_t> count_operands(Draft& draft, Operands Step::* operands) {
  std::vector<std::uint32_t> counts(draft.registers.size());
  for_each_step(draft, [&](const Step& step) {
    for (const Slot reg : step.*operands) ++counts[reg];
  });
  return counts;
}

struct Constants;

// The passes, in their order.
Draft translate(const validate::Module& module, const CallGraph& calls, const Placement& placement);
// Drops blocks that cannot be reached, gives each loop one back edge, and makes `next` the following block.
void order_blocks(Body& body);
// Fills in the marks of each Access.
void mark_idioms(Draft& draft);
// Works out approximate functions of constants.
Constants fold_approximations(Draft& draft);
// Fuses products with sums. A product that is then unused keeps its step, unless it `drops_products`.
void contract(Draft& draft, const Constants& constants, bool drops_products);
// Moves the steps of a block into the one that alone leads to it.
void join_blocks(Body& body);
// Keeps values out of local memory, where they would only be loaded again.
void forward_locals(Draft& draft);
// Lets steps read the sources of moves, and drops the moves that are then unused.
void propagate_copies(Draft& draft);
// Puts a preload before each set of loads that read neighbouring elements.
void add_preloads(Body& body);
// Turns registers into slots, and the bodies into one list of steps. With `kept`, no slot is used twice
// in a function, and each holds its value until the function returns.
Program assemble(Draft draft, const CallGraph& calls, std::vector<RegisterSlots>* kept);

}  // namespace ptxemu::lower
