// The types of what the user looks at: those of PTX, and those of the source.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ptxemu/buffer.hpp"
#include "suite/data/element.hpp"
#include "suite/errors.hpp"

namespace ptxemu::debug {

using suite::UsageError;

struct Type {
  enum class Kind { none, number, boolean, pointer, array, structure };
  struct Member {
    std::string name;
    std::uint64_t offset = 0;
    const Type* type = nullptr;
  };

  bool is_scalar() const { return element != nullptr; }
  bool is_floating() const { return is_scalar() && element->is_floating(); }

  Kind kind = Kind::none;
  std::string name;
  std::uint64_t bytes = 0;
  const suite::ElementType* element = nullptr;  // Of a scalar.
  const Type* target = nullptr;                 // Of a pointer or an array.
  std::uint64_t count = 0;                      // Of an array; 0 if it is not known.
  std::vector<Member> members{};
  std::map<std::int64_t, std::string> enumerators{};
};

// Owns them.
class Types {
 public:
  // As PTX or C spells it: "f32", "unsigned int". Null if there is none.
  const Type* find(std::string_view name);
  // For a type of PTX. One that has no text of its own is shown as its bits.
  const Type& of_ptx(std::string_view name, std::size_t bytes);
  const Type& pointer_to(const Type& target, std::size_t bytes = 8);
  const Type& array_of(const Type& element, std::uint64_t count);
  Type& add(Type type) { return all_.emplace_back(std::move(type)); }

 private:
  std::deque<Type> all_;
  std::map<std::string, const Type*, std::less<>> named_;
  std::map<std::tuple<Type::Kind, const Type*, std::uint64_t>, const Type*> derived_;
};

struct Value {
  const Type* type = nullptr;
  std::optional<Address> address{};  // If it lies in memory,
  std::string bytes{};               // and else what it holds.
  std::string_view lack{};           // Why it has neither: "not set".
};

struct NamedValue {
  std::string name;
  Value value;
};

Value scalar(const Type& type, std::uint64_t bits);

}  // namespace ptxemu::debug
