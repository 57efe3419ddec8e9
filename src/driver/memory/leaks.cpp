#include "driver/memory/leaks.hpp"

#include <fmt/core.h>

#include "driver/memory/allocations.hpp"
#include "driver/telling/tally.hpp"
#include "driver/textures/arrays.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

// In the order of Allocation::Kind.
constexpr std::array nouns{"device memory", "managed memory", "mapped memory", "pinned memory",
                           "registered memory"};

// It runs after the program's own static destructors.
__attribute__((destructor)) void tell_of_leaks_at_exit() {
  if (!state().initialized || !tally().requests.leaks) return;
  enter([] {
    for (const Context* context : live_contexts()) tell_of_leaks(*context);
  });
}

}  // namespace

void tell_of_leaks(const Context& context) {
  if (!tally().requests.leaks) return;
  struct Sum {
    std::size_t allocations = 0, bytes = 0;
  };
  std::map<std::pair<std::string, std::string>, Sum> sums;  // By origin and noun.
  const auto add = [&](const Memory& memory, const char* noun) {
    Sum& sum =
        sums[{device(context.ordinal).nearest(memory.address()).value_or(AllocationInfo{}).origin, noun}];
    ++sum.allocations;
    sum.bytes += memory.bytes();
  };
  context.for_each_child([&](const Object& child) {
    if (const auto* allocation = dynamic_cast<const Allocation*>(&child))
      add(allocation->memory, nouns.at(static_cast<std::size_t>(allocation->kind)));
    if (const auto* texels = dynamic_cast<const Texels*>(&child); texels && texels->memory)
      add(*texels->memory, "arrays");
  });
  for (const auto& [key, sum] : sums) {
    const Diagnostic what{.message =
                              fmt::format("leak: {} of {} never freed, in {}", counted(sum.bytes, "byte"),
                                          key.second, counted(sum.allocations, "allocation"))};
    tell(host::Incident{.kind = host::Incident::Kind::leak,
                        .diagnostics = {what},
                        .site = {key.first, {host::innermost_call(key.first)}}});
  }
}

}  // namespace ptxemu::driver
