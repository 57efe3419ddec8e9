// The grammar of PTX, and what it works on.
#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/builder.hpp"
#include "syntax/expr_stack.hpp"
#include "syntax/lines.hpp"
#include "syntax/tokens.hpp"

namespace ptxemu::syntax {

// One thing that the grammar would have taken.
struct Expectation {
  std::string_view text;
  bool literal = false;  // A token as it is written, and not a description such as "a name".

  bool operator==(const Expectation&) const = default;
};

struct Parse {
  Parse(std::string_view text, std::uint32_t first_line) : lines(text, first_line), tokens(text, lines) {}

  Lines lines;
  Tokens tokens;
  Arena arena;
  ExprStack stack{arena};
  Builder builder{arena, lines};
  unsigned nesting = 0;                       // Of the grammar's recursion.
  std::deque<std::string> spellings;          // Of instructions that have blanks before a modifier.
  std::span<const std::string_view> omitted;  // See Parser.

  // To explain an error, its statement is parsed again with these set: where the token at fault starts, and
  // all that was tried there.
  const char* fault = nullptr;
  std::vector<Expectation> expected;
};

// Gives the builder the module-scope statement at `place`, and returns where it ends; null if there is none.
const char* parse_statement(Parse& parse, const char* place);

}  // namespace ptxemu::syntax
