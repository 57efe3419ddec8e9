// The DWARF that `nvcc -G` writes into the sections of a module, as a tree.
//
// Its sections are text with names in it, for ptxas to assemble. Here, the address of a label is its offset
// in the PTX, and that of a variable stands for its name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ptxemu::debug::dwarf {

// Reads bytes from the front. Throws UsageError at their end.
struct Cursor {
  std::string_view take(std::uint64_t count);
  std::uint64_t fixed(unsigned bytes);
  std::uint64_t leb(bool is_signed = false);
  std::string_view string();

  std::string_view rest;
};

struct Attribute {
  std::uint64_t number = 0;  // For a reference, the offset of its entry.
  std::string_view bytes{};  // Of a string or a block.
  bool is_block = false;
};

struct Entry {
  std::uint64_t tag = 0;
  std::map<std::uint64_t, Attribute> attributes{};
  std::vector<const Entry*> children{};
};

// Of one text. A module that was linked has several.
class Info {
 public:
  // The text begins at `offset` in the module's. Throws UsageError.
  Info(std::string_view text, std::size_t offset);
  Info(const Info&) = delete;
  Info& operator=(const Info&) = delete;

  const std::vector<const Entry*>& units() const { return units_; }
  const Entry* entry_at(std::uint64_t offset) const;
  // The variable that has that address; empty if none does.
  std::string_view symbol(std::uint64_t address) const;
  // The expression for that address, from a list of them. Empty if there is none.
  std::string_view location_in_list(std::uint64_t list, std::uint64_t address) const;

  unsigned address_bytes = 8;

 private:
  void assemble(std::string_view text, std::size_t offset);
  void read_unit(Cursor& info);
  Attribute read_attribute(Cursor& from, std::uint64_t form, std::uint64_t unit, unsigned version) const;
  Cursor section(std::string_view name, std::uint64_t from = 0) const;

  std::map<std::string_view, std::string> sections_;
  std::vector<std::string_view> symbols_;
  std::map<std::uint64_t, Entry> entries_;
  std::vector<const Entry*> units_;
};

}  // namespace ptxemu::debug::dwarf
