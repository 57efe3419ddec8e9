// The syntax tree of PTX. It knows `@p opcode.modifiers operands;`, and no opcode, type or name.
// Every string_view points into the text unless it says otherwise, so it is also a position (see Lines).
// A word that the text writes with a leading dot is kept without it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

namespace ptxemu::syntax {

// An operand, a constant expression or an initialiser. One tree serves them all, so `%p|%q` is a bit_or,
// `!%p` a logical_not and `%r1 + 4` an add: what makes sense where is the validator's to say. A constant
// expression holds no name, and all that follows the plus after a name is one:
// `a + 4 << 1` is `a + (4 << 1)`.
struct Expr {
  enum class Kind : std::uint8_t {
    // Leaves.
    name,              // `text`; also `_`
    integer,           // `bits`; an .s64 unless it is too large for one. Also WARP_SZ
    unsigned_integer,  // `bits`; written with U
    huge_integer,      // Has more than 64 bits, of which ptxas keeps the lowest: `bits`
    f32,               // `0f3F800000`: `bits` as written
    f64,               // `0d...`, `1.0`, `1e3`: `bits` of the double
    string,            // `text`, without the quotes
    word,              // `.managed`: `text`
    // Only directly inside the braces of an initialiser: a run of integers from 0 to 255, each an element.
    // `text` holds their values, one char each, and does not point into the PTX.
    bytes,

    // With children.
    braces,       // `{a, b}`
    brackets,     // `[a + 4]`, `[tex, sampler, {x, y}]`
    parentheses,  // `()`, `(a + 1)`, `(a, b)`
    member,       // `%tid.x`, `%r1.b0`, `[a].unified`: one child; `text` is the word after the dot
    index,        // `a[i + 1]`: the name, the index
    apply,  // `generic(a)`, `0xff00(a)`, `.unified(1, 2)`: the name, integer or word, then the arguments
    field,  // `filter_mode = nearest` in the initialiser of a sampler: one child; `text` is the key
    conditional,  // `a ? b : c`
    // One child.
    plus,
    negate,
    logical_not,
    complement,
    to_s64,
    to_u64,
    // Two children.
    multiply,
    divide,
    remainder,
    add,
    subtract,
    shift_left,
    shift_right,
    less,
    greater,
    less_equal,
    greater_equal,
    equal,
    not_equal,
    bit_and,
    bit_xor,
    bit_or,
    logical_and,
    logical_or,
  };

  Kind kind = Kind::name;
  std::uint32_t size = 0;       // Of children().
  const Expr* first = nullptr;  // Of children().
  std::string_view text;        // All of it as written, except where the kind says otherwise.
  std::uint64_t bits = 0;

  std::span<const Expr> children() const { return {first, size}; }
};

constexpr bool is_binary(Expr::Kind kind) { return kind >= Expr::Kind::multiply; }

struct Instruction {
  std::string_view guard;  // The name after `@` or `@!`; empty if there is none.
  bool guard_negated = false;
  // The opcode and its modifiers: "ld.global.L1::evict_last.f32", "ld.const[0].u32". If the text has blanks
  // or comments between them, this is a copy without those, which lives as long as the Parser.
  std::string_view spelling;
  std::span<const Expr> operands;
};

// One name of a declaration: `a`, `%r<10>`, `table[][4] = {...}`.
struct Declarator {
  std::string_view name;
  const Expr* count = nullptr;       // `<10>`: an integer.
  bool unsized = false;              // It starts with `[]`, which is not among the dimensions.
  std::span<const Expr> dimensions;  // Integers.
  const Expr* initializer = nullptr;
};

// Of variables, or of one parameter.
struct Declaration {
  std::string_view linkage;          // "extern", "visible", "weak", "common", or empty.
  std::string_view space;            // "reg", "const", "global", "local", "param", "shared" or "tex".
  const Expr* bank = nullptr;        // `.const[2]`: an integer.
  std::span<const Expr> alignments;  // An integer for each `.align`.
  std::span<const Expr> attributes;  // Inside `.attribute(...)`: a word, or an apply of one.
  std::string_view vector;           // "v2", "v4", or empty.
  std::string_view type;             // Any word: "u32", "texref", "nonsense".
  bool pointer = false;              // `.ptr`, after which these two may follow; the second also without it:
  std::string_view pointer_space;
  const Expr* pointer_alignment = nullptr;
  std::span<const Declarator> declarators;
};

// All directives that are a word and a list.
//
//   version                    one name, such as "7.0"
//   target                     names
//   address_size               one integer
//   file                       an integer and a string, and perhaps two more integers
//   alias                      two names
//   pragma                     strings
//   section                    a word; then, of its contents, only the first of each form: a word for
//                              each type, a name for a label, a negate, an add (`label + 4`) and a subtract
//   branchtargets, calltargets names; `L<4>` is an index. `label` is set.
//   @@DWARF                    none
//   on a function              integers (maxntid, maxnreg, ...) or none (noreturn, explicitcluster, ...)
struct Directive {
  std::string_view name;
  std::span<const Expr> arguments;
  std::string_view label;
};

// `.loc 1 20 3, function_name $L__info0 + 4, inlined_at 1 40 5`
struct Loc {
  struct Place {
    std::uint32_t file = 0;
    std::uint32_t line = 0;
    std::uint32_t column = 0;
  };

  Place place;
  std::string_view function_label;  // Empty unless it is inlined. See DebugStrings.
  std::uint32_t function_offset = 0;
  Place inlined_at;
};

struct Label {
  std::string_view name;
};

// The braces of a block inside a body. They always pair up.
struct BlockBegin {};
struct BlockEnd {};

struct Statement;

// A kernel, a function, or `name: .callprototype (...) _ (...);`.
struct Function {
  enum class Kind : std::uint8_t { entry, func, prototype };

  Kind kind = Kind::func;
  std::string_view linkage;
  std::string_view name;  // For a prototype, its label.
  std::span<const Expr> attributes;
  bool has_parameter_list = false;  // `.entry k` has none, `.entry k()` an empty one.
  std::span<const Declaration> results;
  std::span<const Declaration> parameters;
  std::span<const Directive> directives;  // Between the parameters and the body.
  bool defined = false;
  std::span<const Statement> body;  // Without its outermost braces.
};

// At module scope: a Declaration, a Directive, or a Function that is no prototype.
// In a body: anything, but of Functions only prototypes and those without a body.
struct Statement {
  std::variant<Instruction, Loc, Label, BlockBegin, BlockEnd, Directive, const Declaration*, const Function*>
      what;
  std::string_view text;   // From its first token to its last, which may be a semicolon or a brace.
  std::uint32_t line = 0;  // Of its first token, from 1, whatever #line says.
};

}  // namespace ptxemu::syntax
