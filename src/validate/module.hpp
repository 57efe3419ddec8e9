// A module that has passed every check: names are resolved, constants folded and scopes gone.
// Later stages trust it, and check nothing again.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/operation.hpp"
#include "isa/type.hpp"
#include "ptxemu/finding.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu::validate {

// One scalar of an operand.
struct Value {
  enum class Kind : std::uint8_t {
    sink,       // `_`
    reg,        // Function::registers[index], plus `bits` (`%r1 + 4`, `[%r1 + 4]`)
    immediate,  // `bits`, already converted to `type`
    special,    // Module::specials[index]
    variable,   // The address of Module::variables[index] in its own state space, plus `bits`
    function,   // Module::functions[index]
    label,      // Function::body[index]; one past the end is allowed
    targets,    // Function::targets[index]
    prototype,  // Function::prototypes[index]
  };

  Kind kind = Kind::sink;
  // What the instruction reads or writes it as. The register may be wider, for ld, st and cvt.
  // The base of an address has its register's type, or else the module's address type.
  isa::Type type = isa::Type::none;
  bool negated = false;  // `!%p`, or the `-%r` of a video instruction
  std::uint32_t index = 0;
  std::uint64_t bits = 0;
};

struct Operand {
  enum class Kind : std::uint8_t {
    scalar,
    vector,   // `{a, b}`, or a whole vector register
    address,  // `[base + offset]`: one value. `[handle, sampler, {x, y}]`: all of them in a row.
    list,     // `(a, b)` of a call
  };
  enum class Use : std::uint8_t { read, written, both };

  // Of a video instruction, without the dot: "b0", "h10", "b3210".
  std::string_view selector() const { return selector_letters.data(); }
  void select(std::string_view name) { name.copy(selector_letters.data(), selector_letters.size() - 1); }

  Kind kind = Kind::scalar;
  Use use = Use::read;
  std::array<char, 6> selector_letters{};
  boost::container::small_vector<Value, 1> values;
};

// A large module's memory is mostly these, and most instructions have up to three.
using OperandList = boost::container::small_vector<Operand, 3>;

struct Instruction {
  const isa::Operation* operation = nullptr;  // One of Module::operations.
  std::optional<Value> guard;
  // In written order; `d|p` is two operands. A call always has: the results (a list, perhaps empty),
  // the callee, the arguments (likewise), and then its prototype or targets if it is indirect.
  OperandList operands;
  std::string_view text;     // As written, from the guard to the semicolon.
  std::uint32_t line = 0;    // In the PTX text.
  std::int32_t source = -1;  // Into Module::sources.
};

// A scalar. A vector register is declared as one for each element, and `%r<100>` as those that are used.
struct Register {
  std::string name;
  isa::Type type = isa::Type::none;
  // Before ISA 3.0 a register can stand at module scope. All functions' registers that stand for it
  // have the same number here.
  std::optional<std::uint32_t> module_scope;
};

// An address inside an initialiser, to be filled in at load.
struct Relocation {
  std::uint64_t offset = 0;
  unsigned bytes = 0;
  Value target;          // A variable with its offset, or a function.
  bool generic = false;  // Else the address in the variable's own space.
  unsigned shift = 0;    // `0xff00(v)` shifts right by 8.
};

// Of any state space and scope; parameters too.
struct Variable {
  // An .extern array that has a size is static.
  bool is_dynamic_shared() const { return external && space == isa::Space::shared && bytes == 0; }

  std::string name;
  isa::Space space = isa::Space::global;
  isa::Type type = isa::Type::none;  // Of an element.
  bool array = false;
  std::uint64_t bytes = 0;  // 0 for an array of no size.
  std::uint32_t alignment = 1;
  bool external = false;  // Declared .extern, and defined nowhere.
  bool managed = false;
  std::optional<std::uint32_t> function;  // Whose parameters or body declare it.
  std::vector<std::byte> initial;         // Zeros follow, up to `bytes`.
  std::vector<Relocation> relocations;
  std::map<std::string, std::string>
      fields;  // Of an opaque type: {"filter_mode", "nearest"}, {"width", "3"}.
};

// The sizes in bytes of a function's results and parameters.
struct Prototype {
  std::vector<std::uint64_t> results;
  std::vector<std::uint64_t> parameters;

  bool operator==(const Prototype&) const = default;
};

struct Function {
  std::string name;
  bool entry = false;
  bool defined = false;        // Else only declared: vprintf, malloc, free, __assertfail, or never called.
  bool address_taken = false;  // Anywhere in the module, so that any indirect call may reach it.
  bool is_debug = false;       // Its text has `.target debug`, so ptxas does not optimise it.
  std::uint32_t line = 0;
  // Each is a register or a .param variable. A `.reg .v2` parameter is one for each element.
  std::vector<Value> results;
  std::vector<Value> parameters;
  std::vector<Register> registers;
  std::vector<Instruction> body;
  std::vector<std::vector<Value>> targets;  // .branchtargets hold labels, .calltargets functions.
  std::vector<Prototype> prototypes;

  std::optional<Dim3> required_block;    // .reqntid
  std::optional<Dim3> max_block;         // .maxntid
  std::optional<Dim3> required_cluster;  // .reqnctapercluster
  std::optional<std::uint32_t> max_cluster_rank;
  std::optional<std::uint32_t> max_registers;  // .maxnreg
  bool explicit_cluster = false;
  bool blocks_are_clusters = false;  // The grid of a launch counts clusters.
};

// What a .loc says.
struct Source {
  std::string_view file;  // One of Module::files.
  int line = 0;
  std::string function;          // Of inlined code, as mangled; else empty.
  std::int32_t inlined_at = -1;  // Into Module::sources.
};

struct Module {
  std::string name;
  std::shared_ptr<const std::string> text;  // The views above point into it.
  Version version;
  int target = 0;              // 90 for sm_90 and for sm_90a.
  unsigned address_bits = 64;  // Declared, or else going by the registers used as global addresses.

  std::deque<isa::Operation> operations;  // Each spelling once.
  std::vector<std::string> specials;      // As written: "%tid.x".
  std::vector<Variable> variables;
  std::vector<Function> functions;  // An .alias is resolved to what it names.
  std::map<int, std::string> files;
  std::vector<Source> sources;
  std::vector<Diagnostic> warnings;

  Module() = default;
  Module(Module&&) = default;  // Instructions point into it, so it cannot be copied.
  Module& operator=(Module&&) = default;
};

}  // namespace ptxemu::validate
