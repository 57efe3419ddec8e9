#include "debug/values/type.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ptxemu::debug {
namespace {

constexpr auto c_types = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"char", "s8"},
    {"signed char", "s8"},
    {"unsigned char", "u8"},
    {"short", "s16"},
    {"unsigned short", "u16"},
    {"int", "s32"},
    {"unsigned", "u32"},
    {"unsigned int", "u32"},
    {"long", "s64"},
    {"long long", "s64"},
    {"unsigned long", "u64"},
    {"unsigned long long", "u64"},
    {"size_t", "u64"},
    {"half", "f16"},
    {"float", "f32"},
    {"double", "f64"},
    {"bool", "u8"},
    {"pred", "u8"},
});

}  // namespace

const Type* Types::find(std::string_view name) {
  if (const auto known = named_.find(name); known != named_.end()) return known->second;
  const auto* const in_c = std::ranges::find(c_types, name, [](const auto& row) { return row.first; });
  const suite::ElementType* const element =
      suite::find_element_type(in_c != c_types.end() ? in_c->second : name);
  if (element == nullptr) return nullptr;
  const Type::Kind kind = name == "bool" || name == "pred" ? Type::Kind::boolean : Type::Kind::number;
  return named_[std::string(name)] = &add({kind, std::string(name), element->bytes, element});
}

const Type& Types::of_ptx(std::string_view name, std::size_t bytes) {
  if (const Type* const type = find(name)) return *type;
  if (const Type* const half = name.ends_with("x2") ? find(name.substr(0, name.size() - 2)) : nullptr)
    return array_of(*half, 2);
  const Type* const bits = find(fmt::format("b{}", 8 * bytes));
  return bits != nullptr ? *bits : array_of(*find("b64"), 2);
}

const Type& Types::pointer_to(const Type& target, std::size_t bytes) {
  const Type*& type = derived_[{Type::Kind::pointer, &target, bytes}];
  if (type == nullptr) {
    const suite::ElementType& element = suite::element_type(bytes == 4 ? "u32" : "u64");
    type = &add({Type::Kind::pointer, target.name + " *", element.bytes, &element, &target});
  }
  return *type;
}

const Type& Types::array_of(const Type& element, std::uint64_t count) {
  const Type*& type = derived_[{Type::Kind::array, &element, count}];
  if (type == nullptr) {
    std::string name = element.name;
    name.insert(std::min(name.find('['), name.size()), count != 0 ? fmt::format("[{}]", count) : "[]");
    type = &add({Type::Kind::array, std::move(name), element.bytes * count, nullptr, &element, count});
  }
  return *type;
}

Value scalar(const Type& type, std::uint64_t bits) {
  Value value{&type};
  suite::append_element(value.bytes, bits, *type.element);
  return value;
}

}  // namespace ptxemu::debug
