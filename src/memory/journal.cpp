#include "memory/journal.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <ranges>
#include <thread>
#include <utility>
#include "memory/windows.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace ptxemu::memory {
namespace {

constexpr std::uint64_t room_bytes = 4 << 20;
constexpr std::size_t most_spare_rooms = 64;
constexpr std::uint64_t most_counted_pages = 1024;

// The copy is seldom read, so it had better not pass through the cache.
void copy_past_cache(std::byte* to, const std::byte* from, std::uint64_t count) {
  std::uint64_t done = 0;
#if defined(__SSE2__)
  for (; done + 16 <= count; done += 16)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
#endif
  std::memcpy(to + done, from + done, count - done);
}

}  // namespace

Journal::Account::Account(const Allocation& of)
    : allocation_{.kind = of.kind,
                  .address = of.address,
                  .bytes = of.bytes,
                  .host = of.host,
                  .written = of.written},
      is_exact_(of.is_open()),
      pages_(of.bytes / page_bytes + 1),
      pages_left_(is_exact_ || of.bytes > most_counted_pages * page_bytes
                      ? -1
                      : static_cast<std::int64_t>((of.bytes + page_bytes - 1) / page_bytes)) {}

Journal::Journal(Heap& heap, unsigned threads) : heap_(heap) {
  while (keepers_.size() < threads) keepers_.emplace_back(*this);
}

void Journal::begin() {
  for (Keeper& keeper : keepers_) {
    keeper.pages_.clear();
    keeper.rooms_.resize(std::min(keeper.rooms_.size(), most_spare_rooms / keepers_.size() + 1));
    keeper.used_bytes_ = 0;
  }
  accounts_.clear();
  rooms_in_use_ = 0;
  is_complete_ = true;
  heap_changes_ = {};
  heap_.note_changes_in(&heap_changes_);
}

std::byte* Journal::Keeper::take_room(std::uint64_t count) {
  if (used_bytes_ % room_bytes + count > room_bytes) used_bytes_ = align_up(used_bytes_, room_bytes);
  if (used_bytes_ % room_bytes == 0 && ++journal_.rooms_in_use_ > most_kept_bytes / room_bytes)
    throw std::bad_alloc();
  if (used_bytes_ / room_bytes == rooms_.size()) rooms_.emplace_back(room_bytes);
  const std::uint64_t at = std::exchange(used_bytes_, used_bytes_ + align_up(count, 64));
  return rooms_[at / room_bytes].data() + at % room_bytes;
}

Journal::Page& Journal::Keeper::add_page(Account& account, std::uint64_t number) {
  const Allocation& allocation = account.allocation_;
  const std::uint64_t first = number * page_bytes, count = std::min(page_bytes, allocation.bytes - first);
  const Written* const state = allocation.written.get();
  // A block of the heap starts with what an earlier one left.
  const bool is_blank =
      state != nullptr && allocation.kind != Allocation::Kind::heap && state->is_untouched(first, count);
  std::byte* const copy = is_blank ? nullptr : take_room(count);
  Page& page = pages_.emplace_back(&account, first, count, copy, Written(count), Written(count));
  if (is_blank) return page;
  page.state.copy(0, state, first, count);
  if (!account.is_exact()) copy_past_cache(copy, allocation.host + first, count);
  return page;
}

Journal::Page& Journal::Keeper::page_of(Account& account, std::uint64_t number) {
  std::atomic<Page*>& entry = account.pages_[number];
  Page* page = entry.load(std::memory_order_acquire);
  if (page == nullptr && entry.compare_exchange_strong(page, &journal_.being_kept_)) {
    page = &add_page(account, number);
    entry.store(page, std::memory_order_release);
    if (account.pages_left_.load(std::memory_order_relaxed) > 0) --account.pages_left_;
  }
  for (; !is_kept(page); page = entry.load(std::memory_order_acquire)) {
    if (!journal_.is_complete_) throw std::bad_alloc();
    std::this_thread::yield();
  }
  return *page;
}

void Journal::keep_exactly(Page& page, std::uint64_t first, std::uint64_t count) {
  const std::lock_guard lock(page.mutex);
  const std::byte* const now = page.account->allocation_.host + page.first;
  if (page.changed.all(first, count)) return;
  if (page.changed.none(first, count)) {
    std::memcpy(page.bytes + first, now + first, count);
  } else {
    for (std::uint64_t at = first; at < first + count; ++at) {
      if (page.changed.none(at, 1)) page.bytes[at] = now[at];
    }
  }
  page.changed.set(first, count);
}

void Journal::Keeper::keep_pages(Account& account, std::uint64_t first, std::uint64_t count) {
  if (!journal_.is_complete_) return;
  try {
    for (std::uint64_t at = first, end = first + count; at < end; at += page_bytes - at % page_bytes) {
      Page& page = page_of(account, at / page_bytes);
      if (account.is_exact())
        keep_exactly(page, at % page_bytes, std::min(end - at, page_bytes - at % page_bytes));
    }
  } catch (const std::bad_alloc&) {
    journal_.is_complete_ = false;
  }
}

void Journal::Keeper::keep_bytes(Account& account, std::uint64_t line, std::uint64_t bytes) {
  while (bytes != 0) {
    const unsigned first = std::countr_zero(bytes), count = std::countr_one(bytes >> first);
    keep_pages(account, line * 64 + first, count);
    bytes &= bytes + (bytes & -bytes);
  }
}

// Blocks of the heap can have had the same bytes. A kernel that allocates them has one keeper.
template <class Visit>
void Journal::for_each_page_backwards(Visit visit) const {
  std::atomic_thread_fence(std::memory_order_seq_cst);  // For the copies that went past the cache.
  for (const Keeper& keeper : keepers_) {
    for (const Page& page : std::views::reverse(keeper.pages_)) visit(page);
  }
}

void Journal::put_back(const Page& page, std::byte* bytes, Written* state) {
  if (state != nullptr) state->copy(page.first, &page.state, 0, page.count);
  if (bytes == nullptr) return;
  if (page.bytes == nullptr) {
    std::memset(bytes + page.first, 0, page.count);
  } else if (!page.account->is_exact() || page.changed.all()) {
    std::memcpy(bytes + page.first, page.bytes, page.count);
  } else {
    for (std::uint64_t at = 0; at < page.count; ++at) {
      if (page.changed.all(at, 1)) bytes[page.first + at] = page.bytes[at];
    }
  }
}

void Journal::undo() {
  for_each_page_backwards([](const Page& page) {
    put_back(page, page.account->allocation_.host, page.account->allocation_.written.get());
  });
  heap_.undo(heap_changes_);
  begin();
}

std::optional<Allocation> Journal::block_before(std::uint64_t address) const {
  return heap_.block_before(heap_changes_, address);
}

void Journal::rewind(const Allocation& allocation, std::span<std::byte> bytes, Written* state) const {
  for_each_page_backwards([&](const Page& page) {
    const Allocation& changed = page.account->allocation_;
    if (changed.address == allocation.address) {
      put_back(page, bytes.data(), state);
    } else if (changed.kind == Allocation::Kind::heap && allocation.kind == changed.kind && !bytes.empty()) {
      const std::byte* const first = changed.host + page.first;
      for (const std::byte* at = std::max<const std::byte*>(first, allocation.host);
           at < std::min<const std::byte*>(first + page.count, allocation.host + allocation.bytes); ++at)
        bytes[at - allocation.host] = page.bytes[at - first];
    }
  });
}

}  // namespace ptxemu::memory
