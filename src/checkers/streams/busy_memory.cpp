#include "checkers/streams/busy_memory.hpp"

#include <algorithm>
#include <ranges>

#include "checkers/streams/words.hpp"

namespace ptxemu::checkers {
namespace {

// Of one lane and manner. Past that, a race with the older ones is missed if the oldest was waited for.
constexpr std::size_t most_separate_entries = 32;

// Nothing tells whether the host's access is atomic, so it may be.
UseManner of_host(bool writes) { return {.reads = !writes, .writes = writes, .reach = Reach::system}; }

bool hinders_host(const Entry& entry, bool writes) {
  return !entry.use.is_rough && conflict(entry.use.manner, of_host(writes), Reach::system);
}

}  // namespace

bool conflict(UseManner one, UseManner other, Reach distance) {
  using enum UseManner::Kind;
  if (!one.writes && !other.writes) return false;
  if (std::max(one.kind, other.kind) >= allocation) return true;
  if (one.kind == poll || other.kind == poll || (one.kind == flag && other.kind == word) ||
      (one.kind == word && other.kind == flag))
    return false;
  return std::min(one.reach, other.reach) < distance;
}

Record::Record(const memory::Allocation& of, const std::function<bool(const Finding&)>& report)
    : BusyMemory(Address{of.address}, of.bytes, of.has_own_pages), allocation(of), report_(report) {}

// An entry can go once a later one stands for it: whatever races with the one races with the other too.
void Record::add(Entry entry, const queue::Clock& before) {
  const Use& use = entry.use;
  const auto is_like = [&](const Entry& old) {
    return old.use.manner == use.manner && old.deed->actor->device == entry.deed->actor->device;
  };
  std::erase_if(entries, [&](const Entry& old) {
    const bool is_replaced = old.use.manner.kind != UseManner::Kind::allocation &&
                             (is_like(old) || (use.manner.is_plain_write() && !use.is_rough));
    return is_replaced && use.bytes.includes(old.use.bytes) && before.covers(old.deed->stamp);
  });
  const auto is_kin = [&](const Entry& old) {
    return is_like(old) && old.deed->stamp.lane == entry.deed->stamp.lane;
  };
  if (entries.size() >= most_separate_entries &&
      static_cast<std::size_t>(std::ranges::count_if(entries, is_kin)) >= most_separate_entries) {
    const auto oldest = std::ranges::find_if(entries, is_kin),
               next = std::find_if(oldest + 1, entries.end(), is_kin);
    oldest->use.bytes.add(next->use.bytes);
    oldest->use.is_rough |= next->use.is_rough;
    oldest->has_followers = true;
    entries.erase(next);
  }
  entries.push_back(std::move(entry));
}

void Record::drop_what_host_knows() {
  std::erase_if(entries, [](const Entry& entry) { return entry.deed->stamp.is_known_to_host(); });
}

ByteRange Record::span(bool for_writing) const {
  std::uint64_t first = bytes, end = 0;
  for (const Entry& entry : entries) {
    if (!hinders_host(entry, for_writing)) continue;
    first = std::min(first, entry.use.bytes.first());
    end = std::max(end, entry.use.bytes.end());
  }
  return first < end ? ByteRange{first, end - first} : ByteRange{};
}

std::pair<const Entry*, std::uint64_t> Record::obstacle(ByteRange range, bool for_writing) const {
  const memory::ByteSet wanted(range.offset, range.offset + range.bytes);
  for (const Entry& entry : std::views::reverse(entries)) {
    if (!hinders_host(entry, for_writing)) continue;
    if (const auto offset = entry.use.bytes.first_common(wanted)) return {&entry, *offset};
  }
  return {};
}

std::optional<Finding> Record::report(ByteRange range, bool writes, const Origin& origin) const {
  const auto [entry, offset] = obstacle(range, writes);
  if (entry == nullptr) return std::nullopt;
  Finding finding = describe_race_with_host(allocation, offset, *entry, writes, origin());
  return report_(finding) ? std::optional(std::move(finding)) : std::nullopt;
}

}  // namespace ptxemu::checkers
