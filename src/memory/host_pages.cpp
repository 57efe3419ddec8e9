#include "memory/host_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include <tuple>
#include <utility>
#include "memory/windows.hpp"

namespace ptxemu::memory {
namespace {

constexpr std::uint32_t poison_word = 0x7ff5'd3a9;
constexpr std::uint64_t poison_file_bytes = 4 << 20;
// Among more words than this, one of random data may well equal the poison, so two neighbours have to.
constexpr std::uint64_t most_bytes_judged_by_one_word = 1 << 20;

constexpr std::uint64_t slab_bytes = 64 << 20;
constexpr std::uint64_t most_retired_bytes = std::uint64_t{16} << 30;
constexpr std::uint64_t least_host_gap = 256 << 10, most_host_gap = 64 << 20;
// Past so many live allocations, small ones share pages.
constexpr std::uint64_t most_spread_allocations = 4096, crowded_host_gap = 512;

std::uint64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

}  // namespace

bool is_poisoned(const std::byte* allocation, std::uint64_t bytes, std::uint64_t offset) {
  const auto holds_poison = [&](std::uint64_t at) {
    return at >= bytes ||
           std::memcmp(allocation + at, &poison_word, std::min<std::uint64_t>(4, bytes - at)) == 0;
  };
  if (!holds_poison(offset)) return false;
  if (bytes - offset < 4) return holds_poison(offset - 4);
  return bytes <= most_bytes_judged_by_one_word || holds_poison(offset - 4) || holds_poison(offset + 4);
}

HostPages::~HostPages() {
  for (const auto& [first, slab] : slabs_) munmap(first, slab.bytes);
  if (poison_file_ >= 0) close(poison_file_);
}

HostPages::Slabs::iterator HostPages::add_slab(std::uint64_t least_bytes) {
  const std::uint64_t bytes = std::max(least_bytes, slab_bytes);
  while (true) {
    void* const first =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (first != MAP_FAILED) {
      if (least_bytes < slab_bytes) madvise(first, bytes, MADV_NOHUGEPAGE);
      return slabs_.emplace(static_cast<std::byte*>(first), Slab{bytes}).first;
    }
    if (retired_.empty()) throw std::bad_alloc();
    release_oldest();
  }
}

void HostPages::release_oldest() {
  const Slabs::iterator slab = retired_.front();
  retired_.pop_front();
  retired_bytes_ -= slab->second.bytes;
  munmap(slab->first, slab->second.bytes);
  slabs_.erase(slab);
}

void HostPages::retire(Slabs::iterator slab) {
  // A mapping put in its place gives back the pages, and the tables for them.
  std::ignore = mmap(slab->first, slab->second.bytes, PROT_NONE,
                     MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  retired_.push_back(slab);
  retired_bytes_ += slab->second.bytes;
  while (retired_bytes_ > most_retired_bytes && retired_.size() > 1) release_oldest();
}

// Most of a large allocation is mapped from one file of poison, so that it takes no memory until it is
// written.
void HostPages::poison(std::byte* first, std::uint64_t bytes) {
  if (bytes >= poison_file_bytes && poison_file_ < 0) {
    const std::vector<std::uint32_t> words(poison_file_bytes / 4, poison_word);
    const int file = memfd_create("ptxemu-poison", MFD_CLOEXEC);
    if (write(file, words.data(), poison_file_bytes) != static_cast<ssize_t>(poison_file_bytes)) {
      close(file);
      throw std::bad_alloc();
    }
    poison_file_ = file;
  }
  for (; bytes >= poison_file_bytes; bytes -= poison_file_bytes, first += poison_file_bytes) {
    if (mmap(first, poison_file_bytes, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE,
             poison_file_, 0) == MAP_FAILED)
      throw std::bad_alloc();
  }
  std::fill_n(reinterpret_cast<std::uint32_t*>(first), (bytes + 3) / 4, poison_word);
}

bool HostPages::shares_pages(std::uint64_t bytes) const {
  return live_ >= most_spread_allocations && bytes < page_bytes();
}

std::byte* HostPages::allocate(std::uint64_t bytes, bool poisoned) {
  const bool is_packed = shares_pages(bytes);
  const std::uint64_t alignment = is_packed ? crowded_host_gap : page_bytes();
  const std::uint64_t gap =
      is_packed ? crowded_host_gap : align_up(std::clamp(bytes, least_host_gap, most_host_gap), alignment);
  const std::uint64_t room = align_up(bytes, alignment) + 2 * gap;
  if (open_ == slabs_.end() || align_up(open_->second.used, alignment) + room > open_->second.bytes) {
    if (const auto full = std::exchange(open_, slabs_.end()); full != slabs_.end() && full->second.live == 0)
      retire(full);
    open_ = add_slab(room);
  }
  Slab& slab = open_->second;
  const std::uint64_t start = align_up(slab.used, alignment);
  std::byte* const first = open_->first + start + gap;
  slab.used = start + room;
  if (poisoned) poison(first, bytes);
  ++slab.live;
  ++live_;
  return first;
}

void HostPages::free(std::byte* first, std::uint64_t bytes) {
  const auto slab = std::prev(slabs_.upper_bound(first));
  --live_;
  if (--slab->second.live == 0 && slab != open_) return retire(slab);
  if (bytes >= page_bytes())  // A smaller one may share its page.

    madvise(first, bytes, MADV_DONTNEED);
}

}  // namespace ptxemu::memory
