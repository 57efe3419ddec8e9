// Finds the public functions of a static runtime that has no symbols. From CUDA 12.0 to 13.5, these hold:
//
// - The table for unwinding says where each function starts.
// - A public function refers to its own name, for profilers, and to no other. It also calls a private one
//   that gives the runtime's state, which code outside the runtime cannot do.
// - The compiler's hooks have no such names, but stand together in one order, before the others.

#include <elf.h>

#include <cstring>

#include "runtime/redirect/runtime_copy.hpp"

namespace ptxemu::redirect {
namespace {

constexpr std::array hooks{"__cudaRegisterFatBinary",
                           "__cudaRegisterFatBinaryEnd",
                           "__cudaUnregisterFatBinary",
                           "__cudaRegisterVar",
                           "__cudaRegisterManagedVar",
                           "__cudaRegisterHostVar",
                           "__cudaRegisterFunction",
                           "__cudaInitModule",
                           "__cudaPushCallConfiguration",
                           "__cudaPopCallConfiguration",
                           "__cudaGetKernel",
                           "__cudaLaunchKernel",
                           "__cudaLaunchKernel_ptsz",
                           "__cudaRegisterUnifiedTable"};
// The hooks that can be known by themselves, and so vouch for the places of the others.
constexpr std::size_t init_module = 7, launch_kernel = 11, launch_kernel_ptsz = 12;

constexpr std::size_t most_runtime_bytes = 4 << 20, most_function_bytes = 4096, most_jump_bytes = 16;

// The object as it lies in memory.
class Image {
 public:
  explicit Image(const LoadedObject& object) : base_(object.base) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(object.file.data());
    segments_ = object.part<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    const auto found = std::ranges::find(segments_, Elf64_Word{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
    if (found != segments_.end()) read_starts(from(base_ + found->p_vaddr));
  }

  std::size_t function_count() const { return starts_.size(); }

  // With the padding that follows it. Empty for the last, and for one that is too long to be of interest.
  Code function(std::size_t index) const {
    if (index + 1 >= starts_.size()) return {};
    const std::size_t bytes = start_of(starts_[index + 1]) - start_of(starts_[index]);
    const Code rest = from(start_of(starts_[index]));
    return bytes <= std::min(rest.size(), most_function_bytes) ? rest.first(bytes) : Code();
  }

  Code function_at(std::uintptr_t address) const {
    const auto found =
        std::ranges::lower_bound(starts_, address, {}, [&](const Start& start) { return start_of(start); });
    return found != starts_.end() && start_of(*found) == address ? function(found - starts_.begin()) : Code();
  }

  // The one public name that it refers to, by itself or through a pointer; else null.
  const char* name_of(Code function) const {
    const char* found = nullptr;
    for (std::size_t offset = 0; offset < function.size(); ++offset) {
      const std::uintptr_t data = data_at(function, offset);
      if (data == 0) continue;
      const char* name = public_name_at(data);
      if (!name) name = public_name_at(pointer_at(data));
      if (name && found && std::strcmp(name, found) != 0) return nullptr;
      if (name) found = name;
    }
    return found;
  }

  std::uintptr_t first_callee_of(Code caller) const {
    for (std::size_t offset = 0; offset < caller.size(); ++offset) {
      const std::uintptr_t callee = callee_at(caller, offset);
      if (callee != 0 && !function_at(callee).empty()) return callee;
    }
    return 0;
  }

 private:
  struct Start {
    std::int32_t function, description;
  };

  // Linkers write the table in one encoding: a count of four bytes, and distances from the table's head.
  void read_starts(Code table) {
    struct Head {
      std::array<unsigned char, 4> encodings;
      std::int32_t descriptions;
      std::uint32_t count;
    };
    if (table.size() < sizeof(Head)) return;
    const auto* head = reinterpret_cast<const Head*>(table.data());
    if (head->encodings != std::array<unsigned char, 4>{1, 0x1b, 0x03, 0x3b}) return;
    if (head->count > (table.size() - sizeof(Head)) / sizeof(Start)) return;
    table_ = address_of(table);
    starts_ = {reinterpret_cast<const Start*>(head + 1), head->count};
  }

  std::uintptr_t start_of(const Start& start) const { return table_ + start.function; }

  // Up to the end of its segment. Empty if it cannot be read.
  Code from(std::uintptr_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
      const std::uintptr_t offset = address - base_ - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && offset < segment.p_filesz)
        return {reinterpret_cast<const unsigned char*>(address), segment.p_filesz - offset};
    }
    return {};
  }

