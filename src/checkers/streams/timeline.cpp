#include "checkers/streams/timeline.hpp"

#include <algorithm>
#include <ranges>

#include "checkers/streams/words.hpp"

namespace ptxemu::checkers {
namespace {

using UseKind = UseManner::Kind;

Reach distance(const Actor& one, const Actor& other) {
  return one.device == other.device ? Reach::device : Reach::system;
}

bool can_signal(const Use& use) {
  return use.manner.writes && (use.manner.reach != Reach::launch || use.manner.kind == UseKind::word);
}

const queue::Clock& released_by(const Deed& deed, Reach reach) {
  return deed.actor->conduct.releases >= reach ? deed.fenced : deed.unfenced;
}

bool precedes(const Entry& old, const Use& use, const Course& course) {
  const queue::Stamp& stamp = old.deed->stamp;
  if (use.manner.reach != Reach::launch && course.seen.covers(stamp)) return true;
  // With no trigger, a kernel's blocks have ended when the next starts. Only their writes may be under way.
  const bool may_overlap =
      use.is_early && course.job.early && (old.use.manner.writes || old.deed->actor->conduct.triggers);
  return (may_overlap ? *course.job.early : course.job.clock).covers(stamp);
}

}  // namespace

void Timeline::acquire(Course& course, const Use& use, const Record& record) const {
  const Actor& actor = *course.actor;
  const UseManner manner = use.manner;
  if (!manner.reads || (manner.reach == Reach::launch && manner.kind != UseKind::word)) return;
  if (manner.kind == UseKind::ordinary && !actor.conduct.may_be_answered &&
      actor.conduct.acquires == Reach::launch)
    return;
  for (const Entry& old : record.entries) {
    const Reach apart = distance(actor, *old.deed->actor);
    if (!old.use.manner.writes || conflict(old.use.manner, manner, apart) ||
        !old.use.bytes.first_common(use.bytes))
      continue;
    queue::Clock told = released_by(*old.deed, apart);
    if (!can_signal(old.use)) told.join(old.deed->stamp);
    course.seen.join(told);

    if (actor.conduct.acquires < apart) continue;
    course.job.clock.join(told);
    if (course.job.early) course.job.early->join(told);
  }
}

std::vector<Finding> Timeline::add(Course& course, std::vector<Use> uses) {
  boost::container::small_vector<std::pair<Use*, Record*>, 8> all;
  for (Use& use : uses) {
    auto known = records_.find(use.allocation);
    if (known == records_.end()) {
      const memory::Allocation* const allocation = find_(use.allocation);
      if (allocation == nullptr) continue;
      known = records_.try_emplace(use.allocation, *allocation, report).first;
    }
    Record& record = known->second;
    open(record);
    record.drop_what_host_knows();
    acquire(course, use, record);
    all.emplace_back(&use, &record);
  }
  if (all.empty()) return {};

  std::vector<Finding> findings;
  const Record* last_reported = nullptr;
  for (const auto& [use, record] : all) {
    for (const Entry& old : std::views::reverse(record->entries)) {
      if (record == last_reported) break;
      if (precedes(old, *use, course) ||
          !conflict(old.use.manner, use->manner, distance(*course.actor, *old.deed->actor)))
        continue;
      if (const auto offset = old.use.bytes.first_common(use->bytes)) {
        const bool is_only_early = course.job.clock.covers(old.deed->stamp);
        findings.push_back(
            describe_race(record->allocation, *offset, old, *use, *course.actor, is_only_early));
        last_reported = record;
      }
    }
  }

  const auto deed = std::make_shared<Deed>(Deed{course.actor, course.job.clock.tick()});
  if (course.job.early) course.job.early->join(deed->stamp);
  if (std::ranges::any_of(uses, can_signal)) {
    deed->fenced = course.job.clock;
    deed->unfenced = course.start;
  }
  bool signals_host = false;
  for (const auto& [use, record] : all) {
    signals_host |=
        use->manner.writes && use->manner.reach == Reach::system && record->allocation.is_on_host();
    record->add({std::move(*use), deed}, course.job.clock);
  }
  // The host's look at the flag cannot be seen.
  if (signals_host) tell_host(released_by(*deed, Reach::system));
  return findings;
}

void Timeline::tell_host(const queue::Clock& clock) {
  if (!clock.tell_host()) return;
  const auto has_news = [](const Entry& entry) { return entry.deed->stamp.is_known_to_host(); };
  for (auto next = guarded_.begin(); next != guarded_.end();) {
    Record& record = records_.at(*next++);
    if (std::ranges::any_of(record.entries, has_news)) open(record);
  }
}

void Timeline::forget(const memory::Allocation& freed) {
  open(freed);
  opened_.erase(freed.address);
  records_.erase(freed.address);
}

void Timeline::open(Record& record) {
  if (guard == nullptr || !record.allocation.is_on_host()) return;
  opened_.insert(record.allocation.address);
  if (guarded_.erase(record.allocation.address) != 0) guard->release(record);
}

void Timeline::open(const memory::Allocation& allocation) {
  if (allocation.is_on_host() && guarded_.contains(allocation.address)) open(records_.at(allocation.address));
}

void Timeline::open_all() {
  while (!guarded_.empty()) open(records_.at(*guarded_.begin()));
}

void Timeline::close_all() {
  while (!opened_.empty()) {
    auto address = opened_.extract(opened_.begin());
    Record& record = records_.at(address.value());
    record.drop_what_host_knows();
    if (record.span(true).bytes == 0) continue;
    guarded_.insert(std::move(address));
    guard->guard(record);
  }
}

}  // namespace ptxemu::checkers
