#include "debug/source/variables.hpp"

#include <algorithm>
#include <ranges>

namespace ptxemu::debug {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Info;

// clang-format off
namespace tag {
enum : std::uint64_t {
  array = 0x01, class_type = 0x02, enumeration = 0x04, parameter = 0x05, block = 0x0b, member = 0x0d, pointer = 0x0f,
  reference = 0x10, structure = 0x13, union_type = 0x17, inheritance = 0x1c, inlined = 0x1d, base = 0x24,
  function = 0x2e, variable = 0x34, rvalue_reference = 0x42,
};
}
namespace at {
enum : std::uint64_t {
  location = 0x02, name = 0x03, byte_size = 0x0b, bit_size = 0x0d, low_pc = 0x11, high_pc = 0x12, const_value = 0x1c,
  upper_bound = 0x2f, abstract_origin = 0x31, address_class = 0x33, count = 0x37, member_location = 0x38,
  encoding = 0x3e, specification = 0x47, type = 0x49,
};
}
namespace op {
enum : std::uint64_t { addr = 0x03, plus_uconst = 0x23, regx = 0x90, bregx = 0x92 };
}
// clang-format on

constexpr int deepest_type = 200;

// An inlined variable has only its location, and takes the rest from the one that it is a copy of.
const Attribute* attribute(const Info& info, const Entry& entry, std::uint64_t name, int hops = 0) {
  if (const auto own = entry.attributes.find(name); own != entry.attributes.end()) return &own->second;
  for (const std::uint64_t link : {at::abstract_origin, at::specification}) {
    const auto found = entry.attributes.find(link);
    const Entry* const origin =
        found != entry.attributes.end() ? info.entry_at(found->second.number) : nullptr;
    if (origin != nullptr && hops < 2) return attribute(info, *origin, name, hops + 1);
  }
  return nullptr;
}

std::uint64_t number_of(const Info& info, const Entry& entry, std::uint64_t name) {
  const Attribute* const found = attribute(info, entry, name);
  return found != nullptr ? found->number : 0;
}

std::string name_of(const Info& info, const Entry& entry) {
  const Attribute* const found = attribute(info, entry, at::name);
  return std::string(found != nullptr ? found->bytes : "");
}

// Adds the entries below `outer` that hold the address, innermost first.
bool find_scopes(const Entry& outer, std::uint64_t address, std::vector<const Entry*>& scopes) {
  for (const Entry* const child : outer.children) {
    const auto low = child->attributes.find(at::low_pc), high = child->attributes.find(at::high_pc);
    const bool has_range = low != child->attributes.end() && high != child->attributes.end();
    if (has_range && (address < low->second.number || address >= high->second.number)) continue;
    if (!find_scopes(*child, address, scopes) && !has_range) continue;
    scopes.push_back(child);
    return true;
  }
  return false;
}

// The number of a register is its name, a letter to a byte.
std::string register_name(std::uint64_t number) {
  std::string name;
  for (; number != 0; number >>= 8) name.insert(name.begin(), static_cast<char>(number));
  return name;
}

std::string_view space_of_class(std::uint64_t address_class) {
  return address_class == 4   ? "const"
         : address_class == 6 ? "local"
         : address_class == 7 ? "param"
         : address_class == 8 ? "shared"
                              : "global";
}

std::string bytes_of(const RegisterValue& held) {
  return {reinterpret_cast<const char*>(held.bytes.data()), held.bytes.size()};
}

}  // namespace

