#include "checkers/screen/ledger.hpp"

#include <algorithm>
#include "engine/lanes/variants.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Spread;
using engine::warp_size;

// A tag holds a time, two flags, and the last of the threads that it stands for.
constexpr unsigned time_shift = 12;
constexpr std::uint32_t thread_bits = engine::max_threads - 1, warp_bits = thread_bits & ~(warp_size - 1);
constexpr std::uint32_t several_lanes = 1U << 10, several_warps = 1U << 11, who_bits = (1U << time_shift) - 1;
constexpr std::uint32_t never = Floors::most_time + 1;  // The time of a write that is under way.

constexpr auto no_excuse = [](std::uint32_t /*thread*/, std::uint32_t /*tag*/) { return false; };

}  // namespace

Ledger::Ledger(const engine::Cta& cta, const Floors& floors, unsigned granule_shift, std::uint64_t bytes,
               bool forgets_nothing)
    : cta_(cta),
      floors_(floors),
      shift_(granule_shift),
      granules_(bytes != 0 ? (bytes >> granule_shift) + 1 : 0),
      forgets_nothing_(forgets_nothing) {}

// One warp's way over the tags of one role.
template <Ledger::Pass Does>
struct Ledger::Visit {
  // Whether the tag is plainly ordered before the lane's access, and no later than that. It has no branch.
  Tag is_past(Tag tag, std::uint32_t lane) const {
    const auto below = [](Tag one, Tag other) -> Tag {
      return static_cast<std::int32_t>(one ^ sign) < static_cast<std::int32_t>(other ^ sign);
    };
    const Tag apart = tag ^ (first_thread + lane);
    const Tag is_own = (apart & who_bits) == 0, is_in_warp = (apart & (several_warps | warp_bits)) == 0;
    return Does == Pass::overwrite ? 1
                                   : below(tag, floor) | ((is_own | (is_in_warp & below(tag, warp_floor))) &
                                                          below(tag, stamp | who_bits));
  }

  // These deal with the lanes whose tags are all past, as most are, and give the others.
  template <unsigned Tags, class IndexOf>
  [[gnu::noinline]] std::uint32_t easily(Tag* tags, std::uint32_t lanes, IndexOf index_of) const {
    const Visit visit = *this;
    std::uint32_t hard = 0;
    engine::for_each_bit(lanes, [&](std::uint32_t lane) {
      Tag* const its = tags + index_of(lane);
      Tag is_old = 1, is_easy = 1;
      for (unsigned index = 0; index < Tags; ++index) is_old &= static_cast<Tag>(its[index] < visit.floor);
      for (unsigned index = 0; is_old == 0 && index < Tags; ++index)
        is_easy &= visit.is_past(its[index], lane);
      if (is_easy == 0) {
        hard |= 1U << lane;
      } else if (Does != Pass::test) {
        std::fill_n(its, Tags, (visit.stamp | visit.first_thread) + lane);
      }
    });
    return hard;
  }
  // For tags that lie side by side.
  template <engine::InstructionSet>
  static std::uint32_t run(Visit visit, Tag* __restrict row, std::uint32_t lanes) {
    std::uint32_t hard = 0;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      const Tag bit = engine::lane_bits<Tag>[lane] & lanes, tag = row[lane],
                is_hard = visit.is_past(tag, lane) - 1;
      hard |= is_hard & bit;
      if (Does != Pass::test)
        row[lane] = (bit & ~is_hard) != 0 ? (visit.stamp | visit.first_thread) + lane : tag;
    }
    return hard;
  }
  template <class IndexOf>
  std::uint32_t easily(std::uint64_t tags_each, Tag* tags, std::uint32_t lanes, IndexOf index_of) const {
    if (tags_each == 1) return easily<1>(tags, lanes, index_of);
    if (tags_each == 2) return easily<2>(tags, lanes, index_of);
    return tags_each == 4 ? easily<4>(tags, lanes, index_of) : lanes;
  }

  // False if the tag is not ordered before the lane's access, and is no excuse for it.
  bool meet(Tag& tag, std::uint32_t thread, auto is_excused) const {
    const Tag old = tag;
    Tag fresh = stamp | thread;
    bool is_fine = true;
    if (Does != Pass::overwrite && old >= floor) {
      const bool is_in_warp = ((old ^ thread) & (several_warps | warp_bits)) == 0;
      if ((old & who_bits) != thread && !(is_in_warp && old < warp_floor)) {
        is_fine = is_excused(thread, old);
        fresh |= is_in_warp ? several_lanes : several_warps;
      }
      fresh = std::max(old & ~who_bits, stamp) | (fresh & who_bits);
    }
    if (Does != Pass::test) tag = fresh | (stamp & several_warps);
    return is_fine;
  }

  static constexpr Tag sign = 1U << 31;  // Old vector units compare only with one.

  Tag stamp, first_thread, floor, warp_floor;
};

