// Memory as one thread sees it, and values as text.
#pragma once

#include <string>
#include <vector>

#include "debug/values/type.hpp"
#include "ptxemu/debug.hpp"

namespace ptxemu::debug {

// Members throw UsageError.
struct View {
  std::uint64_t bits(const Value& value) const;  // Of a scalar.
  // With its sign. An array stands for its address.
  std::uint64_t integer(const Value& value) const;
  std::uint64_t address(const Value& value) const;  // The same, with no sign.
  long double number(const Value& value) const;
  static bool is_signed(const Type& type);  // Untyped bits read best with a sign, as indices have.

  // The elements from `first` on, at most `most` of them, or the members.
  static std::vector<NamedValue> parts(const Value& whole, std::uint64_t first, std::uint64_t most);
  static Value part(const Value& whole, std::uint64_t offset, const Type& type);

  // `format` is one of gdb's letters, or 0.
  std::string text(const Value& value, char format = 0) const;
  // The same, and what goes wrong becomes the text.
  std::string text_or_error(const Value& value) const;
  // "0x10000010 <data+16>"
  std::string address_text(std::uint64_t address) const;

  const Debugger& debugger;
  ThreadId thread;
};

inline constexpr std::string_view format_letters = "xduotfca";

}  // namespace ptxemu::debug
