#include "memory/byte_set.hpp"

#include <bit>

namespace ptxemu::memory {
namespace {

// Both count from the page's start.
void set_in_page(std::array<std::uint64_t, 64>& page, std::uint64_t first, std::uint64_t end) {
  for (std::uint64_t at = first; at < end; at += 64 - at % 64)
    page[at / 64] |= UINT64_MAX >> (64 - std::min(end - at, 64 - at % 64)) << at % 64;
}

}  // namespace

constinit const ByteSet::Page ByteSet::full_page = [] {
  Page page{};
  page.fill(UINT64_MAX);
  return page;
}();

void ByteSet::Release::operator()(const Page* page) const {
  if (page != &full_page) delete page;
}

std::unique_ptr<const ByteSet::Page, ByteSet::Release>& ByteSet::slot(std::uint64_t number) {
  if (number / block_pages >= blocks_.size()) blocks_.resize(number / block_pages + 1);
  std::unique_ptr<Block>& block = blocks_[number / block_pages];
  if (!block) block = std::make_unique<Block>();
  return (*block)[number % block_pages];
}

ByteSet::Page* ByteSet::open_page(std::uint64_t number) {
  auto& page = slot(number);
  if (!page) page.reset(new Page{});
  return page.get() != &full_page ? const_cast<Page*>(page.get()) : nullptr;
}

void ByteSet::set_bits(std::uint64_t first, std::uint64_t end) {
  for (std::uint64_t at = first; at < end; at += page_bytes - at % page_bytes) {
    const std::uint64_t number = at / page_bytes, stop = std::min(end - number * page_bytes, page_bytes);
    if (at % page_bytes != 0 || stop != page_bytes) {
      Page* const page = open_page(number);
      if (page == nullptr) continue;
      set_in_page(*page, at % page_bytes, stop);
      if (stop != page_bytes || *page != full_page) continue;
    }
    slot(number).reset(&full_page);
  }
}

void ByteSet::spell_out() {
  if (is_range()) set_bits(first_, end_);
}

void ByteSet::add(std::uint64_t first, std::uint64_t end) {
  if (first >= end) return;
  if (!is_range() || (!empty() && (first > end_ || end < first_))) {
    spell_out();
    set_bits(first, end);
  }
  first_ = std::min(first_, first);
  end_ = std::max(end_, end);
}

void ByteSet::add_to_line(std::uint64_t line, std::uint64_t bytes) {
  const std::uint64_t first = line * 64 + std::countr_zero(bytes), end = line * 64 + std::bit_width(bytes);
  if (is_range()) {
    if (((bytes + (bytes & -bytes)) & bytes) == 0 || (first >= first_ && end <= end_)) return add(first, end);
    spell_out();
  }
  if (Page* const page = open_page(line / page_lines)) {
    (*page)[line % page_lines] |= bytes;
    if (line % page_lines == page_lines - 1 && *page == full_page) slot(line / page_lines).reset(&full_page);
  }
  first_ = std::min(first_, first);
  end_ = std::max(end_, end);
}

void ByteSet::add(const ByteSet& other) {
  if (other.is_range()) return add(other.first_, other.end_);
  spell_out();
  for (std::uint64_t number = other.first_ / page_bytes; number * page_bytes < other.end_; ++number) {
    const Page* const theirs = other.page_at(number);
    if (theirs == &full_page) {
      slot(number).reset(&full_page);
    } else if (Page* const own = theirs != nullptr ? open_page(number) : nullptr) {
      std::ranges::transform(*own, *theirs, own->begin(), std::bit_or());
    }
  }
  first_ = std::min(first_, other.first_);
  end_ = std::max(end_, other.end_);
}

const ByteSet::Page* ByteSet::view(std::uint64_t number, Page& room) const {
  if (!is_range()) return page_at(number);
  const std::uint64_t start = number * page_bytes;
  const std::uint64_t first = std::max(first_, start), end = std::min(end_, start + page_bytes);
  if (first >= end) return nullptr;
  if (end - first == page_bytes) return &full_page;
  room = {};
  set_in_page(room, first - start, end - start);
  return &room;
}

std::optional<std::uint64_t> ByteSet::search(const ByteSet& other, bool is_in_other, std::uint64_t first,
                                             std::uint64_t end) const {
  Page own_room, their_room;  // NOLINT(cppcoreguidelines-pro-type-member-init): `view` fills them.
  for (std::uint64_t number = first / page_bytes; number * page_bytes < end; ++number) {
    const Page* const own = view(number, own_room);
    if (own == nullptr) continue;
    const Page* const theirs = other.view(number, their_room);
    if (theirs == (is_in_other ? nullptr : &full_page)) continue;
    for (std::uint64_t line = 0; line < page_lines; ++line) {
      const std::uint64_t their_bytes = theirs != nullptr ? (*theirs)[line] : 0;
      if (const std::uint64_t found = (*own)[line] & (is_in_other ? their_bytes : ~their_bytes))
        return number * page_bytes + line * 64 + std::countr_zero(found);
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ByteSet::first_common(const ByteSet& other) const {
  const std::uint64_t first = std::max(first_, other.first_), end = std::min(end_, other.end_);
  if (first >= end) return std::nullopt;
  return is_range() && other.is_range() ? first : search(other, true, first, end);
}

bool ByteSet::includes(const ByteSet& other) const {
  if (other.first_ < first_ || other.end_ > end_) return false;
  return is_range() || other.empty() || !other.search(*this, false, other.first_, other.end_);
}

}  // namespace ptxemu::memory
