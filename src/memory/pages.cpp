#include "memory/pages.hpp"

#include <sys/mman.h>

#include <new>

#include "memory/windows.hpp"

namespace ptxemu::memory {
namespace {

constexpr std::size_t vector_alignment = 64;
constexpr std::size_t least_mapped = std::size_t{256} << 10;
// Huge pages spare the TLB. A larger block may well be touched sparsely, and would then swell.
constexpr std::size_t most_on_huge_pages = std::size_t{512} << 20;

// Linux aligns a mapping for huge pages only if it consists of whole ones.
std::size_t mapped_bytes(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  return bytes < 2 * huge_page || bytes > most_on_huge_pages ? bytes : align_up(bytes, huge_page);
}

}  // namespace

Pages::Pages(std::size_t bytes) {
  if (bytes < least_mapped) {
    // glibc does not reuse an aligned block for the next of the same size.
    auto* const block = new std::byte[align_up(bytes, 4) + vector_alignment]();
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block) % vector_alignment;
    data_ = {block + lead, Release{bytes, lead}};
    return;
  }
  void* mapped = mmap(nullptr, mapped_bytes(bytes), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  if (bytes <= most_on_huge_pages) madvise(mapped, mapped_bytes(bytes), MADV_HUGEPAGE);
  data_ = {static_cast<std::byte*>(mapped), Release{bytes, 0}};
}

void Pages::Release::operator()(std::byte* data) const {
  if (bytes < least_mapped) {
    delete[] (data - lead);
  } else {
    munmap(data, mapped_bytes(bytes));
  }
}

}  // namespace ptxemu::memory
