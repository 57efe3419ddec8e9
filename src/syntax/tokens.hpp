// PTX text as tokens, cut where ptxas cuts them, so that an error is "near" the same one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "syntax/lines.hpp"
#include "syntax/tree.hpp"

namespace ptxemu::syntax {

// `.version 7.0` is one token, and so is a line that starts with `@@DWARF`.
inline constexpr std::string_view version_prefix = ".version";
inline constexpr std::string_view dwarf_prefix = "@@DWARF";

struct Token {
  std::string_view text;           // As written, with its dot or its quotes; empty at the end of the text.
  std::optional<Expr::Kind> leaf;  // None for punctuation, reserved names and stray bytes.
  std::uint64_t bits = 0;          // Of a number; the bank of `.const[2]`.

  const char* end() const { return text.data() + text.size(); }
};

class Tokens {
 public:
  // It tells `lines` of each #line that it passes.
  Tokens(std::string_view text, Lines& lines) : end_(text.data() + text.size()), lines_(lines) {}

  // The first token at or after `place`, valid until the next call. The grammar asks about one place many
  // times in a row. Throws SyntaxError for a comment that does not end and for a number out of range.
  const Token& at(const char* place) {
    if (place != place_) scan(place);
    return token_;
  }

  // Where the furthest token that was asked for starts. If parsing fails, that token is the first that no
  // PTX could have there.
  const char* furthest() const { return furthest_; }

 private:
  void scan(const char* place);
  const char* skip_blanks(const char* place);
  const char* skip_line_marker(const char* place);

  const char* end_;
  Lines& lines_;
  const char* place_ = nullptr;
  const char* furthest_ = nullptr;
  Token token_;
};

}  // namespace ptxemu::syntax
