#include "syntax/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "syntax/grammar.hpp"

namespace ptxemu::syntax {
namespace {

bool is_non_ascii(char c) { return static_cast<unsigned char>(c) > 127; }

// "',', ';' or a name"
std::string list_expectations(const std::vector<Expectation>& expected) {
  std::vector<std::string> names;
  for (const Expectation& each : expected) {
    std::string name = each.literal ? fmt::format("'{}'", each.text) : std::string(each.text);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  if (names.size() < 2) return names.empty() ? "something else" : names.front();
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

// `before` is the text up to the token.
std::string explain_fault(std::string_view before, std::string_view token,
                          const std::vector<Expectation>& expected) {
  const auto expects = [&](std::string_view literal) {
    return std::ranges::find(expected, Expectation{literal, true}) != expected.end();
  };
  const std::size_t last_visible = before.find_last_not_of(" \t\r");
  const bool starts_line = last_visible != std::string_view::npos && before[last_visible] == '\n';

  if (token.empty()) return fmt::format("The text ends where {} should follow.", list_expectations(expected));
  if (is_non_ascii(token[0])) return "PTX is ASCII text, without a byte-order mark, and this byte is not.";
  if (token == "#")
    return "No preprocessor runs on PTX: the only such line that it takes is #line 40 \"a.cu\".";
  if (token == "\"") return "This string does not end.";
  if (token == version_prefix) return "A number such as 7.0 must follow .version on its line.";
  if (token == "-" && expects("+")) return "An offset is always added: write a+-4 for a-4.";
  if (expects(";") && starts_line) return "A ';' should come before this.";
  return fmt::format("PTX takes {} here.", list_expectations(expected));
}

}  // namespace

SyntaxError::SyntaxError(const std::string& message, std::string_view token, std::string cause)
    : std::runtime_error(message), token_(token), cause_(std::move(cause)) {}

SyntaxError syntax_error_near(std::string_view token, std::string cause) {
  return {fmt::format("Parsing error near '{}': syntax error", token), token, std::move(cause)};
}

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<std::string_view> find_non_ascii(std::string_view text) {
  // A loop of fixed length and with no exit becomes vector code.
  constexpr std::size_t stride = 64;
  const auto all_bits = [&] {
    return std::accumulate(text.begin(), text.begin() + stride, char{}, std::bit_or<char>());
  };
  while (text.size() >= stride && !is_non_ascii(all_bits())) text.remove_prefix(stride);
  const auto* found = std::ranges::find_if(text, is_non_ascii);
  return found == text.end() ? std::nullopt : std::optional(std::string_view(found, 1));
}

struct Parser::State {
  // An empty view may have no address, and places are addresses.
  State(std::string_view whole, std::uint32_t first_line)
      : text(whole.data() != nullptr ? whole : ""), parse(text, first_line) {}

  std::string_view text;
  const char* place = text.data();
  Parse parse;
};

Parser::Parser(std::string_view text, std::uint32_t first_line, std::span<const std::string_view> omitted)
    : state_(std::make_unique<State>(text, first_line)) {
  state_->parse.omitted = omitted;
}

Parser::~Parser() = default;

const Statement* Parser::next() {
  Parse& parse = state_->parse;
  if (parse.tokens.at(state_->place).text.empty()) return nullptr;
  if (const char* end = parse_statement(parse, state_->place)) {
    state_->place = end;
    return parse.builder.finish();
  }
  parse.fault = parse.tokens.furthest();
  parse_statement(parse, state_->place);
  const std::string_view token = parse.tokens.at(parse.fault).text;
  throw syntax_error_near(token, explain_fault({state_->text.data(), parse.fault}, token, parse.expected));
}

const Lines& Parser::lines() const { return state_->parse.lines; }

DebugStrings& Parser::debug_strings() { return state_->parse.builder.debug_strings(); }

}  // namespace ptxemu::syntax