template <Ledger::Pass Does, class Excuse, class TagsAt>
bool Ledger::visit_in(const Spread& spread, std::uint32_t time, Excuse is_excused, TagsAt tags_at) {
  const unsigned shift = shift_;
  const std::uint64_t bytes = spread.bytes, tags_each = std::max<std::uint64_t>(bytes >> shift, 1);
  const Tag stamp = time << time_shift | (time == never ? several_warps : 0);
  const auto visit_of = [&](std::uint32_t warp) {
    return Visit<Does>{stamp, warp * warp_size, floors_.of_cta[warp] << time_shift,
                       floors_.of_warp[warp] << time_shift};
  };
  bool is_suspect = false;
  const auto with_care = [&](const Visit<Does>& visit, std::uint32_t lanes, auto offset_of) {
    engine::for_each_bit(lanes, [&](std::uint32_t lane) {
      for (std::uint64_t at = offset_of(lane) >> shift, last = (offset_of(lane) + bytes - 1) >> shift;
           at <= last; ++at)
        is_suspect |= !visit.meet(*tags_at(at), visit.first_thread + lane, is_excused);
    });
  };
  // Shared memory's tags lie in one piece, and its accesses are aligned to their size.
  const bool is_flat = granules_ != 0 && std::has_single_bit(bytes) && spread.affine.base % bytes == 0;

  if (spread.shape == Spread::Shape::lanes) {
    engine::for_each_bit(spread.threads->warps, [&](std::uint32_t warp) {
      const Visit<Does> visit = visit_of(warp);
      const auto offset_of = [base = spread.affine.base, offsets = spread.offsets + visit.first_thread](
                                 std::uint32_t lane) { return base + offsets[lane]; };
      std::uint32_t lanes = spread.threads->lanes[warp];
      if (is_flat)
        lanes = visit.easily(tags_each, tags_at(0), lanes,
                             [=](std::uint32_t lane) { return offset_of(lane) >> shift; });
      with_care(visit, lanes, offset_of);
    });
    return is_suspect;
  }
  const std::uint64_t stride = spread.stride();
  auto* const side_by_side = engine::variants_of<Visit<Does>>[cta_.launch->code.mode.instructions];
  spread.for_each_row([&](std::uint32_t warp, std::uint32_t lanes, std::uint64_t origin) {
    const Visit<Does> visit = visit_of(warp);
    const auto offset_of = [=](std::uint32_t lane) { return origin + lane * stride; };
    const std::uint64_t first = origin >> shift;
    const bool is_row =
        stride == std::uint64_t{1} << shift && bytes == stride && origin % bytes == 0 &&
        (granules_ != 0 ? first < granules_
                        : lanes == engine::all_lanes && first % line_tags + warp_size <= line_tags);
    if (is_row) {
      lanes = side_by_side(visit, tags_at(first), lanes);
    } else if (stride == 0 && std::is_same_v<Excuse, std::decay_t<decltype(no_excuse)>>) {
      lanes = engine::outer_lanes(lanes);  // Two tell as much as all.
    } else if (is_flat) {
      lanes = visit.easily(tags_each, tags_at(0), lanes,
                           [=](std::uint32_t lane) { return offset_of(lane) >> shift; });
    }
    with_care(visit, lanes, offset_of);
  });
  return is_suspect;
}

template <Ledger::Pass Does, class Excuse>
bool Ledger::visit(const Spread& spread, Role whose, std::uint32_t time, Excuse is_excused) {
  const auto role = static_cast<std::size_t>(whose);
  if (granules_ != 0) {
    tags_[role].resize(granules_ + warp_size);
    return visit_in<Does>(spread, time, is_excused,
                          [tags = tags_[role].data()](std::uint64_t at) { return tags + at; });
  }
  std::uint64_t last = UINT64_MAX;
  Tag* tags = nullptr;
  const auto tags_at = [&](std::uint64_t at) {
    if (std::exchange(last, at / line_tags) != at / line_tags) {
      Line*& line = lines_[last];
      // A line that has served before holds only times that have passed.
      if (line == nullptr && spare_lines_.size() < lines_.size())
        spare_lines_.push_back(std::make_unique<Line>());
      if (line == nullptr) line = spare_lines_[lines_.size() - 1].get();
      tags = line->data() + role * line_tags;
    }
    return tags + at % line_tags;
  };
  return visit_in<Does>(spread, time, is_excused, tags_at);
}

