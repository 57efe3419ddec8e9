#include "debug/values/expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace ptxemu::debug {
namespace {

using Kind = Expression::Kind;

// It bounds the depth of a tree, so that code which walks one may recurse.
constexpr unsigned most_operands = 200;

// Each comes before those that it begins with. A higher number binds more tightly.
constexpr auto binary_operators = std::to_array<std::pair<std::string_view, int>>({{"||", 1},
                                                                                   {"&&", 2},
                                                                                   {"==", 6},
                                                                                   {"!=", 6},
                                                                                   {"<<", 8},
                                                                                   {">>", 8},
                                                                                   {"<=", 7},
                                                                                   {">=", 7},
                                                                                   {"|", 3},
                                                                                   {"^", 4},
                                                                                   {"&", 5},
                                                                                   {"<", 7},
                                                                                   {">", 7},
                                                                                   {"@", 9},
                                                                                   {"+", 10},
                                                                                   {"-", 10},
                                                                                   {"*", 11},
                                                                                   {"/", 11},
                                                                                   {"%", 11}});

bool is_in_word(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '$'; }

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, Types& types) : rest_(text), types_(types) {}

  Expression whole() {
    Expression all = binary(1);
    if (!rest().empty()) fail("an operator");
    return all;
  }

 private:
  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    return rest_;
  }
  std::string take(std::size_t count) {
    return std::string(std::exchange(rest_, rest_.substr(count)).substr(0, count));
  }
  bool accept(std::string_view token) { return rest().starts_with(token) && !take(token.size()).empty(); }
  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("`{}`", token));
  }
  [[noreturn]] void fail(std::string_view wanted) {
    if (rest().empty()) throw UsageError("the expression ends where {} should come", wanted);
    throw UsageError("{} should come before `{}`", wanted, rest_);
  }
  std::string word() {
    const std::string_view text = rest();
    return take(std::ranges::find_if_not(text, is_in_word) - text.begin());
  }
  Expression node(Kind kind, std::string text, Expression first) {
    count_operand();
    Expression made{kind, std::move(text)};
    made.operands.push_back(std::move(first));
    return made;
  }
  void count_operand() {
    if (++operands_ > most_operands) throw UsageError("the expression is too long");
  }

  Expression binary(int least) {
    Expression left = unary();
    while (true) {
      const auto* const row = std::ranges::find_if(
          binary_operators, [&](const auto& each) { return rest().starts_with(each.first); });
      if (row == binary_operators.end() || row->second < least) return left;
      left = node(Kind::binary, take(row->first.size()), std::move(left));
      left.operands.push_back(binary(row->second + 1));
    }
  }

  Expression unary() {
    count_operand();
    for (const char* sign : {"-", "!", "~", "*", "&"}) {
      if (accept(sign)) return node(Kind::unary, sign, unary());
    }
    const std::string_view before = rest();
    if (std::optional<Expression> made = accept("(") ? cast() : std::nullopt) return std::move(*made);
    rest_ = before;
    return postfix(primary());
  }

  // After its parenthesis: `@shared float *) a`.
  std::optional<Expression> cast() {
    const std::string space = accept("@") ? word() : "";
    std::string name;
    for (std::string next = word(); !next.empty(); next = word()) {
      if (next != "const") name += (name.empty() ? "" : " ") + next;
    }
    const Type* type = types_.find(name);
    if (type == nullptr && space.empty()) return std::nullopt;
    if (type == nullptr) throw UsageError("there is no type `{}`", name);
    for (; accept("*"); count_operand()) type = &types_.pointer_to(*type);
    expect(")");
    Expression made = node(Kind::cast, space, unary());
    made.type = type;
    return made;
  }

  Expression primary() {
    if (accept("(")) {
      Expression inner = binary(1);
      expect(")");
      return inner;
    }
    if (!rest().empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) return number();
    std::string name = accept("%") ? "%" : "";
    name += word();
    if (name.empty() || name == "%") fail("a name or a number");
    return {Kind::name, std::move(name)};
  }

  Expression number() {
    const bool is_hexadecimal = rest_.starts_with("0x");
    std::size_t size = 1;
    const auto is_exponents_sign = [&] {
      return !is_hexadecimal && rest_[size - 1] == 'e' && (rest_[size] == '-' || rest_[size] == '+');
    };
    while (size < rest_.size() && (is_in_word(rest_[size]) || rest_[size] == '.' || is_exponents_sign()))
      ++size;
    const std::string text = take(size);
    const std::optional<suite::Number> value = suite::parse_number(text);
    if (!value || (!value->floating && !suite::whole_number(*value)))
      throw UsageError("`{}` is no number", text);
    return {.number = *value};
  }

  Expression postfix(Expression base) {
    while (true) {
      if (accept("[")) {
        base = node(Kind::binary, "[", std::move(base));
        base.operands.push_back(binary(1));
        expect("]");
      } else if (accept(".") || accept("->")) {
        base = node(Kind::member, word(), std::move(base));
        if (base.text.empty()) fail("a member's name");
      } else {
        return base;
      }
    }
  }

  std::string_view rest_;
  Types& types_;
  unsigned operands_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text, Types& types) {
  return ExpressionParser(text, types).whole();
}

}  // namespace ptxemu::debug
