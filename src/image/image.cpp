#include "image/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "host/formats.hpp"
#include "image/elf.hpp"
#include "image/fatbin.hpp"

namespace ptxemu::image {
namespace {

// What nvcc hands to __cudaRegisterFatBinary.
struct FatbinWrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const void* fatbin;
  const void* const* units;  // In version 2, after separate compilation: those to link, and then null.
};

constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";

// It may be a short text, so no byte past a NUL is read.
bool has_magic(const void* start, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(start), magic.data(), magic.size()) == 0;
}

const FatbinWrapper& wrapper_at(const void* start) { return *static_cast<const FatbinWrapper*>(start); }

std::string_view extent_at(const void* start) {
  if (has_magic(start, wrapper_magic)) start = wrapper_at(start).fatbin;
  if (start == nullptr) return {};
  const char* const bytes = static_cast<const char*>(start);
  if (has_magic(start, fatbin_magic)) return {bytes, fatbin_bytes(start)};
  if (has_magic(start, elf_magic)) return {bytes, elf_bytes(start)};
  return bytes;
}

// Up to its NUL, unless it is plainly no PTX, which then is not read to its end. Anything with one of these
// words goes to the compiler, which says what is wrong with it.
std::optional<std::string_view> as_ptx(std::string_view image) {
  constexpr std::size_t head_bytes = 1 << 20;
  const std::size_t start = image.substr(0, head_bytes).find_first_not_of(" \t\r\n");
  const std::string_view opening = start == std::string_view::npos ? "" : image.substr(start, 2);
  // Only comments can put off the header.
  const bool commented = opening == "//" || opening == "/*";
  const std::string_view searched = commented ? image : image.substr(0, head_bytes);
  const std::string_view text = searched.substr(0, searched.find('\0'));
  const bool found =
      std::ranges::any_of(std::initializer_list<std::string_view>{".version", ".target", ".entry", ".func"},
                          [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
  return found ? std::optional(image.substr(0, image.find('\0'))) : std::nullopt;
}

[[noreturn]] void refuse_image(const char* message, std::string cause, std::string cure) {
  throw Error(Status::invalid_image,
              {{.message = message, .cause = std::move(cause), .cure = std::move(cure)}}, "");
}

[[noreturn]] void refuse_stranger(std::string_view image) {
  const char* const message = image.empty() ? "the image is empty" : "not PTX, a fat binary or an ELF file";
  if (host::is_utf16(image)) {
    refuse_image(
        message, "It is text in the UTF-16 encoding, as PowerShell's > writes it, and PTX is ASCII.",
        "Convert it, as with `iconv -f UTF-16 -t ASCII`, or let the compiler write the file with -o.");
  }
  if (const host::Format* format = host::format_of(image))
    refuse_image(message, fmt::format("It is {}.", format->description), "Give the module itself.");
  refuse_image(message, "PTX is text that starts with a .version directive, and this has none.",
               "Compile CUDA source first, for example with `nvcc -ptx`.");
}

// "machine code for sm_75, sm_80 and PTX for sm_90"
std::string list_contents(const Container& container) {
  std::vector<std::string> parts;
  for (const auto& [kind, noun] :
       {std::pair(Entry::Kind::cubin, "machine code"), std::pair(Entry::Kind::ptx, "PTX"),
        std::pair(Entry::Kind::other, "intermediate code")}) {
    const std::vector<std::string> names = target_names(container, kind);
    if (!names.empty()) parts.push_back(fmt::format("{} for {}", noun, fmt::join(names, ", ")));
  }
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, " and "));
}

// Why none of it is for a GPU.
std::string rule_against(const Container& container, int device) {
  for (const Entry& entry : container.entries) {
    if (entry.kind == Entry::Kind::other || entry.suffix == isa::Target::Suffix::none || entry.sm > device)
      continue;
    return fmt::format(
        "code for {} is specific to {}, and runs on no later GPU", target_name(entry),
        entry.suffix == isa::Target::Suffix::family ? "its family" : fmt::format("sm_{}", entry.sm));
  }
  if (std::ranges::all_of(container.entries,
                          [](const Entry& entry) { return entry.kind == Entry::Kind::other; }))
    return "only a linker can make code for a GPU from that";
  return "machine code runs only within its generation, and PTX on no GPU below its target";
}

