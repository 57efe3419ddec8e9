#include "checkers/race/backlog.hpp"

#include <algorithm>
#include <cstdlib>

namespace ptxemu::checkers {
namespace {

constexpr std::size_t most_backlog_entries = 4096;
constexpr std::size_t most_backlog_offsets = std::size_t{1} << 17;
constexpr std::size_t most_backlog_writers = 64;

// Within one CTA, every scope is wide enough.
bool is_atomic_within_cta(Manner manner) {
  return manner.scope() != Scope::plain && !manner.is_volatile_shared();
}

// Whether each thread of the CTA has bytes of its own.
bool is_one_to_one(const Footprint& footprint) {
  if (footprint.threads->threads == 1) return true;
  if (footprint.offsets != nullptr) return false;
  std::array<std::pair<std::uint64_t, std::uint32_t>, 3> axes;
  for (std::size_t axis = 0; axis < 3; ++axis)
    axes[axis] = {std::abs(static_cast<std::int64_t>(footprint.affine.step[axis])),
                  footprint.geometry->last[axis]};
  std::ranges::sort(axes);
  std::uint64_t reach = footprint.bytes;
  for (const auto& [step, last] : axes) {
    if (last != 0 && step < reach) return false;
    reach += step * last;
  }
  return true;
}

// Whether each byte that both touch is touched by one thread.
bool keep_to_their_own(const Footprint& one, const Footprint& other) {
  if (one.offsets != nullptr || other.offsets != nullptr || one.affine.step != other.affine.step)
    return false;
  // As one access that spans both, such as two fields of each thread's record.
  Footprint both = one;
  const auto apart = static_cast<std::int64_t>(other.affine.base - one.affine.base);
  both.bytes = apart >= 0 ? std::max<std::int64_t>(one.bytes, apart + other.bytes)
                          : std::max<std::int64_t>(other.bytes, one.bytes - apart);
  both.threads = &one.geometry->all;
  return is_one_to_one(both);
}

}  // namespace

bool Backlog::may_conflict(const Footprint& footprint, Manner manner) const {
  const bool is_atomic = is_atomic_within_cta(manner);
  const auto conflicts_with = [&](const Entry& entry) {
    return entry.footprint.first < footprint.end && footprint.first < entry.footprint.end &&
           !(is_atomic && is_atomic_within_cta(entry.stamp.manner)) &&
           !keep_to_their_own(entry.footprint, footprint);
  };
  if (!manner.writes())
    return std::ranges::any_of(writers_,
                               [&](std::uint32_t index) { return conflicts_with(entries_[index]); });
  return writers_.size() == most_backlog_writers || (!is_atomic && !is_one_to_one(footprint)) ||
         std::any_of(entries_.data(), entries_.data() + count_, conflicts_with);
}

bool Backlog::add(const Footprint& footprint, const Stamp& stamp) {
  if (count_ == most_backlog_entries || offsets_.size() > most_backlog_offsets) return false;
  if ((stamp.manner.writes() || !writers_.empty()) && may_conflict(footprint, stamp.manner)) return false;
  if (stamp.manner.writes()) writers_.push_back(count_);
  if (count_ == entries_.size()) entries_.emplace_back();
  Entry& entry = entries_[count_++];
  entry.footprint = footprint;
  entry.stamp = stamp;
  entry.is_everyone = footprint.threads->threads == footprint.geometry->all.threads;
  if (!entry.is_everyone) entry.threads = *footprint.threads;
  if (footprint.offsets != nullptr) {
    entry.first_offset = offsets_.size();
    offsets_.insert(
        offsets_.end(), footprint.offsets,
        footprint.offsets + std::bit_width(footprint.threads->warps) * std::size_t{engine::warp_size});
  }
  return true;
}

}  // namespace ptxemu::checkers
