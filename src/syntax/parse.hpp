// PTX text to syntax trees, one module-scope statement at a time, so that memory follows the largest
// function and not the module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "syntax/debug_strings.hpp"
#include "syntax/lines.hpp"
#include "syntax/tree.hpp"

namespace ptxemu::syntax {

// No tree is deeper than this, so code that walks one may recurse. But a chain such as `1 + 2 - 3` is one
// level however long it is: the left operands of binary operators must be followed in a loop.
inline constexpr unsigned max_expression_depth = 256;
// Of blocks inside a body.
inline constexpr unsigned max_block_depth = 4096;

// Text that is not PTX. what() is in the words of ptxas: "Parsing error near ';': syntax error".
class SyntaxError : public std::runtime_error {
 public:
  SyntaxError(const std::string& message, std::string_view token, std::string cause);

  // Points into the text; empty at its end. Lines::locate gives its line and column.
  std::string_view token() const { return token_; }
  // One plain sentence, such as "A ';' should come before this."
  const std::string& cause() const { return cause_; }

 private:
  std::string_view token_;
  std::string cause_;
};

// Text that may be PTX, and is past one of the limits above.
class PastLimit : public SyntaxError {
 public:
  using SyntaxError::SyntaxError;
};

// The error for a token that the grammar lets through and ptxas's does not, such as an unknown type.
SyntaxError syntax_error_near(std::string_view token, std::string cause);

// The text as a driver sees it: up to the first NUL.
std::string_view up_to_nul(std::string_view text);

// The first byte above 127, if any. The grammar takes them in comments and strings, as older drivers do.
std::optional<std::string_view> find_non_ascii(std::string_view text);

// It does not ask for any order of statements: that `.version` comes first is the validator's rule.
class Parser {
 public:
  // The text must outlive the parser, and hold no NUL. It passes over `omitted`, which are some of
  // what find_insides gives.
  explicit Parser(std::string_view text, std::uint32_t first_line = 1,
                  std::span<const std::string_view> omitted = {});
  ~Parser();
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  // The next statement at module scope, or null at the end. It and its spans and pointers are valid until
  // the next call; views into the text stay valid. Throws SyntaxError, after which the parser is spent.
  const Statement* next();

  // Knows the #line directives that have been read so far.
  const Lines& lines() const;

  // Of the sections that have been read. Compilers put them last.
  DebugStrings& debug_strings();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptxemu::syntax
