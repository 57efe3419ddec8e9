// The library that `ptxemu exec` preloads. NVIDIA's runtime cannot work on our driver, so wherever a copy
// of it enters the process, each of its public functions is made to begin with a jump to ours. That covers
// the static one in a program or a Python extension, and a shared one that is found by RPATH or by its path.
//
// Every child process loads this, so it uses only the C library.

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>

namespace {

struct SymbolTable {
  std::span<const Elf64_Sym> symbols;
  std::span<const char> names;

  // Null unless it is a function that the object defines.
  const char* function_name(const Elf64_Sym& symbol) const {
    const bool defined = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
    return defined && symbol.st_name < names.size() ? &names[symbol.st_name] : nullptr;
  }

  bool defines(const char* wanted) const {
    return std::ranges::any_of(symbols, [&](const Elf64_Sym& symbol) {
      const char* name = function_name(symbol);
      return name && std::strcmp(name, wanted) == 0;
    });
  }
};

// Empty if it is not all inside the file.
template <class T>
std::span<const T> part_of(std::span<const char> file, std::size_t offset, std::size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
}

// The full table, or in a stripped file that of the exported names.
SymbolTable symbols_of(std::span<const char> file) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file.data());
  const auto sections = part_of<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end())
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};
  const Elf64_Shdr& names = sections[table->sh_link];
  return {part_of<Elf64_Sym>(file, table->sh_offset, table->sh_size),
          part_of<char>(file, names.sh_offset, names.sh_size)};
}

// Ours of the same release; null if the object holds no runtime, or ours, or one from before CUDA 12.
void* replacement_for(const SymbolTable& table) {
  if (!table.defines("__cudaRegisterFatBinary") || table.defines("ptxemu_runtime_release")) return nullptr;
  const bool is_12 = table.defines("cudaGetDeviceProperties_v2");
  if (!is_12 && table.defines("cudaThreadSynchronize")) return nullptr;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&replacement_for), &self);
  const auto folder = static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s/libcudart.so.%d", folder, self.dli_fname, is_12 ? 12 : 13);
  void* ours = dlopen(path.data(), RTLD_NOW);
  if (!ours) std::fprintf(stderr, "ptxemu: %s\n", dlerror());
  return ours;
}

// A shorter function than the jump still has room for it, up to the next multiple of 16.
bool write_jump(std::uintptr_t from, std::size_t size, const void* to) {
  std::array<unsigned char, 12> jump{0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};  // mov rax, to; jmp rax
  std::memcpy(&jump[2], static_cast<const void*>(&to), sizeof to);
  if (size < jump.size() && from % 16 != 0) return false;
  const std::size_t lead = from % static_cast<std::size_t>(getpagesize());
  void* page = reinterpret_cast<void*>(from - lead);
  if (mprotect(page, lead + jump.size(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  std::memcpy(reinterpret_cast<void*>(from), jump.data(), jump.size());
  return mprotect(page, lead + jump.size(), PROT_READ | PROT_EXEC) == 0;
}

void redirect(const link_map& object, const SymbolTable& table) {
  void* ours = replacement_for(table);
  if (!ours) return;
  for (const Elf64_Sym& symbol : table.symbols) {
    const char* name = table.function_name(symbol);
    if (!name || std::strncmp(name + std::strspn(name, "_"), "cuda", 4) != 0) continue;
    const void* target = dlsym(ours, name);
    if (target && !write_jump(object.l_addr + symbol.st_value, symbol.st_size, target)) {
      std::fprintf(stderr, "ptxemu: cannot redirect %s; relink with `nvcc -cudart shared`\n", name);
    }
  }
  dlerror();
}

void inspect(const link_map& object) {
  const int file = open(*object.l_name != '\0' ? object.l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* contents = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (contents == MAP_FAILED) return;
  redirect(object, symbols_of({static_cast<const char*>(contents), size}));
  munmap(contents, size);
}

// Not left to the hook below, which some linkers leave out of programs.
__attribute__((constructor)) void inspect_program() {
  const int error = errno;
  inspect(*_r_debug.r_map);
  errno = error;
}

}  // namespace

// A hook meant for the profiler. The start-up code of each library calls it, if it exists,
// before that object's constructors, which are the first to call the runtime.
extern "C" __attribute__((visibility("default"))) void __gmon_start__() {
  const int error = errno;
  Dl_info unused{};
  void* object = nullptr;
  if (dladdr1(__builtin_return_address(0), &unused, &object, RTLD_DL_LINKMAP) != 0 &&
      object != _r_debug.r_map) {
    inspect(*static_cast<link_map*>(object));
  }
  errno = error;
}
