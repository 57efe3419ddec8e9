#include "memory/pages.hpp"

#include <sys/mman.h>

#include <new>

namespace ptxemu::memory {
namespace {

constexpr std::align_val_t vector_alignment{64};
constexpr std::size_t least_mapped = std::size_t{256} << 10;
// Huge pages spare the TLB. A larger block may well be touched sparsely, and would then swell.
constexpr std::size_t most_on_huge_pages = std::size_t{512} << 20;

}  // namespace

Pages::Pages(std::size_t bytes) {
  if (bytes < least_mapped) {
    data_ = {new (vector_alignment) std::byte[bytes](), Release{bytes}};
    return;
  }
  void* mapped =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  if (bytes <= most_on_huge_pages) madvise(mapped, bytes, MADV_HUGEPAGE);
  data_ = {static_cast<std::byte*>(mapped), Release{bytes}};
}

void Pages::Release::operator()(std::byte* data) const {
  if (bytes < least_mapped) {
    operator delete[](data, vector_alignment);
  } else {
    munmap(data, bytes);
  }
}

}  // namespace ptxemu::memory
