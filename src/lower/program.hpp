// A kernel and the functions that it calls, as one flat program for a register machine.
//
// Every operand is a slot. Constants, parameters and special registers are slots too, which no step writes.
// A guard has become a branch around its instruction, and a call a jump that leaves its return address in a
// slot. Steps are ordered so that running the lowest one first makes divergent threads meet again: a join
// comes after its branches, a loop's exits after its body, and a caller after its callees.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "isa/type.hpp"
#include "lower/variables.hpp"
#include "validate/module.hpp"

namespace ptxemu::lower {

// What a slot holds for each thread. A value of 8 or 16 bits is narrow, with anything in the bits above it.
// A b128 is two wide slots, the low one first.
enum class Bank : std::uint8_t { predicate, narrow, wide };
inline constexpr std::size_t bank_count = 3;

using Slot = std::uint32_t;

struct Access {
  isa::Space space = isa::Space::generic;
  std::uint8_t element_bytes = 0;
  std::uint8_t elements = 1;
  bool sign_extends = false;            // A load of 8 or 16 bits fills 32.
  bool strong = false;                  // Volatile, or relaxed or stronger.
  std::optional<std::uint8_t> preload;  // A number below 32 that ties a preload to its loads.
  std::uint64_t offset = 0;             // Added to the address, modulo its width.

  // Marks of idioms.
  bool may_overhang =
      false;  // It takes a whole word to reach a part, and the word may pass the object's end.
  bool is_checked_swap = false;  // A compare-and-swap whose result is read.
  bool only_steers_swaps =
      false;                   // A plain load that only decides on, or seeds, such swaps of the same word.
  bool is_shuffled = false;    // A load whose value goes on to other lanes.
  std::uint8_t butterfly = 0;  // Lanes that differ only in these bits store the result of one reduction.

  unsigned bytes() const { return element_bytes * elements; }
};

// What the driver supplies to kernels as functions.
enum class Service : std::uint8_t { vprintf, malloc, free, assert_fail, runtime };

struct Step {
  enum class Kind : std::uint8_t {
    nothing,
    move,  // Within one bank.
    // `form` says what it does. Its operands are laid flat in written order, those that it reads in `sources`
    // and those that it writes in `results`, and the carry flag comes last. An address has its offset added.
    instruction,
    load,  // results <- [sources[0]]
    // May do the work of later loads of its block, which read neighbouring elements, and then they do
    // nothing. It never fails.
    preload,
    store,    // [sources[0]] <- the other sources
    atomic,   // As a store of b and then c. It has no results if nothing reads them.
    clock,    // results[0] <- the time, in 64 bits
    service,  // Sources and results are the arguments and the result.

    jump,           // Forward, to targets[0].
    loop,           // Backward, to targets[0].
    branch,         // Forward, to targets[0] if sources[0] differs from `negated`.
    branch_table,   // Forward, to targets[sources[0]].
    call,           // To targets[0], leaving the next step's index in results[0].
    call_indirect,  // The same, to the one of `targets` whose function has the address in sources[0].
    ret,            // To the step whose index is in sources[0].
    exit,

    // A recursive function keeps its caller's values: `save` puts its sources on the thread's own stack, and
    // `restore` takes them off into its results.
    save,
    restore,
    // Takes sources[1] bytes, aligned to access.offset, from the stack whose top is sources[0].
    // results[0] is the new top, and results[1] their address.
    reserve,
  };

  const isa::Effects& effects() const {
    static constexpr isa::Effects of_plumbing;
    return form != nullptr ? form->operation->effects : of_plumbing;
  }
  bool is(isa::Family family) const { return form != nullptr && form->operation->is(family); }
  // Threads can be parked at it, and after it.
  bool may_wait() const { return effects().waits; }
  bool is_access() const { return kind == Kind::load || kind == Kind::store || kind == Kind::atomic; }

  Kind kind = Kind::nothing;
  bool negated = false;
  bool is_last_read = false;  // Of a move: the threads that run it need its source no more.
  Service service = Service::vprintf;

  Access access;
  boost::container::small_vector<Slot, 4> sources;
  boost::container::small_vector<Slot, 2> results;
  boost::container::small_vector<std::uint32_t, 1> targets;

  // The instruction that it stands for, or is a part of. Null for the plumbing of calls and loops.
  const validate::Instruction* origin = nullptr;
  const validate::Instruction* form = nullptr;  // The origin, or one that lowering made up.
  std::uint32_t routine = 0;                    // Into Program::routines.
  std::uint32_t weight = 0;                     // How many PTX instructions reaching it counts for.
  std::int32_t live = -1;                       // Into Program::live, where threads can be parked.
};

inline bool is_call(const Step& step) {
  return step.kind == Step::Kind::call || step.kind == Step::Kind::call_indirect;
}

// Where the values of `form->operands[operand]` begin, in the sources if it is read, else in the results.
std::size_t first_value(const Step& step, std::size_t operand);

// A slot whose value is there from the start.
struct Input {
  enum class Kind : std::uint8_t { constant, special, parameter, rank };

  Kind kind = Kind::constant;
  Slot slot = 0;
  std::uint64_t bits = 0;  // The constant, an index into Module::specials, or an offset in the parameters.
  isa::Type type = isa::Type::none;               // Of a parameter.
  const validate::Instruction* origin = nullptr;  // One that reads a special register.
};

// A function of the program.
struct Routine {
  std::uint32_t function = 0;  // Into Module::functions.
  std::uint32_t entry = 0;     // Its first step.
  Slot link = 0;               // Holds its return address, unless it is the kernel.
  bool recursive = false;
  bool has_frame = false;  // Of .local variables or on the stack, which ends when it returns.
};

// Valid PTX that cannot be run.
struct Unsupported {
  const validate::Instruction* instruction = nullptr;
  std::string what;  // "the instruction tcgen05.mma"
};

struct Program {
  const validate::Module* module = nullptr;
  std::vector<Step> steps;
  std::vector<Routine> routines;  // Callees first; the kernel is the last.
  std::vector<Bank> banks;        // Of each slot.
  std::vector<Input> inputs;
  // Sets of slots, a bit each: those whose values a thread that is parked at a step still needs.
  std::vector<std::vector<std::uint64_t>> live;
  Storage storage;
  std::vector<Unsupported> unsupported;

  std::deque<isa::Operation> made_operations;  // What the made-up forms consist of.
  std::deque<validate::Instruction> made_forms;

  const validate::Function& kernel() const { return module->functions[routines.back().function]; }
};

struct Options {
  // Off, every PTX instruction that can be reached keeps a step of its own.
  bool optimise = true;

  bool preloads = false;
};

// The program points into the module.
Program lower(const validate::Module& module, std::uint32_t kernel, const Placement& placement,
              const Options& options = {});

}  // namespace ptxemu::lower
