#include "engine/access/locator.hpp"

#include "engine/ops/async/transfer.hpp"

namespace ptxemu::engine {

std::byte* Locator::look_up(std::uint32_t thread, std::uint64_t address) {
  std::byte* const host = locate_shared(cta_, op_, thread, request(address)).host;
  recall();
  return host;
}

void Locator::recall() {
  const CachedRegion& cached = cached_region(cta_, op_, pattern_.intent);
  if (cached.space != pattern_.space || cached.region.bytes < pattern_.bytes) return;
  first_ = cached.region.address;
  starts_ = cached.region.bytes - pattern_.bytes + 1;
  host_ = cached.region.host;
}

bool Locator::plan(Scatter& plan, Slot addresses, const Mask& threads) const {
  const Mode& mode = cta_.launch->code.mode;
  if (starts_ == 0 || starts_ > UINT32_MAX || mode.plain) return false;
  const unsigned lane_bytes = cta_.registers[addresses].bank == Bank::wide ? 8 : 4;
  const auto bytes = static_cast<std::uint32_t>(pattern_.bytes);
  plan.warps = threads.warps;
  return (lane_bytes == 8 || first_ + starts_ <= UINT32_MAX) &&
         planner(mode.instructions, lane_bytes, mask_ == UINT64_MAX ? 8 : 4)
             .scattered(plan,
                        {.lanes = cta_.registers.view(addresses),
                         .lowest = first_,
                         .count = static_cast<std::uint32_t>(starts_ - 1),
                         .access_bytes = bytes,
                         .alignment = bytes},
                        {.address = first_, .host = host_}, threads);
}

}  // namespace ptxemu::engine