// The PTX of the containers that are `wanted`: their own, or else what their cubins carry.
Ptx ptx_in(std::span<const Container> containers, const Gpu& gpu, auto wanted) {
  Ptx found;
  std::vector<const Entry*> entries;
  std::uint64_t bytes = 0;
  for (const Container& container : containers) {
    const Entry* ptx = best_ptx(container, gpu.sm);
    const Entry* cubin = best_cubin(container, gpu.sm);
    const Entry* entry = ptx != nullptr ? ptx : cubin;
    if (entry == nullptr || !wanted(container)) continue;
    entries.push_back(entry);
    found.relocatable |= container.role == Container::Role::relocatable;
    found.compiled &= cubin != nullptr;
    found.assembled &= std::ranges::count(container.entries, Entry::Kind::cubin, &Entry::kind) != 0;
    check_size(*entry);
    if (ptx != nullptr) check_size(bytes += ptx->bytes);
  }
  for (const Entry* entry : entries) {
    if (entry->kind == Entry::Kind::ptx) {
      found.texts.push_back(unpack(*entry));
      continue;
    }
    Cubin cubin = read_cubin(unpack(*entry));
    found.relocatable |= cubin.linked;
    for (std::string& listing : cubin.listings) {
      check_size(bytes += listing.size());
      found.texts.push_back(std::move(listing));
    }
  }
  return found;
}

}  // namespace

void naming(const std::string& name, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic& diagnostic : diagnostics) diagnostic.file = name;
    throw Error(error.status(), std::move(diagnostics), error.log());
  }
}

std::vector<Container> containers(std::string_view image, const Passed& passed) {
  if (image.starts_with(fatbin_magic)) return read_fatbins(image, Container::Role::whole, passed);
  if (image.starts_with(elf_magic) || image.starts_with(archive_magic)) {
    auto found = image.starts_with(elf_magic) ? read_elf(image, passed) : read_archive(image, passed);
    if (found.empty()) {
      refuse_image("no GPU code in this file", "It holds no fat binary.",
                   "Give the file that nvcc or clang compiled the kernels into, or the PTX that it loads.");
    }
    return found;
  }
  const auto text = as_ptx(image);
  if (!text) refuse_stranger(image);
  return {Container{.entries = {Entry{.payload = *text, .bytes = text->size()}}}};
}

Error no_ptx_error(const Container& container, const std::string& name, const Gpu& gpu) {
  const bool runs_on_hardware = best_cubin(container, gpu.sm) != nullptr;
  Diagnostic diagnostic{
      .message = fmt::format("no {} for the {} (sm_{})", runs_on_hardware ? "PTX" : "code", gpu.name, gpu.sm),
      .file = name,
      .cause =
          fmt::format("It holds {}; {}.", list_contents(container),
                      runs_on_hardware ? "the real GPU would take the machine code, which ptxemu cannot run"
                                       : rule_against(container, gpu.sm)),
      .cure = fmt::format("Rebuild it with PTX for this GPU or an older one, as with `nvcc -gencode "
                          "arch=compute_{0},code=compute_{0}`.",
                          gpu.sm)};
  return {Status::no_binary_for_gpu, {std::move(diagnostic)}, ""};
}

Ptx ptx_for(std::string_view image, const std::string& name, const Gpu& gpu) {
  Ptx ptx;
  naming(name, [&] {
    const std::vector<Container> all = containers(image);
    const auto gather = [&](auto wanted) { ptx = ptx_in(all, gpu, wanted); };
    // PTX proper; else that which cubins carry, since with -rdc=true they would repeat it; else what is left.
    gather(
        [&](const Container& each) { return each.role != Container::Role::data && best_ptx(each, gpu.sm); });
    if (ptx.texts.empty()) gather([](const Container& each) { return each.role == Container::Role::whole; });
    if (ptx.texts.empty()) gather([](const Container& each) { return each.role != Container::Role::whole; });
    if (ptx.texts.empty()) throw no_ptx_error(catalogue(all), name, gpu);
  });
  return ptx;
}

std::vector<std::string_view> images_at(const void* start) {
  std::vector<std::string_view> images;
  if (has_magic(start, wrapper_magic) && wrapper_at(start).version == 2) {
    for (const auto* unit = wrapper_at(start).units; unit != nullptr && *unit != nullptr; ++unit)
      images.push_back(extent_at(*unit));
  }
  if (images.empty()) images.push_back(extent_at(start));
  return images;
}

}  // namespace ptxemu::image
