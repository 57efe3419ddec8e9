#include "debug/source/dwarf.hpp"

#include <algorithm>
#include <utility>

#include "debug/values/type.hpp"

namespace ptxemu::debug::dwarf {
namespace {

constexpr std::uint64_t first_symbol = 0x8000'0000;
constexpr std::size_t deepest_entry = 256;

[[noreturn]] void refuse(std::string_view why) {
  throw UsageError("the debug information cannot be read: {}", why);
}

// Words, strings, and each other character that is neither blank nor a comma. Empty at the end.
std::string_view next_token(std::string_view& text) {
  const auto skip = [&](std::size_t to) { text.remove_prefix(std::min(to, text.size())); };
  while (true) {
    skip(text.find_first_not_of(" \t\r\n,"));
    if (text.starts_with("//")) {
      skip(text.find('\n'));
    } else if (text.starts_with("/*")) {
      skip(std::min(text.find("*/", 2), text.size()) + 2);
    } else {
      break;
    }
  }
  const std::size_t size = text.starts_with('"') ? std::min(text.find('"', 1), text.size()) + 1
                                                 : text.find_first_of(" \t\r\n,:;{}+-/\"");
  const std::string_view token = text.substr(0, std::max<std::size_t>(size, 1));
  skip(token.size());
  return token;
}

// A name in a section, whose value is known only once all labels are.
struct Patch {
  std::string* section = nullptr;
  std::size_t at = 0;
  unsigned bytes = 0;
  std::string_view name;
  bool is_subtracted = false;
};

void add_to(std::string& section, std::size_t at, unsigned bytes, std::uint64_t value) {
  value += Cursor{std::string_view(section).substr(at)}.fixed(bytes);
  for (unsigned index = 0; index < bytes; ++index)
    section[at + index] = static_cast<char>(value >> 8 * index);
}

struct Abbreviation {
  std::uint64_t tag = 0;
  bool has_children = false;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> forms{};  // Each with its attribute first.
};

std::map<std::uint64_t, Abbreviation> read_abbreviations(Cursor from) {
  std::map<std::uint64_t, Abbreviation> all;
  while (const std::uint64_t code = from.leb()) {
    Abbreviation& its = all[code] = {from.leb(), from.fixed(1) != 0};
    for (std::uint64_t name = from.leb(), form = from.leb(); name != 0; name = from.leb(), form = from.leb())
      its.forms.emplace_back(name, form);
  }
  return all;
}

}  // namespace

std::string_view Cursor::take(std::uint64_t count) {
  if (count > rest.size()) refuse("a section ends too soon");
  return std::exchange(rest, rest.substr(count)).substr(0, count);
}

std::uint64_t Cursor::fixed(unsigned bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; const unsigned char byte : take(bytes))
    value |= std::uint64_t{byte} << std::exchange(shift, shift + 8);
  return value;
}

std::uint64_t Cursor::leb(bool is_signed) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = fixed(1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80)
      return is_signed && byte >= 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
  }
  refuse("a number is too long");
}

std::string_view Cursor::string() {
  const std::string_view text = take(rest.find('\0'));
  take(1);
  return text;
}

Info::Info(std::string_view text, std::size_t offset) {
  assemble(text, offset);
  for (Cursor info = section(".debug_info"); !info.rest.empty();) read_unit(info);
}

// The module has been checked, so its sections are well formed as text.
void Info::assemble(std::string_view text, std::size_t offset) {
  std::map<std::string_view, std::uint64_t> labels;
  std::vector<Patch> patches;
  std::string* open = nullptr;
  unsigned bytes = 1;
  std::string_view rest = text, last;
  for (std::string_view token; !(token = next_token(rest)).empty(); last = token) {
    std::string_view ahead = rest;
    if (last == ".section") {
      open = &sections_[token];
      labels[token] = 0;
    } else if (next_token(ahead) == ":") {
      labels[token] = open != nullptr ? open->size() : offset + (token.data() - text.data());
    } else if (open == nullptr || token.find_first_of("{}:+-") == 0) {
      if (token == "}") open = nullptr;
    } else if (token == ".b8" || token == ".b16" || token == ".b32" || token == ".b64") {
      bytes = std::stoi(std::string(token.substr(2))) / 8;
    } else {
      const std::optional<suite::Number> number = suite::parse_number(token);
      const bool goes_on = last == "+" || (last == "-" && !number);
      if (!goes_on || open->size() < bytes) open->append(bytes, '\0');
      const std::uint64_t value = number ? suite::whole_number(*number).value_or(0) : 0;
      add_to(*open, open->size() - bytes, bytes, last == "-" ? -value : value);
      if (!number) patches.push_back({open, open->size() - bytes, bytes, token, last == "-"});
    }
  }
  for (const Patch& patch : patches) {
    const auto [label, is_new] = labels.try_emplace(patch.name, first_symbol + symbols_.size());
    if (is_new) symbols_.push_back(patch.name);
    add_to(*patch.section, patch.at, patch.bytes, patch.is_subtracted ? -label->second : label->second);
  }
}