  std::uintptr_t pointer_at(std::uintptr_t address) const {
    std::uintptr_t pointer = 0;
    if (const Code bytes = from(address); bytes.size() >= sizeof pointer)
      std::memcpy(&pointer, bytes.data(), sizeof pointer);
    return pointer;
  }

  const char* public_name_at(std::uintptr_t address) const {
    constexpr std::size_t longest = 100;
    const Code bytes = from(address);
    const auto* text = reinterpret_cast<const char*>(bytes.data());
    const std::size_t room = std::min(bytes.size(), longest), length = room > 0 ? strnlen(text, room) : 0;
    const std::string_view name(text, length);
    return length < room && RuntimeCopy::is_public(name) && name.find(' ') == std::string_view::npos
               ? text
               : nullptr;
  }

  std::uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  std::uintptr_t table_ = 0;
  std::span<const Start> starts_;
};

bool calls(Code function, std::uintptr_t callee) {
  for (std::size_t offset = 0; offset < function.size(); ++offset) {
    if (callee_at(function, offset) == callee) return true;
  }
  return false;
}

// If the hooks begin with this function, the one that gives the runtime's state; else 0.
std::uintptr_t state_getter_of_hooks_at(const Image& image, std::size_t first) {
  const auto hook = [&](std::size_t place) { return image.function(first + place); };
  const auto is_named = [&](Code function, std::string_view wanted) {
    const char* name = image.name_of(function);
    return name && name == wanted;
  };
  const auto jumps_to = [&](std::size_t place, std::string_view name) {
    return is_named(image.function_at(sole_jump_of(hook(place))), name);
  };
  if (hook(launch_kernel).size() > most_jump_bytes || hook(launch_kernel_ptsz).size() > most_jump_bytes ||
      !jumps_to(launch_kernel, "cudaLaunchKernel") ||
      !jumps_to(launch_kernel_ptsz, "cudaLaunchKernel_ptsz") ||
      !is_named(hook(init_module), hooks[init_module])) {
    return 0;
  }
  const std::uintptr_t getter = image.first_callee_of(hook(0));
  for (std::size_t place = 1; place <= init_module; ++place) {
    if (image.first_callee_of(hook(place)) != getter) return 0;
  }
  // Or else a release has added a hook among them.
  return image.first_callee_of(image.function(first - 1)) != getter ? getter : 0;
}

void use_copy_at(const Image& image, std::size_t first, std::uintptr_t state_getter, UseCopy* use) {
  RuntimeCopy copy;
  std::size_t index = first;
  for (const char* hook : hooks) copy.add(hook, image.function(index++));
  const std::uintptr_t end = address_of(image.function(first)) + most_runtime_bytes;
  for (; index < image.function_count() && address_of(image.function(index)) < end; ++index) {
    const Code function = image.function(index);
    const char* name = calls(function, state_getter) ? image.name_of(function) : nullptr;
    if (!name) continue;
    if (copy.has(name)) return;
    copy.add(name, function);
  }
  use(copy);
}

}  // namespace

void find_by_code(const LoadedObject& object, UseCopy* use) {
  const Image image(object);
  for (std::size_t first = 1; first + hooks.size() < image.function_count(); ++first) {
    if (const std::uintptr_t getter = state_getter_of_hooks_at(image, first))
      use_copy_at(image, first, getter, use);
  }
}

}  // namespace ptxemu::redirect