const SourceVariables::Scopes& SourceVariables::scopes_of(Frame frame) {
  static constexpr std::string_view header = "\n.version";
  const std::vector<std::uint32_t> frames = debugger_.state(frame.thread).frames;
  if (!exist_ || frame.number >= frames.size()) return scopes_[UINT32_MAX];
  const std::uint32_t statement = frames[frame.number];
  if (const auto known = scopes_.find(statement); known != scopes_.end()) return known->second;

  const std::size_t address = debugger_.statements()[statement].offset, found = ptx_.rfind(header, address);
  const std::size_t first = found == std::string_view::npos ? 0 : found,
                    end = std::min(ptx_.find(header, address), ptx_.size());
  Scopes scopes{&infos_.try_emplace(first, ptx_.substr(first, end - first), first).first->second, address};
  for (const Entry* const unit : scopes.info->units()) {
    find_scopes(*unit, address, scopes.entries);
    scopes.entries.push_back(unit);
  }
  return scopes_[statement] = std::move(scopes);
}

const Type& SourceVariables::type_of(const Info& info, const Entry& user, int depth) {
  const Entry* const entry = info.entry_at(number_of(info, user, at::type));
  if (entry == nullptr || depth > deepest_type) return void_;
  if (const auto known = known_types_.find(entry); known != known_types_.end()) return *known->second;
  const Type& made = make_type(info, *entry, depth + 1);
  known_types_[entry] = &made;
  return made;
}

const Type& SourceVariables::make_type(const Info& info, const Entry& entry, int depth) {
  switch (entry.tag) {
    case tag::base:
    case tag::enumeration: {
      // 2 is a boolean, 4 a floating number, and 7 and 8 have no sign.
      const std::uint64_t encoding = number_of(info, entry, at::encoding),
                          bytes = number_of(info, entry, at::byte_size);
      const char letter = encoding == 4 ? 'f' : encoding == 2 || encoding == 7 || encoding == 8 ? 'u' : 's';
      const suite::ElementType* const element =
          suite::find_element_type(fmt::format("{}{}", letter, 8 * bytes));
      if (element == nullptr) return types_.add({.name = name_of(info, entry), .bytes = bytes});
      Type& type = types_.add({encoding == 2 ? Type::Kind::boolean : Type::Kind::number, name_of(info, entry),
                               element->bytes, element});
      for (const Entry* const each : entry.children)
        type.enumerators.try_emplace(static_cast<std::int64_t>(number_of(info, *each, at::const_value)),
                                     name_of(info, *each));
      return type;
    }
    case tag::pointer:
    case tag::reference:
    case tag::rvalue_reference:
      return types_.pointer_to(type_of(info, entry, depth), info.address_bytes);
    case tag::array: {
      const Type* type = &type_of(info, entry, depth);
      for (const Entry* const range : std::views::reverse(entry.children)) {
        const Attribute* const last = attribute(info, *range, at::upper_bound);
        type =
            &types_.array_of(*type, last != nullptr ? last->number + 1 : number_of(info, *range, at::count));
      }
      return *type;
    }
    case tag::structure:
    case tag::class_type:
    case tag::union_type:
      return make_structure(info, entry, depth);
    default:  // Another name for a type, or a qualifier.
      return type_of(info, entry, depth);
  }
}

const Type& SourceVariables::make_structure(const Info& info, const Entry& entry, int depth) {
  Type& type =
      types_.add({Type::Kind::structure, name_of(info, entry), number_of(info, entry, at::byte_size)});
  known_types_[&entry] = &type;  // A member may point to it.
  for (const Entry* const member : entry.children) {
    const Attribute* const place = attribute(info, *member, at::member_location);
    if ((member->tag != tag::member && member->tag != tag::inheritance) ||
        (place == nullptr && entry.tag != tag::union_type))
      continue;
    std::uint64_t offset = place != nullptr ? place->number : 0;
    bool is_plain = attribute(info, *member, at::bit_size) == nullptr;
    if (place != nullptr && place->is_block) {
      dwarf::Cursor expression{place->bytes};
      is_plain &= expression.fixed(1) == op::plus_uconst;
      if (is_plain) offset = expression.leb();
    }
    const Type& its = is_plain ? type_of(info, *member, depth) : types_.add({.name = "not implemented"});
    type.members.push_back({member->tag == tag::member ? name_of(info, *member) : "", offset, &its});
  }
  return type;
}

