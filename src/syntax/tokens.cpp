#include "syntax/tokens.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <new>

#include "syntax/parse.hpp"

namespace ptxemu::syntax {
namespace {

class CharacterSet {
 public:
  constexpr explicit CharacterSet(std::string_view members) {
    for (const unsigned char c : members) has_[c] = true;
  }
  constexpr bool has(char c) const { return has_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> has_{};
};

constexpr CharacterSet blanks(" \t\r\n\f\x1a");
constexpr CharacterSet spaces_and_tabs(" \t");
constexpr CharacterSet binary_digits("01");
constexpr CharacterSet octal_digits("01234567");
constexpr CharacterSet decimal_digits("0123456789");
constexpr CharacterSet hex_digits("0123456789abcdefABCDEF");
constexpr CharacterSet letters("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
constexpr CharacterSet name_characters("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$");

constexpr std::uint64_t warp_size = 32;

// The rest of the text, in which reading past the end gives NUL.
struct Rest {
  std::string_view text;

  char operator[](std::size_t i) const { return i < text.size() ? text[i] : '\0'; }
  // The end of the run of such characters that starts at i.
  std::size_t past(const CharacterSet& set, std::size_t i) const {
    while (i < text.size() && set.has(text[i])) ++i;
    return i;
  }
  std::string_view first(std::size_t count) const { return {text.data(), count}; }
};

[[noreturn]] void throw_overflow(std::string_view number, const char* cause) {
  throw SyntaxError("Constant overflow", number, cause);
}

Token scan_name(Rest rest) {
  const std::string_view text = rest.first(rest.past(name_characters, 1));
  if (!letters.has(text[0])) return text.size() == 1 ? Token{text} : Token{text, Expr::Kind::name};
  if (text == "WARP_SZ") return {text, Expr::Kind::integer, warp_size};
  if (text == "function_name" || text == "inlined_at") return {text};
  return {text, Expr::Kind::name};
}

// The digits are rest[first] to rest[last - 1]. ptxas lets a number wrap, unless a digit follows when the
// top bit is set.
Token scan_integer(Rest rest, std::size_t first, std::size_t last, unsigned base) {
  const bool is_unsigned = rest[last] == 'U';
  Token token{rest.first(last + (is_unsigned ? 1 : 0)),
              is_unsigned ? Expr::Kind::unsigned_integer : Expr::Kind::integer};
  for (const char c : rest.text.substr(first, last - first)) {
    if (token.bits >> 63 != 0) throw_overflow(token.text, "An integer has at most 64 bits.");
    const unsigned digit = c <= '9' ? c - '0' : (c | ' ') - 'a' + 10;
    const bool product_wraps = __builtin_mul_overflow(token.bits, base, &token.bits);
    const bool sum_wraps = __builtin_add_overflow(token.bits, digit, &token.bits);
    if (product_wraps || sum_wraps) token.leaf = Expr::Kind::huge_integer;
  }
  return token;
}

Token scan_float_bits(Rest rest, std::size_t digits, Expr::Kind kind) {
  Token token{rest.first(2 + digits), kind};
  std::from_chars(token.text.data() + 2, token.end(), token.bits, 16);
  return token;
}

// The length of `1.`, `1.5e3` or `.5`; of an integer, just its digits.
std::size_t decimal_length(Rest rest) {
  std::size_t length = rest.past(decimal_digits, 0);
  if (rest[length] == '.') length = rest.past(decimal_digits, length + 1);
  if (rest[length] != 'e' && rest[length] != 'E') return length;
  const std::size_t exponent = length + (rest[length + 1] == '+' || rest[length + 1] == '-' ? 2 : 1);
  return decimal_digits.has(rest[exponent]) ? rest.past(decimal_digits, exponent) : length;
}

Token scan_decimal_float(std::string_view text) {
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || std::fpclassify(value) == FP_SUBNORMAL) {
    throw_overflow(text, "A decimal number must be zero or a normal .f64; write others as 0d and 16 digits.");
  }
  return {text, Expr::Kind::f64, std::bit_cast<std::uint64_t>(value)};
}

Token scan_number(Rest rest) {
  if (rest[0] == '0' && letters.has(rest[1])) {
    const char prefix = static_cast<char>(rest[1] | ' ');
    const std::size_t hex_end = rest.past(hex_digits, 2);
    if (prefix == 'x' && hex_end > 2) return scan_integer(rest, 2, hex_end, 16);
    if (prefix == 'f' && hex_end >= 2 + 8) return scan_float_bits(rest, 8, Expr::Kind::f32);
    if (prefix == 'd' && hex_end >= 2 + 16) return scan_float_bits(rest, 16, Expr::Kind::f64);
    if (prefix == 'b' && binary_digits.has(rest[2]))
      return scan_integer(rest, 2, rest.past(binary_digits, 2), 2);
  }
  const std::size_t digits = rest.past(decimal_digits, 0);
  if (const std::size_t length = decimal_length(rest); length > digits) {
    return scan_decimal_float(rest.first(length));
  }
  return rest[0] == '0' ? scan_integer(rest, 0, rest.past(octal_digits, 0), 8)
                        : scan_integer(rest, 0, digits, 10);
}

// The length of `.version 7.0`; 0 if no such number follows on the line.
std::size_t version_length(Rest rest) {
  const std::size_t major = rest.past(spaces_and_tabs, version_prefix.size());
  const std::size_t dot = rest.past(decimal_digits, major);
  return dot > major && rest[dot] == '.' && decimal_digits.has(rest[dot + 1])
             ? rest.past(decimal_digits, dot + 1)
             : 0;
}

// `.global`, `.L1::evict_last`, `.2d`, and the banks `.const[0]` to `.const[10]`; but `.5` is a number.
Token scan_dotted(Rest rest) {
  std::size_t length = rest.past(name_characters, 1);
  if (length == 1) return {rest.first(1)};
  if (decimal_digits.has(rest[1]) && decimal_length(rest) >= length) return scan_number(rest);
  while (rest[length] == ':' && rest[length + 1] == ':' && name_characters.has(rest[length + 2])) {
    length = rest.past(name_characters, length + 2);
  }
  if (rest.first(length) == version_prefix) {
    if (const std::size_t whole = version_length(rest)) return {rest.first(whole)};
  }
  if (rest[length] == '[' && rest.first(length) == ".const") {
    const bool last = rest.text.substr(length).starts_with("[10]");
    if (last || (decimal_digits.has(rest[length + 1]) && rest[length + 2] == ']')) {
      return {rest.first(length + (last ? 4 : 3)), Expr::Kind::word, last ? 10U : rest[length + 1] - '0'};
    }
  }
  return {rest.first(length), Expr::Kind::word};
}

// It has no escapes, and may span lines.
Token scan_string(Rest rest) {
  const std::size_t close = rest.text.find('"', 1);
  return close == std::string_view::npos ? Token{rest.first(1)}
                                         : Token{rest.first(close + 1), Expr::Kind::string};
}

Token scan_token(Rest rest) {
  if (rest.text.empty()) return {rest.text};
  const char c = rest[0];
  switch (c) {
    case '%':
      return scan_name(rest);
    case '.':
      return scan_dotted(rest);
    case '"':
      return scan_string(rest);
    case '@':
      if (rest.text.starts_with(dwarf_prefix)) return {rest.text.substr(0, rest.text.find('\n'))};
      return {rest.first(1)};
    case '<':
    case '>':
      return {rest.first(rest[1] == c || rest[1] == '=' ? 2 : 1)};
    case '=':
    case '!':
      return {rest.first(rest[1] == '=' ? 2 : 1)};
    case '&':
    case '|':
      return {rest.first(rest[1] == c ? 2 : 1)};
    default:
      if (decimal_digits.has(c)) return scan_number(rest);
      return name_characters.has(c) ? scan_name(rest) : Token{rest.first(1)};
  }
}

}  // namespace

void Tokens::scan(const char* place) {
  const char* start = skip_blanks(place);
  // Made in place: copying it from a temporary stalls the processor for a tenth of the parser's time.
  ::new (&token_) Token(scan_token({{start, end_}}));
  place_ = place;
  if (furthest_ == nullptr || start > furthest_) furthest_ = start;
}

const char* Tokens::skip_blanks(const char* place) {
  while (true) {
    while (place != end_ && blanks.has(*place)) ++place;
    const Rest rest{{place, end_}};
    if (rest[0] == '/' && rest[1] == '/') {
      place += std::min(rest.text.find('\n'), rest.text.size());
    } else if (rest[0] == '/' && rest[1] == '*') {
      const std::size_t close = rest.text.find("*/", 2);
      if (close == std::string_view::npos) {
        throw SyntaxError(
            "Parsing error near '': unexpected EOF while scanning", {end_, end_},
            "The comment that starts on line " + std::to_string(lines_.line_of(place)) + " does not end.");
      }
      place += close + 2;
    } else if (const char* after = rest[0] == '#' ? skip_line_marker(place) : place; after != place) {
      place = after;
    } else {
      return place;
    }
  }
}

// `#line 40 "a.cu"` or `# 40 "a.cu" 2`, which must end its line. Anything else stays, as a stray `#`.
const char* Tokens::skip_line_marker(const char* place) {
  const std::string_view text(place, end_);
  const Rest line{text.substr(0, text.find('\n'))};
  std::size_t i = line.past(spaces_and_tabs, 1);
  if (line.text.substr(i).starts_with("line")) i = line.past(spaces_and_tabs, i + 4);

  std::uint32_t number = 0;
  const std::size_t number_end = line.past(decimal_digits, i);
  if (std::from_chars(place + i, place + number_end, number).ec != std::errc()) return place;
  const std::size_t open = line.past(spaces_and_tabs, number_end);
  if (open == number_end || line[open] != '"') return place;
  const std::size_t close = line.text.find('"', open + 1);
  if (close == std::string_view::npos) return place;
  if (line.text.find_first_not_of(" \t\r0123456789", close + 1) != std::string_view::npos) return place;

  lines_.renumber(place, number, line.text.substr(open + 1, close - open - 1));
  return place + line.text.size();
}

}  // namespace ptxemu::syntax