Cursor Info::section(std::string_view name, std::uint64_t from) const {
  const auto found = sections_.find(name);
  Cursor cursor{found != sections_.end() ? std::string_view(found->second) : ""};
  cursor.take(from);
  return cursor;
}

void Info::read_unit(Cursor& info) {
  const char* const start = section(".debug_info").rest.data();
  const std::uint64_t unit = info.rest.data() - start;
  Cursor from{info.take(info.fixed(4))};
  const auto version = static_cast<unsigned>(from.fixed(2));
  if (version < 2 || version > 4) refuse(fmt::format("version {} of DWARF is not implemented", version));
  const auto abbreviations = read_abbreviations(section(".debug_abbrev", from.fixed(4)));
  address_bytes = from.fixed(1) == 4 ? 4 : 8;
  for (std::vector<Entry*> open; !from.rest.empty();) {
    const std::uint64_t offset = from.rest.data() - start, code = from.leb();
    if (code == 0) {
      if (!open.empty()) open.pop_back();
      continue;
    }
    const auto abbreviation = abbreviations.find(code);
    if (abbreviation == abbreviations.end()) refuse("an entry has no abbreviation");
    if (open.size() == deepest_entry) refuse("its entries are nested too deeply");
    Entry& entry = entries_[offset] = {abbreviation->second.tag};
    for (const auto& [name, form] : abbreviation->second.forms)
      entry.attributes[name] = read_attribute(from, form, unit, version);
    (open.empty() ? units_ : open.back()->children).push_back(&entry);
    if (abbreviation->second.has_children) open.push_back(&entry);
  }
}

Attribute Info::read_attribute(Cursor& from, std::uint64_t form, std::uint64_t unit, unsigned version) const {
  const auto block = [&](std::uint64_t size) { return Attribute{0, from.take(size), true}; };
  // clang-format off
  switch (form) {
    case 0x01: return {from.fixed(address_bytes)};                       // addr
    case 0x03: return block(from.fixed(2));
    case 0x04: return block(from.fixed(4));
    case 0x05: return {from.fixed(2)};                                   // data2
    case 0x06: case 0x17: return {from.fixed(4)};                        // data4, sec_offset
    case 0x07: return {from.fixed(8)};
    case 0x08: return {0, from.string()};
    case 0x09: case 0x18: return block(from.leb());                      // block, exprloc
    case 0x0a: return block(from.fixed(1));
    case 0x0b: case 0x0c: return {from.fixed(1)};                        // data1, flag
    case 0x0d: case 0x0f: return {from.leb(form == 0x0d)};               // sdata, udata
    case 0x0e: return {0, section(".debug_str", from.fixed(4)).string()};
    case 0x10: return {from.fixed(version == 2 ? address_bytes : 4)};    // ref_addr
    case 0x11: case 0x12: case 0x13: case 0x14: return {unit + from.fixed(1U << (form - 0x11))};
    case 0x15: return {unit + from.leb()};
    case 0x19: return {1};                                               // flag_present
    default: refuse(fmt::format("the form {:#x} is not implemented", form));
  }
  // clang-format on
}

const Entry* Info::entry_at(std::uint64_t offset) const {
  const auto found = entries_.find(offset);
  return found != entries_.end() ? &found->second : nullptr;
}

std::string_view Info::symbol(std::uint64_t address) const {
  return address - first_symbol < symbols_.size() ? symbols_[address - first_symbol] : "";
}

std::string_view Info::location_in_list(std::uint64_t list, std::uint64_t address) const {
  for (Cursor from = section(".debug_loc", list);;) {
    const std::uint64_t first = from.fixed(address_bytes), end = from.fixed(address_bytes);
    if (first == 0 && end == 0) return {};
    const std::string_view expression = from.take(from.fixed(2));
    if (first <= address && address < end) return expression;
  }
}

}  // namespace ptxemu::debug::dwarf