std::optional<Value> SourceVariables::locate(const Info& info, std::string_view expression,
                                             std::uint64_t address_class, const Type& type,
                                             Frame frame) const {
  dwarf::Cursor from{expression};
  const std::uint64_t operation = from.fixed(1);
  std::string name;  // Of the register that holds the value, or else its address.
  std::uint64_t offset = 0;
  if (operation == op::addr) {
    const std::string_view symbol = info.symbol(from.fixed(info.address_bytes));
    if (from.rest.starts_with(static_cast<char>(op::plus_uconst)) && from.fixed(1) != 0) offset = from.leb();
    if (!from.rest.empty()) return std::nullopt;
    if (const auto place = debugger_.find_variable(symbol, offset)) return Value{&type, place->address};
    if (!symbol.starts_with("__local_depot")) return std::nullopt;
    name = "%SPL";  // That of a recursive function lies on the stack.
  } else if (operation == op::regx || operation == op::bregx) {
    name = register_name(from.leb());
    if (operation == op::bregx) offset = from.leb(true);
  }
  const auto held =
      from.rest.empty() ? debugger_.find_register(frame.thread, frame.number, name) : std::nullopt;
  if (!held) return std::nullopt;
  if (held->bytes.empty()) return Value{.type = &type, .lack = "not set"};
  const std::string bytes = bytes_of(*held);
  if (operation == op::regx)
    return bytes.size() >= type.bytes
               ? std::optional(Value{.type = &type, .bytes = bytes.substr(0, type.bytes)})
               : std::nullopt;
  const std::uint64_t address = dwarf::Cursor{bytes}.fixed(std::min<std::size_t>(bytes.size(), 8)) + offset;
  return Value{&type, debugger_.generic(name == "%SP" ? "global" : space_of_class(address_class), address)};
}

Value SourceVariables::value_of(const Scopes& scopes, const Entry& variable, Frame frame) {
  const Info& info = *scopes.info;
  const Type& type = type_of(info, variable);
  if (const Attribute* constant = attribute(info, variable, at::const_value);
      constant != nullptr && type.is_scalar())
    return constant->is_block ? Value{.type = &type, .bytes = std::string(constant->bytes)}
                              : scalar(type, constant->number);
  std::string_view expression;
  if (const Attribute* const location = attribute(info, variable, at::location))
    expression =
        location->is_block ? location->bytes : info.location_in_list(location->number, scopes.address);
  if (expression.empty()) return {.type = &type, .lack = "optimized out"};
  return locate(info, expression, number_of(info, variable, at::address_class), type, frame)
      .value_or(Value{.type = &type, .lack = "out of the debugger's reach"});
}

std::vector<NamedValue> SourceVariables::list(Frame frame, Kind kind) {
  const Scopes& scopes = scopes_of(frame);
  std::vector<NamedValue> values;
  for (const Entry* const scope : scopes.entries) {
    if (scope->tag != tag::block && scope->tag != tag::function && scope->tag != tag::inlined) break;
    for (const Entry* const child : scope->children) {
      if (child->tag == (kind == Kind::local ? tag::variable : tag::parameter))
        values.push_back({name_of(*scopes.info, *child), value_of(scopes, *child, frame)});
    }
    if (scope->tag != tag::block) break;
  }
  return values;
}

std::optional<Value> SourceVariables::find(Frame frame, std::string_view name) {
  if (!exist_) return std::nullopt;
  const Scopes& scopes = scopes_of(frame);
  for (const Entry* const scope : scopes.entries) {
    for (const Entry* const child : scope->children) {
      if ((child->tag == tag::variable || child->tag == tag::parameter) &&
          name_of(*scopes.info, *child) == name)
        return value_of(scopes, *child, frame);
    }
  }
  return std::nullopt;
}

}  // namespace ptxemu::debug
