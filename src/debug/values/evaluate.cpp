#include "debug/values/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace ptxemu::debug {
namespace {

constexpr int deepest_base = 8;  // Of classes and of unions with no name, in the search for a member.

bool points(const Value& value) {
  return value.type->kind == Type::Kind::pointer || (value.type->kind == Type::Kind::array && value.address);
}

std::optional<bool> compare(std::string_view sign, long double a, long double b) {
  if (sign == "==" || sign == "!=") return (a == b) == (sign == "==");
  if (sign == "<" || sign == ">") return sign == "<" ? a < b : a > b;
  if (sign == "<=" || sign == ">=") return sign == "<=" ? a <= b : a >= b;
  return std::nullopt;
}

std::uint64_t calculate(std::string_view sign, std::uint64_t a, std::uint64_t b, bool is_signed) {
  const auto x = static_cast<std::int64_t>(a), y = static_cast<std::int64_t>(b);
  switch (sign[0]) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '&':
      return a & b;
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    case '<':
      return b < 64 ? a << b : 0;
    case '>':
      return is_signed ? x >> std::min<std::uint64_t>(b, 63) : b < 64 ? a >> b : 0;
    default:
      if (b == 0) throw UsageError("division by zero");
      if (!is_signed) return sign == "/" ? a / b : a % b;
      if (y == -1) return sign == "/" ? -a : 0;
      return sign == "/" ? x / y : x % y;
  }
}

std::optional<Value> member_of(const Value& whole, const std::string& name, int depth = 0) {
  for (const auto& [its_name, part] : View::parts(whole, 0, 0)) {
    if (its_name == name) return part;
    if (auto inner =
            its_name.empty() && depth < deepest_base ? member_of(part, name, depth + 1) : std::nullopt)
      return inner;
  }
  return std::nullopt;
}

class Evaluator {
 public:
  explicit Evaluator(const Environment& environment)
      : find_(environment.find), view_(environment.view), types_(environment.types) {}

  Value operator()(const Expression& expression) const {
    switch (expression.kind) {
      case Expression::Kind::number:
        return literal(expression.number);
      case Expression::Kind::name:
        if (std::optional<Value> value = find_(expression.text)) return std::move(*value);
        throw UsageError("there is no `{}` here", expression.text);
      case Expression::Kind::member:
        return member(expression.operands[0], expression.text);
      case Expression::Kind::unary:
        return unary(expression.text[0], (*this)(expression.operands[0]));
      case Expression::Kind::cast:
        return cast(*expression.type, expression.text, (*this)(expression.operands[0]));
      default:
        return binary(expression.text, (*this)(expression.operands[0]), expression.operands[1]);
    }
  }

 private:
  Value whole(std::uint64_t bits, bool is_signed = true) const {
    return scalar(*types_.find(is_signed ? "long" : "size_t"), bits);
  }
  Value real(long double value) const { return cast_to_floating(*types_.find("double"), value); }
  Value truth(bool holds) const { return scalar(*types_.find("bool"), holds ? 1 : 0); }
  static Value cast_to_floating(const Type& type, long double value) {
    return scalar(type, suite::encode({value, true}, *type.element));
  }
  Value literal(suite::Number number) const {
    const std::optional<std::uint64_t> bits = number.floating ? std::nullopt : suite::whole_number(number);
    return bits ? whole(*bits, *bits <= INT64_MAX) : real(number.value);
  }

  Value pointee(const Value& pointer, std::uint64_t index = 0) const {
    const Type* const target = pointer.type->target;
    if (target == nullptr)
      throw UsageError("a value of the type `{}` is no pointer; cast it, as in *(float *)%rd1",
                       pointer.type->name);
    if (pointer.type->kind == Type::Kind::array) return View::part(pointer, index * target->bytes, *target);
    return {target, Address{view_.integer(pointer) + index * target->bytes}};
  }

