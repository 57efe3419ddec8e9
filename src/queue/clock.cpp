#include "queue/clock.hpp"

#include <algorithm>
#include <atomic>

namespace ptxemu::queue {
namespace {

std::atomic<std::uint64_t> lanes_made = 0;

auto place_for(auto& stamps, const Stamp& stamp) {
  return std::partition_point(stamps.begin(), stamps.end(),
                              [&](const Stamp& each) { return each.lane->number < stamp.lane->number; });
}

}  // namespace

bool Clock::covers(const Stamp& stamp) const {
  if (stamp.is_known_to_host()) return true;
  const auto own = place_for(stamps_, stamp);
  return own != stamps_.end() && own->lane == stamp.lane && own->time >= stamp.time;
}

void Clock::join(const Stamp& stamp) {
  if (stamp.is_known_to_host()) return;
  const auto own = place_for(stamps_, stamp);
  if (own != stamps_.end() && own->lane == stamp.lane) {
    own->time = std::max(own->time, stamp.time);
  } else {
    stamps_.insert(own, stamp);
  }
}

void Clock::join(const Clock& other) {
  for (const Stamp& stamp : other.stamps_) join(stamp);
}

// It takes the oldest lane, so that a consumer does not take its producer's again and again.
Stamp Clock::tick() {
  for (Stamp& stamp : stamps_) {
    if (stamp.time != stamp.lane->latest) continue;
    stamp.time = ++stamp.lane->latest;
    return stamp;
  }
  return stamps_.emplace_back(Stamp{std::make_shared<Lane>(Lane{++lanes_made, 1}), 1});
}

bool Clock::tell_host() const {
  bool is_news = false;
  for (const Stamp& stamp : stamps_) {
    if (stamp.is_known_to_host()) continue;
    stamp.lane->known_to_host = stamp.time;
    is_news = true;
  }
  return is_news;
}

}  // namespace ptxemu::queue
