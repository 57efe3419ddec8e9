// Some offsets in an allocation. While they are one range, that is all that is kept. Otherwise there is a bit
// for each byte of the pages that are in it in part.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace ptxemu::memory {

class ByteSet {
 public:
  ByteSet() = default;
  ByteSet(std::uint64_t first, std::uint64_t end) { add(first, end); }

  bool empty() const { return first_ >= end_; }
  // All of it lies from the one up to the other.
  std::uint64_t first() const { return first_; }
  std::uint64_t end() const { return end_; }
  // A quick test, which may miss.
  bool has_range(std::uint64_t first, std::uint64_t end) const {
    return is_range() && first >= first_ && end <= end_;
  }

  void add(std::uint64_t first, std::uint64_t end);
  // Some of the 64 bytes from 64 times that number on.
  void add_line(std::uint64_t line, std::uint64_t bytes) {
    const Page* const page = page_at(line / page_lines);
    if (page == nullptr || (bytes & ~(*page)[line % page_lines]) != 0) add_to_line(line, bytes);
  }
  void add(const ByteSet& other);

  // The lowest that is in both.
  std::optional<std::uint64_t> first_common(const ByteSet& other) const;
  bool includes(const ByteSet& other) const;

 private:
  static constexpr std::uint64_t page_lines = 64, page_bytes = 64 * page_lines, block_pages = 64;

  using Page = std::array<std::uint64_t, page_lines>;
  struct Release {
    void operator()(const Page* page) const;
  };
  using Block = std::array<std::unique_ptr<const Page, Release>, block_pages>;

  static const Page full_page;

  bool is_range() const { return blocks_.empty(); }
  const Page* page_at(std::uint64_t number) const {
    const std::uint64_t block = number / block_pages;
    return block < blocks_.size() && blocks_[block] ? (*blocks_[block])[number % block_pages].get() : nullptr;
  }
  // Also of a range. Null if it has nothing there.
  const Page* view(std::uint64_t number, Page& room) const;
  std::unique_ptr<const Page, Release>& slot(std::uint64_t number);
  // Null if it is full.
  Page* open_page(std::uint64_t number);
  void add_to_line(std::uint64_t line, std::uint64_t bytes);
  void set_bits(std::uint64_t first, std::uint64_t end);
  void spell_out();
  // The lowest from `first` up to `end` that is in this one, and is or is not in the other.
  std::optional<std::uint64_t> search(const ByteSet& other, bool is_in_other, std::uint64_t first,
                                      std::uint64_t end) const;

  std::uint64_t first_ = UINT64_MAX;
  std::uint64_t end_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace ptxemu::memory