  // `%tid.x` and the elements of a vector register are names by themselves.
  Value member(const Expression& of, const std::string& name) const {
    if (auto value = of.kind == Expression::Kind::name ? find_(of.text + '.' + name) : std::nullopt)
      return *value;
    Value outer = (*this)(of);
    if (outer.type->kind == Type::Kind::pointer) outer = pointee(outer);
    if (std::optional<Value> value = member_of(outer, name)) return std::move(*value);
    throw UsageError("the type `{}` has no member `{}`", outer.type->name, name);
  }

  Value unary(char sign, const Value& value) const {
    if (sign == '*') return pointee(value);
    if (sign == '!') return truth(view_.number(value) == 0);
    if (sign == '~') return whole(~view_.integer(value));
    if (sign == '-')
      return value.type->is_floating() ? real(-view_.number(value)) : whole(-view_.integer(value));
    if (!value.address) throw UsageError("the value is not in memory, so it has no address");
    return scalar(types_.pointer_to(*value.type), static_cast<std::uint64_t>(*value.address));
  }

  Value cast(const Type& type, const std::string& space, const Value& value) const {
    if (type.kind == Type::Kind::pointer) {
      const std::uint64_t address = view_.address(value);
      return scalar(
          type, space.empty() ? address : static_cast<std::uint64_t>(view_.debugger.generic(space, address)));
    }
    if (!space.empty()) throw UsageError("only a pointer has a state space");
    if (type.kind == Type::Kind::boolean) return truth(view_.number(value) != 0);
    if (type.is_floating()) return cast_to_floating(type, view_.number(value));
    if (!value.type->is_floating()) return scalar(type, view_.integer(value));
    const long double number = view_.number(value);
    if (!std::isfinite(number)) throw UsageError("{} is no integer", view_.text(value));
    return scalar(type, suite::encode({std::trunc(number)}, *type.element));
  }

  Value binary(const std::string& sign, const Value& left, const Expression& second) const {
    if (sign == "&&" || sign == "||") {
      const bool holds = view_.number(left) != 0;
      return truth(holds == (sign == "||") ? holds : view_.number((*this)(second)) != 0);
    }
    const Value right = (*this)(second);
    if (sign == "[") return pointee(left, view_.integer(right));
    if (sign == "@") {
      if (!left.address) throw UsageError("only what is in memory can be repeated with @");
      const auto count = static_cast<std::int64_t>(view_.integer(right));
      if (count <= 0) throw UsageError("the count after @ must be above 0");
      return {&types_.array_of(*left.type, count), left.address};
    }
    if (const auto holds = compare(sign, view_.number(left), view_.number(right))) return truth(*holds);
    if (sign == "+" && points(right)) return unary('&', pointee(right, view_.integer(left)));
    if (sign == "-" && points(left) && points(right)) {
      return whole(calculate("/", view_.integer(left) - view_.integer(right),
                             std::max<std::uint64_t>(left.type->target->bytes, 1), true));
    }
    if ((sign == "+" || sign == "-") && points(left))
      return unary('&', pointee(left, calculate(sign, 0, view_.integer(right), true)));
    return arithmetic(sign, left, right);
  }

  Value arithmetic(const std::string& sign, const Value& left, const Value& right) const {
    if ((left.type->is_floating() || right.type->is_floating()) && sign.find_first_of("+-*/") == 0) {
      const auto a = static_cast<double>(view_.number(left)), b = static_cast<double>(view_.number(right));
      const double result = sign == "+" ? a + b : sign == "-" ? a - b : sign == "*" ? a * b : a / b;
      return scalar(*types_.find("double"), std::bit_cast<std::uint64_t>(result));
    }
    const auto has_sign = [](const Type& type) {
      return type.is_scalar() && (type.bytes < 8 || View::is_signed(type));
    };
    const bool is_signed = has_sign(*left.type) && has_sign(*right.type);
    return whole(calculate(sign, view_.integer(left), view_.integer(right), is_signed), is_signed);
  }

  const decltype(Environment::find)& find_;
  const View& view_;
  Types& types_;
};

}  // namespace

Value evaluate(const Expression& expression, const Environment& environment) {
  return Evaluator(environment)(expression);
}

}  // namespace ptxemu::debug
