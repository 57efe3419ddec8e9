// The terminals and directives that the X3 grammar is written in. Terminals take whole tokens. No parser has
// an attribute: each leaves its expressions on the ExprStack, which keeps X3 quick to compile and to run.
#pragma once

#include <algorithm>
#include <boost/spirit/home/x3/core/parser.hpp>
#include <boost/spirit/home/x3/support/context.hpp>
#include <cstddef>
#include <span>
#include <string_view>

#include "syntax/grammar.hpp"

namespace ptxemu::syntax::grammar {

namespace x3 = boost::spirit::x3;

// X3's iterator. When X3 goes back to an earlier one, the stack goes back with it.
struct Cursor {
  const char* place = nullptr;  // The end of the last token taken.
  std::size_t height = 0;
};

using Context = x3::context<Parse, Parse>;

// A terminal is made of a `bool take(Parse&, Cursor&, const Token&)`, which moves the cursor only if it
// succeeds, and of what to tell the user if it does not.
template <class Derived>
struct Terminal : x3::parser<Derived> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  [[gnu::always_inline]] bool parse(Cursor& cursor, const Cursor&, const Context& context, x3::unused_type,
                                    x3::unused_type) const {
    Parse& state = x3::get<Parse>(context);
    const Token& token = state.tokens.at(cursor.place);
    if (this->derived().take(state, cursor, token)) return true;
    if (token.text.data() == state.fault) [[unlikely]] {
      note(state, this->derived().expectation());
    }
    return false;
  }

  [[gnu::noinline]] static void note(Parse& state, Expectation expectation) {
    if (!expectation.text.empty()) state.expected.push_back(expectation);
  }
};

inline bool push(Parse& parse, Cursor& cursor, const Token& token, Expr::Kind kind, std::string_view text) {
  Expr& leaf = parse.stack.put(cursor.height++, token.text);
  leaf = {.kind = kind, .text = text, .bits = token.bits};
  cursor.place = token.end();
  return true;
}

// "{"_t is just that token, and leaves nothing.
struct Literal : Terminal<Literal> {
  std::string_view text;

  [[gnu::always_inline]] bool take(Parse&, Cursor& cursor, const Token& token) const {
    if (token.text.size() != text.size() || token.text[0] != text[0]) return false;
    if (text.size() > 1 && token.text != text) return false;
    cursor.place = token.end();
    return true;
  }
  Expectation expectation() const { return {text, true}; }
};

constexpr Literal operator""_t(const char* text, std::size_t size) { return {{}, {text, size}}; }

// ".entry"_kept leaves a word, and "_"_kept a name.
struct Kept : Terminal<Kept> {
  std::string_view text;

  bool take(Parse& parse, Cursor& cursor, const Token& token) const {
    if (token.text != text) return false;
    return text[0] == '.' ? push(parse, cursor, token, Expr::Kind::word, token.text.substr(1))
                          : push(parse, cursor, token, Expr::Kind::name, token.text);
  }
  Expectation expectation() const { return {text, true}; }
};

constexpr Kept operator""_kept(const char* text, std::size_t size) { return {{}, {text, size}}; }

// Any leaf whose kind lies in a range.
struct Leaf : Terminal<Leaf> {
  Expr::Kind first;
  Expr::Kind last;
  std::string_view description;

  bool take(Parse& parse, Cursor& cursor, const Token& token) const {
    if (!token.leaf || *token.leaf < first || *token.leaf > last) return false;
    std::string_view text = token.text;
    if (token.leaf == Expr::Kind::word || token.leaf == Expr::Kind::string) text.remove_prefix(1);
    if (token.leaf == Expr::Kind::string) text.remove_suffix(1);
    return push(parse, cursor, token, *token.leaf, text);
  }
  Expectation expectation() const { return {description}; }
};

// One of some words, which are listed without their dots.
struct OneOf : Terminal<OneOf> {
  std::span<const std::string_view> words;
  std::string_view description;

  bool take(Parse& parse, Cursor& cursor, const Token& token) const {
    if (token.leaf != Expr::Kind::word) return false;
    const std::string_view word = token.text.substr(1);
    return std::ranges::find(words, word) != words.end() &&
           push(parse, cursor, token, Expr::Kind::word, word);
  }
  Expectation expectation() const { return {description}; }
};

