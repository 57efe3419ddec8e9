#include "checkers/streams/words.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::checkers {
namespace {

const char* noun_of(UseManner manner) {
  if (manner.kind == UseManner::Kind::allocation) return "allocation";
  if (manner.kind == UseManner::Kind::release) return "free";
  if (!manner.writes) return "read";
  return manner.reach != Reach::launch && manner.kind != UseManner::Kind::flag ? "atomic write" : "write";
}

// The first instruction that may have touched the byte.
Place place_in(const Actor& actor, const Use& use, std::uint64_t offset) {
  if (use.sites.empty()) return {};
  const Site& site = std::ranges::min(use.sites, {}, [&](const Site& each) {
    return std::pair(offset < each.first || offset >= each.end,
                     each.instruction != nullptr ? each.instruction->line : 0);
  });
  return site.instruction != nullptr ? engine::place_of(*actor.module, *site.function, *site.instruction)
                                     : Place{};
}

Finding begin_finding(const memory::Allocation& allocation, std::uint64_t offset, const Entry& earlier) {
  const Actor& actor = *earlier.deed->actor;
  Finding finding{.kind = Finding::Kind::race, .has_thread = false};
  const std::string name = allocation.name.empty()
                               ? fmt::format("the allocation at {:#x}", allocation.address)
                               : '`' + demangle(allocation.name) + '`';
  finding.notes = {fmt::format("both touch {} + {}", name, with_commas(offset))};
  note_allocation(finding.notes, allocation.origin);
  if (earlier.use.is_rough)
    finding.notes.emplace_back(
        "the earlier kernel ran before there were other streams, so its bytes are known only roughly");
  finding.related = {{fmt::format("the earlier {} is by {}{}", noun_of(earlier.use.manner), actor.describe(),
                                  earlier.has_followers ? ", or by work after it" : ""),
                      place_in(actor, earlier.use, offset)}};
  return finding;
}

std::string missing_order(const Entry& earlier, const Use& later, const Actor& actor, bool is_only_early) {
  const Actor& other = *earlier.deed->actor;
  if (is_only_early) {
    std::string text =
        "a cudaGridDependencySynchronize (griddepcontrol.wait) before this access: the launch lets the "
        "kernel start before the one before it has ended";
    if (actor.module && actor.module->target < 90)
      text += fmt::format(
          ". Code for sm_{} has no such wait, even Thrust's or CUB's: build it for sm_90 or later",
          actor.module->target);
    return text;
  }
  if (earlier.use.manner.reach != Reach::launch && later.manner.reach != Reach::launch)
    return "the scope .sys on both accesses (as atomicAdd_system has), since they are on different devices";
  if (!actor.stream->missing.empty() && actor.stream->missing == other.stream->missing)
    return actor.stream->missing;
  return fmt::format(
      "a wait for {} (cudaStreamWaitEvent, or a cudaStreamSynchronize by the host) before this work",
      other.stream->name);
}

}  // namespace

std::string Actor::describe() const {
  const std::string from = origin ? origin() : "";
  return fmt::format(
      "{} in {}{}{}",
      module ? fmt::format("the kernel {}", shortened(function_name(name))) : std::string(name), stream->name,
      from.empty() ? "" : ", from ", from);
}

Finding describe_race(const memory::Allocation& allocation, std::uint64_t offset, const Entry& earlier,
                      const Use& later, const Actor& actor, bool is_only_early) {
  Finding finding = begin_finding(allocation, offset, earlier);
  finding.message =
      fmt::format("race with other work: {} after {}", noun_of(later.manner), noun_of(earlier.use.manner));
  if (actor.module) finding.kernel = actor.name;
  finding.place = place_in(actor, later, offset);
  finding.launched_from = actor.origin ? actor.origin() : "";
  finding.notes.push_back("missing: " + missing_order(earlier, later, actor, is_only_early));
  finding.notes.push_back(fmt::format("this {} is by {} in {}", noun_of(later.manner),
                                      actor.module ? "a kernel" : actor.name, actor.stream->name));
  return finding;
}

Finding describe_race_with_host(const memory::Allocation& allocation, std::uint64_t offset,
                                const Entry& earlier, bool writes, std::string origin) {
  Finding finding = begin_finding(allocation, offset, earlier);
  finding.message = fmt::format("race with the host: its {} after the device's {}", writes ? "write" : "read",
                                noun_of(earlier.use.manner));
  finding.launched_from = std::move(origin);
  finding.notes.push_back(fmt::format(
      "missing: a wait by the host for {} (cudaStreamSynchronize or cudaEventSynchronize) before this access",
      earlier.deed->actor->stream->name));
  return finding;
}

}  // namespace ptxemu::checkers
