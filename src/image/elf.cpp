#include "image/elf.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <memory>
#include <utility>

#include "image/fatbin.hpp"

namespace ptxemu::image {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

struct Section {
  std::string name;
  std::string_view bytes;
  bool code = false;
};

struct ElfFile {
  GElf_Ehdr header{};
  std::vector<Section> sections;  // Those that hold code or data.
};

[[noreturn]] void throw_libelf_error(std::string_view kind) {
  throw_malformed(fmt::format("the {} is malformed: {}", kind, elf_errmsg(-1)));
}

ElfHandle open_memory(std::string_view file) {
  [[maybe_unused]] static const unsigned agreed = elf_version(EV_CURRENT);
  // libelf writes to it only if asked to update the file.
  return {elf_memory(const_cast<char*>(file.data()), file.size()), elf_end};
}

ElfFile open_elf(std::string_view file) {
  const ElfHandle elf = open_memory(file);
  ElfFile result;
  std::size_t names = 0;
  if (!elf || gelf_getehdr(elf.get(), &result.header) == nullptr) throw_libelf_error("ELF file");
  if (result.header.e_shoff > file.size() ||
      std::uint64_t{result.header.e_shnum} * result.header.e_shentsize >
          file.size() - result.header.e_shoff) {
    throw_malformed("the ELF file is cut short");
  }
  if (elf_getshdrstrndx(elf.get(), &names) != 0) throw_libelf_error("ELF file");

  // Sections that overlap could make us read a small file for a very long time.
  std::uint64_t unclaimed = file.size();
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) throw_libelf_error("ELF file");
    if (header.sh_type != SHT_PROGBITS) continue;
    if (header.sh_offset > file.size() || header.sh_size > file.size() - header.sh_offset) {
      throw_malformed("a section of the ELF file reaches past its end");
    }
    const char* name = elf_strptr(elf.get(), names, header.sh_name);
    if (name == nullptr) throw_libelf_error("ELF file");
    if (header.sh_size > unclaimed) throw_malformed("the sections of the ELF file overlap");
    unclaimed -= header.sh_size;
    constexpr std::size_t telling_length = 32;  // The names of code sections hold whole C++ names.
    result.sections.push_back({{name, strnlen(name, telling_length)},
                               file.substr(header.sh_offset, header.sh_size),
                               (header.sh_flags & SHF_EXECINSTR) != 0});
  }
  return result;
}

// Version 8 of the cubin's ABI moved the number up by a byte.
int cubin_sm(const GElf_Ehdr& header) {
  return static_cast<int>((header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff);
}

Container::Role role_in(const Section& section) {
  if (section.name == ".nv_fatbin") return Container::Role::whole;
  return section.name == "__nv_relfatbin" ? Container::Role::relocatable : Container::Role::data;
}

template <class FileHeader, class SectionHeader>
std::uint64_t extent_of(const char* start) {
  FileHeader file;
  std::memcpy(&file, start, sizeof file);
  std::uint64_t end =
      std::max<std::uint64_t>({sizeof file, file.e_phoff + file.e_phnum * std::uint64_t{file.e_phentsize},
                               file.e_shoff + file.e_shnum * std::uint64_t{file.e_shentsize}});
  for (std::size_t i = 0; i < file.e_shnum; ++i) {
    SectionHeader section;
    std::memcpy(&section, start + file.e_shoff + i * file.e_shentsize, sizeof section);
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB) {
      end = std::max<std::uint64_t>(end, section.sh_offset + section.sh_size);
    }
  }
  return end;
}

}  // namespace

std::uint64_t elf_bytes(const void* start) {
  const char* bytes = static_cast<const char*>(start);
  return bytes[EI_CLASS] == ELFCLASS32 ? extent_of<Elf32_Ehdr, Elf32_Shdr>(bytes)
                                       : extent_of<Elf64_Ehdr, Elf64_Shdr>(bytes);
}

std::vector<Container> read_elf(std::string_view file, const Passed& passed) {
  const ElfFile elf = open_elf(file);
  if (elf.header.e_machine == EM_CUDA) {
    const Entry cubin{
        .kind = Entry::Kind::cubin, .sm = cubin_sm(elf.header), .payload = file, .bytes = file.size()};
    return {Container{.entries = {cubin}}};
  }
  std::vector<Container> containers;
  for (const Section& section : elf.sections) {
    if (section.code) continue;
    std::ranges::move(read_fatbins(section.bytes, role_in(section), passed), std::back_inserter(containers));
  }
  return containers;
}

std::vector<Container> read_archive(std::string_view file, const Passed& passed) {
  const ElfHandle archive = open_memory(file);
  if (!archive) throw_libelf_error("static library");
  std::vector<Container> containers;
  for (Elf_Cmd command = ELF_C_READ_MMAP; command != ELF_C_NULL;) {
    const ElfHandle member(elf_begin(-1, command, archive.get()), elf_end);
    const Elf_Arhdr* header = member ? elf_getarhdr(member.get()) : nullptr;
    if (header == nullptr) throw_libelf_error("static library");
    const std::string_view bytes =
        file.substr(std::min<std::size_t>(elf_getbase(member.get()), file.size()), header->ar_size);
    if (bytes.starts_with(elf_magic)) {
      for (Container& container : read_elf(bytes, passed)) {
        container.member = header->ar_name;
        containers.push_back(std::move(container));
      }
    }
    command = elf_next(member.get());
  }
  return containers;
}

Cubin read_cubin(std::string_view file) {
  Cubin cubin;
  for (const Section& section : open_elf(file).sections) {
    if (section.code && !section.bytes.empty()) cubin.has_code = true;
    if (section.name.starts_with(".nv_debug_ptx_txt")) {
      // Each line ends in a NUL.
      std::ranges::replace(cubin.listings.emplace_back(section.bytes), '\0', '\n');
    }
  }
  return cubin;
}

}  // namespace ptxemu::image