// A terminal that is a function.
struct Scanned : Terminal<Scanned> {
  bool (*take)(Parse&, Cursor&, const Token&);
  std::string_view description;

  Expectation expectation() const { return {description}; }
};

// A directive is made of a `Step`, which is called with a function that runs the parser in the brackets.
template <class Step, class Subject>
struct Directed : x3::parser<Directed<Step, Subject>> {
  using attribute_type = x3::unused_type;
  static constexpr bool has_attribute = false;

  Step step;
  Subject subject;

  bool parse(Cursor& cursor, const Cursor& last, const Context& context, x3::unused_type,
             x3::unused_type) const {
    return step(x3::get<Parse>(context), cursor,
                [&] { return subject.parse(cursor, last, context, x3::unused, x3::unused); });
  }
};

template <class Step>
struct Directs {
  template <class Subject>
  constexpr Directed<Step, Subject> operator[](const Subject& subject) const {
    return {{}, static_cast<const Step&>(*this), subject};
  }
};

// node(kind)[p]: what p leaves becomes the children of one expression.
// suffix(kind)[p]: the expression before p becomes the first of them.
struct Node : Directs<Node> {
  Expr::Kind kind;
  bool suffix;

  bool operator()(Parse& parse, Cursor& cursor, auto&& subject) const {
    const std::size_t first = cursor.height - (suffix ? 1 : 0);
    const char* start = suffix ? nullptr : parse.tokens.at(cursor.place).text.data();
    if (!subject()) return false;
    parse.stack.reduce(kind, first, cursor.height,
                       {suffix ? parse.stack.written(first).data() : start, cursor.place});
    cursor.height = first + 1;
    return true;
  }
};

constexpr Node node(Expr::Kind kind) { return {{}, kind, false}; }
constexpr Node suffix(Expr::Kind kind) { return {{}, kind, true}; }

// by_precedence[p]: the operands and operators that p leaves become one expression.
struct ByPrecedence : Directs<ByPrecedence> {
  bool operator()(Parse& parse, Cursor& cursor, auto&& subject) const {
    const std::size_t first = cursor.height;
    if (!subject()) return false;
    if (cursor.height > first + 1) parse.stack.fold(first, cursor.height);
    cursor.height = first + 1;
    return true;
  }
};

inline constexpr ByPrecedence by_precedence;

// nested[p] stands around each recursion, and bounds it.
struct Nested : Directs<Nested> {
  bool operator()(Parse& parse, Cursor& cursor, auto&& subject) const {
    check_expression_depth(++parse.nesting, parse.tokens.at(cursor.place).text);
    const bool matched = subject();
    --parse.nesting;
    return matched;
  }
};

inline constexpr Nested nested;

// on(&Builder::action)[p] hands the action what p leaves.
struct Action : Directs<Action> {
  void (Builder::*action)(Match);

  bool operator()(Parse& parse, Cursor& cursor, auto&& subject) const {
    const std::size_t first = cursor.height;
    const char* start = parse.tokens.at(cursor.place).text.data();
    if (!subject()) return false;
    (parse.builder.*action)({{start, cursor.place}, parse.stack.range(first, cursor.height)});
    cursor.height = first;
    return true;
  }
};

constexpr Action on(void (Builder::*action)(Match)) { return {{}, action}; }

// called("an operand")[p]: where p cannot even start, an error names that, and not every way to start one.
// With no description, it does not mention p.
struct Called : Directs<Called> {
  std::string_view description;

  bool operator()(Parse& parse, Cursor& cursor, auto&& subject) const {
    const bool at_fault = parse.tokens.at(cursor.place).text.data() == parse.fault;
    const std::size_t known = parse.expected.size();
    if (subject()) return true;
    if (at_fault) [[unlikely]] {
      parse.expected.resize(known);
      if (!description.empty()) parse.expected.push_back({description});
    }
    return false;
  }
};

constexpr Called called(std::string_view description) { return {{}, description}; }

}  // namespace ptxemu::syntax::grammar
