#include "debug/values/view.hpp"

#include <algorithm>
#include <span>

#include "report/text.hpp"

namespace ptxemu::debug {
namespace {

using ElementKind = suite::ElementType::Kind;

constexpr int most_values_shown = 200;

std::int64_t with_sign(std::uint64_t bits, std::size_t bytes) {
  const unsigned unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::string formatted(const View& view, std::uint64_t bits, const Type& type, char format) {
  switch (format) {
    case 'x':
      return fmt::format("{:#x}", bits);
    case 'o':
      return fmt::format("{:#o}", bits);
    case 't':
      return fmt::format("{:b}", bits);
    case 'u':
      return std::to_string(bits);
    case 'a':
      return view.address_text(bits);
    case 'c':
      return fmt::format("{} '{}'", with_sign(bits, 1),
                         bits % 256 == '\n' ? "\\n" : printable(std::string(1, static_cast<char>(bits))));
    case 'f':
      if (type.is_floating()) return suite::element_text(bits, *type.element);
      if (type.bytes > 1)
        return suite::element_text(bits, suite::element_type(fmt::format("f{}", 8 * type.bytes)));
      [[fallthrough]];
    default:
      return std::to_string(with_sign(bits, type.bytes));
  }
}

std::string scalar_text(const View& view, const Value& value, char format) {
  const Type& type = *value.type;
  const std::uint64_t bits = view.bits(value);
  if (format != 0) return formatted(view, bits, type, format);
  if (type.kind == Type::Kind::boolean) return bits != 0 ? "true" : "false";
  if (type.kind == Type::Kind::pointer) return view.address_text(bits);
  if (const auto named = type.enumerators.find(
          static_cast<std::int64_t>(view.is_signed(type) ? with_sign(bits, type.bytes) : bits));
      named != type.enumerators.end())
    return named->second;
  if (type.name == "char") return formatted(view, bits, type, 'c');
  // A wide register is most often an address.
  if (type.bytes == 8 && !type.is_floating() && !view.debugger.describe(Address{bits}).empty() &&
      bits > UINT32_MAX)
    return view.address_text(bits);
  return type.element->kind == ElementKind::bits ? formatted(view, bits, type, 'd')
                                                 : suite::element_text(bits, *type.element);
}

std::string text_within(const View& view, const Value& value, char format, int& room) {
  --room;
  if (!value.lack.empty()) return fmt::format("<{}>", value.lack);
  const Type& type = *value.type;
  if (type.is_scalar()) return scalar_text(view, value, format);
  if (type.kind == Type::Kind::none) return fmt::format("<{}>", type.name);
  if (type.kind == Type::Kind::array && type.count == 0) return view.address_text(view.integer(value));
  std::string text;
  for (const NamedValue& part : View::parts(value, 0, most_values_shown + 1)) {
    if (room < 0) return '{' + text + "...}";
    text += fmt::format("{}{}", text.empty() ? "" : ", ",
                        type.kind == Type::Kind::structure && !part.name.empty() ? part.name + " = " : "");
    text += text_within(view, part.value, format, room);
  }
  return '{' + text + '}';
}

}  // namespace

std::uint64_t View::bits(const Value& value) const {
  if (!value.lack.empty()) throw UsageError("the value is {}", value.lack);
  if (!value.type->is_scalar()) throw UsageError("a value of the type `{}` is no number", value.type->name);
  std::string bytes = value.bytes;
  bytes.resize(value.type->bytes);
  if (value.address && !debugger.read(thread, *value.address, std::as_writable_bytes(std::span(bytes))))
    throw UsageError("cannot read memory at {}", address_text(static_cast<std::uint64_t>(*value.address)));
  return suite::element_at(bytes, 0, *value.type->element);
}

bool View::is_signed(const Type& type) {
  return type.element->kind == ElementKind::signed_integer || type.element->kind == ElementKind::bits;
}

std::uint64_t View::integer(const Value& value) const {
  if (value.type->kind == Type::Kind::array && value.address)
    return static_cast<std::uint64_t>(*value.address);
  const std::uint64_t all = bits(value);
  if (value.type->is_floating()) throw UsageError("a value of the type `{}` is no integer", value.type->name);
  return is_signed(*value.type) ? with_sign(all, value.type->bytes) : all;
}

std::uint64_t View::address(const Value& value) const {
  const std::uint64_t whole = integer(value);
  return value.type->is_scalar() ? whole & value.type->element->mask() : whole;
}

long double View::number(const Value& value) const {
  if (value.type->is_floating()) return suite::decode(bits(value), *value.type->element);
  const std::uint64_t whole = integer(value);
  if (value.type->is_scalar() && is_signed(*value.type)) return static_cast<std::int64_t>(whole);
  return whole;
}

Value View::part(const Value& whole, std::uint64_t offset, const Type& type) {
  if (!whole.lack.empty()) return {.type = &type, .lack = whole.lack};
  if (whole.address) return {&type, *whole.address + static_cast<std::int64_t>(offset)};
  if (offset > whole.bytes.size() || type.bytes > whole.bytes.size() - offset)
    return {.type = &type, .lack = "out of range"};
  return {.type = &type, .bytes = whole.bytes.substr(offset, type.bytes)};
}

std::vector<NamedValue> View::parts(const Value& whole, std::uint64_t first, std::uint64_t most) {
  const Type& type = *whole.type;
  std::vector<NamedValue> found;
  for (const Type::Member& member : type.members)
    found.push_back({member.name, part(whole, member.offset, *member.type)});
  for (std::uint64_t index = first; index < type.count && found.size() < most; ++index)
    found.push_back({fmt::format("[{}]", index), part(whole, index * type.target->bytes, *type.target)});
  return found;
}

std::string View::text(const Value& value, char format) const {
  int room = most_values_shown;
  return text_within(*this, value, format, room);
}

std::string View::text_or_error(const Value& value) const try {
  return text(value);
} catch (const UsageError& error) {
  return fmt::format("<{}>", error.what());
}

std::string View::address_text(std::uint64_t address) const {
  const std::string name = debugger.describe(Address{address});
  return name.empty() ? fmt::format("{:#x}", address) : fmt::format("{:#x} <{}>", address, name);
}

}  // namespace ptxemu::debug
