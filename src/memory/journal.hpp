// What global memory held before a launch changed it, kept a page at a time. So a launch can be undone, or
// saved after it has failed, at a cost that follows what it writes.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include <atomic>
#include <mutex>
#include "memory/heap.hpp"
#include "memory/sparse_table.hpp"

namespace ptxemu::memory {

class Journal {
 public:
  class Account;

 private:
  struct Page {
    Account* account = nullptr;
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::byte* bytes = nullptr;  // Null for zeros.
    Written state;
    Written changed;   // Of an exact account.
    std::mutex mutex;  // For that.
  };

 public:
  static constexpr std::uint64_t page_bytes = 4096;
  static constexpr std::uint64_t most_kept_bytes = std::uint64_t{2} << 30;

  // Its part for one allocation.
  class Account {
   public:
    explicit Account(const Allocation& of);

    // If so, `keep` must be told exactly the bytes that are written: the host may be changing the others.
    bool is_exact() const { return is_exact_; }
    // Only a small one can tell.
    bool is_all_kept() const { return pages_left_.load(std::memory_order_acquire) == 0; }

   private:
    friend Journal;

    Allocation allocation_;
    bool is_exact_;
    SparseTable<std::atomic<Page*>> pages_;
    std::atomic<std::int64_t> pages_left_;
  };

  // Its part for one host thread.
  class alignas(64) Keeper {
   public:
    explicit Keeper(Journal& journal) : journal_(journal) {}

    // Before those bytes, or what is known of them, change.
    void keep(Account& account, std::uint64_t first, std::uint64_t count) {
      const std::uint64_t number = first / page_bytes;
      if (account.is_exact() || (first + count - 1) / page_bytes != number ||
          !is_kept(account.pages_[number].load(std::memory_order_acquire)))
        keep_pages(account, first, count);
    }
    // The same for some of the 64 bytes from 64 times that number on.
    void keep_line(Account& account, std::uint64_t line, std::uint64_t bytes) {
      if (!account.is_exact()) return keep(account, line * 64, 1);
      keep_bytes(account, line, bytes);
    }

   private:
    friend Journal;

    bool is_kept(const Page* page) const { return page != nullptr && page != &journal_.being_kept_; }
    void keep_pages(Account& account, std::uint64_t first, std::uint64_t count);
    void keep_bytes(Account& account, std::uint64_t line, std::uint64_t bytes);
    Page& page_of(Account& account, std::uint64_t number);
    Page& add_page(Account& account, std::uint64_t number);
    std::byte* take_room(std::uint64_t count);

    Journal& journal_;
    std::deque<Page> pages_;
    std::vector<Pages> rooms_;  // Some are kept for the next launch.
    std::uint64_t used_bytes_ = 0;
  };

  Journal(Heap& heap, unsigned threads);

  // Makes it forget all, and follow the heap for as long as this lives. What it has kept can be read
  // afterwards.
  class Recording {
   public:
    explicit Recording(Journal& journal) : journal_(journal) {
      journal.begin();
      journal.is_sealed_ = false;
    }
    ~Recording() { journal_.heap_.note_changes_in(nullptr); }
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

   private:
    Journal& journal_;
  };

  // Each allocation at most once, and by one thread at a time.
  Account& open(const Allocation& allocation) { return accounts_.emplace_back(allocation); }
  Keeper& keeper(unsigned thread) { return keepers_[thread]; }

  // False if it has given up, at its limit or for want of memory. It knows nothing of the writes since.
  bool is_complete() const { return is_complete_; }
  // For when others may change the same pages.
  void seal() { is_sealed_ = true; }
  bool can_undo() const { return is_complete_ && !is_sealed_; }
  // Puts everything back, and begins anew.
  void undo();

  // The block of the heap that held the address, or ended at it, when the journal began.
  std::optional<Allocation> block_before(std::uint64_t address) const;
  void for_each_block_before(const Arena::Visit& visit) const {
    heap_.for_each_block_before(heap_changes_, visit);
  }
  // Turns a copy of an allocation's bytes and state, as they are now, into what they were. `bytes` may be
  // empty.
  void rewind(const Allocation& allocation, std::span<std::byte> bytes, Written* state) const;

 private:
  void begin();
  template <class Visit>
  void for_each_page_backwards(Visit visit) const;
  static void keep_exactly(Page& page, std::uint64_t first, std::uint64_t count);
  static void put_back(const Page& page, std::byte* bytes, Written* state);

  Heap& heap_;
  Heap::Changes heap_changes_;
  std::deque<Account> accounts_;
  std::deque<Keeper> keepers_;
  Page being_kept_;  // Stands in for one that another thread is copying.
  std::atomic<std::uint64_t> rooms_in_use_ = 0;
  std::atomic<bool> is_complete_ = true;
  bool is_sealed_ = false;
};

}  // namespace ptxemu::memory