bool Ledger::stores_the_same(const Footprint& store, std::uint32_t thread, Tag earlier) const {
  if (store.op->step->kind != lower::Step::Kind::store || earlier >> time_shift == never) return false;
  const std::uint64_t offset = store.offset(thread);
  const std::uint32_t other = earlier & thread_bits;
  // Memory does not yet hold what an earlier thread of the same step stores.
  const bool is_in_same_step = other < thread &&
                               (store.threads->lanes[other / warp_size] >> other % warp_size & 1) != 0 &&
                               store.offset(other) == offset;
  for (std::uint32_t index = 0; index < store.bytes; ++index) {
    if (stored_byte(cta_, store, thread, index) !=
        (is_in_same_step ? stored_byte(cta_, store, other, index) : store.area->host[offset + index]))
      return false;
  }
  return store.bytes >> shift_ != 0;
}

bool Ledger::tag(const Footprint& footprint, Role role, std::uint32_t time) {
  bool is_suspect = false;
  for (const Role other : {Role::read, Role::strong, Role::write}) {
    if (other != role && tagged_.overlap(footprint, other))
      is_suspect |= visit<Pass::test>(footprint, other, time, no_excuse);
  }
  tagged_.add(footprint, role);
  if (role != Role::write) {
    visit<Pass::record>(footprint, role, time, no_excuse);
    return is_suspect;
  }
  const auto is_excused = [&](std::uint32_t thread, Tag earlier) {
    return stores_the_same(footprint, thread, earlier);
  };
  if (!footprint.has_one_address_a_row() || footprint.op->step->kind != lower::Step::Kind::store)
    return visit<Pass::record>(footprint, role, time, is_excused) || is_suspect;
  // Of lanes that store one value at one address, two tell as much as all.
  engine::Mask telling;
  footprint.for_each_row([&](std::uint32_t warp, std::uint32_t lanes, std::uint64_t /*origin*/) {
    telling.add(warp, store_one_value(cta_, *footprint.op, warp, lanes) ? engine::outer_lanes(lanes) : lanes);
  });
  Spread thinned = footprint;
  thinned.threads = &telling;
  return visit<Pass::record>(thinned, role, time, is_excused) || is_suspect;
}

void Ledger::catch_up() {
  backlog_.drain([&](const Backlog::Entry& entry) {
    tagged_.add(entry.spread, entry.role);
    visit<Pass::record>(entry.spread, entry.role, entry.time, no_excuse);
  });
}

Ledger::Verdict Ledger::note_in_doubt(const Footprint& footprint, Role role) {
  if (backlog_.is_full() && !forgets_nothing_) {
    for (std::size_t each = 0; each < role_count; ++each)
      forgotten_.of[each].add(backlog_.hulls().of[each].first, backlog_.hulls().of[each].end);
    backlog_.clear();
    return note(footprint, role);
  }
  if (forgotten_.may_conflict(footprint, role)) return Verdict::unsure;
  if (backlog_.is_full() || backlog_.may_conflict(footprint, role)) catch_up();
  return tag(footprint, role, floors_.now) ? Verdict::suspect : Verdict::clean;
}

Ledger::Verdict Ledger::begin_write(const Footprint& footprint) {
  if (forgotten_.may_conflict(footprint, Role::write)) return Verdict::unsure;
  if (backlog_.hulls().may_conflict(footprint, Role::write)) catch_up();
  return tag(footprint, Role::write, never) ? Verdict::suspect : Verdict::clean;
}

void Ledger::complete(const Spread& write) {
  tagged_.add(write, Role::write);
  visit<Pass::overwrite>(write, Role::write, floors_.now, no_excuse);
}

void Ledger::start_interval(Hull under_way) {
  backlog_.clear();
  tagged_ = forgotten_ = {};
  tagged_.of[static_cast<std::size_t>(Role::write)] = under_way;
  if (!lines_.empty()) lines_.clear();
}

void Ledger::forget_tags() {
  for (std::vector<Tag>& tags : tags_) tags.clear();
  lines_.clear();
  spare_lines_.clear();
}

}  // namespace ptxemu::checkers
