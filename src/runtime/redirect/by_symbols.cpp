#include <elf.h>

#include <cstring>

#include "runtime/redirect/runtime_copy.hpp"

namespace ptxemu::redirect {
namespace {

struct SymbolTable {
  std::span<const Elf64_Sym> symbols;
  std::span<const char> names;

  const char* name_of(const Elf64_Sym& symbol) const {
    return symbol.st_name < names.size() ? &names[symbol.st_name] : "";
  }

  bool lists(const char* wanted, bool (*as)(const Elf64_Sym&)) const {
    return std::ranges::any_of(symbols, [&](const Elf64_Sym& symbol) {
      return as(symbol) && std::strcmp(name_of(symbol), wanted) == 0;
    });
  }
};

bool is_imported(const Elf64_Sym& symbol) { return symbol.st_shndx == SHN_UNDEF; }

bool is_own_function(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && !is_imported(symbol);
}

Code code_of(const Elf64_Sym& symbol, std::uintptr_t base) {
  return {reinterpret_cast<const unsigned char*>(base + symbol.st_value), symbol.st_size};
}

SymbolTable symbols_of(const LoadedObject& object, Elf64_Word type) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(object.file.data());
  const auto sections = object.part<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto table = std::ranges::find(sections, type, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};
  const Elf64_Shdr& names = sections[table->sh_link];
  return {object.part<Elf64_Sym>(table->sh_offset, table->sh_size),
          object.part<char>(names.sh_offset, names.sh_size)};
}

void use_functions_of(const SymbolTable& table, std::uintptr_t base, UseCopy* use) {
  RuntimeCopy copy;
  for (const Elf64_Sym& symbol : table.symbols) {
    if (is_own_function(symbol) && RuntimeCopy::is_public(table.name_of(symbol))) {
      copy.add(table.name_of(symbol), code_of(symbol, base));
    }
  }
  use(copy);
}

}  // namespace

bool find_by_symbols(const LoadedObject& object, UseCopy* use) {
  SymbolTable table = symbols_of(object, SHT_SYMTAB);
  if (table.symbols.empty()) table = symbols_of(object, SHT_DYNSYM);
  if (!table.lists("__cudaRegisterFatBinary", is_own_function)) return false;
  if (!table.lists("ptxemu_runtime_release", is_own_function)) use_functions_of(table, object.base, use);
  return true;
}

void for_each_export(const LoadedObject& object, void* data, void (*use)(void*, const char*, Code)) {
  const SymbolTable table = symbols_of(object, SHT_DYNSYM);
  for (const Elf64_Sym& symbol : table.symbols) {
    if (is_own_function(symbol)) use(data, table.name_of(symbol), code_of(symbol, object.base));
  }
}

bool may_hold_a_runtime(const LoadedObject& object) {
  const SymbolTable table = symbols_of(object, SHT_DYNSYM);
  return table.lists("dlvsym", is_imported) && table.lists("shmget", is_imported);
}

}  // namespace ptxemu::redirect
