#include "checkers/pools.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/run/finding_log.hpp"
#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::checkers {
namespace {

class CtaPools final : public CtaObserver {
 public:
  CtaPools(engine::Cta& watched, const memory::DeclaredPools& pools) : CtaObserver(watched), pools_(pools) {}

  void touch(const Footprint& footprint) override {
    if (footprint.area->space != isa::Space::global) return;
    footprint.for_each_run([&](std::uint32_t first, std::uint32_t count, std::uint64_t offset) {
      const std::uint64_t start = footprint.area->allocation.address + offset;
      if (!pool_that_forbids(start, std::uint64_t{count} * footprint.bytes)) return;
      for (std::uint32_t index = 0; index < count; ++index) {
        const std::uint64_t address = start + std::uint64_t{index} * footprint.bytes;
        // A swap of a whole word may change only a part of it.
        if (const auto* pool =
                pool_that_forbids(address, footprint.op->step->access.may_overhang ? 1 : footprint.bytes))
          report(footprint, first + index, address, *pool);
      }
    });
  }

 private:
  const memory::DeclaredPool* pool_that_forbids(std::uint64_t address, std::uint64_t bytes) const {
    const auto pool = std::ranges::find_if(
        pools_, [&](const auto& each) { return each.holds(address) || each.first - address < bytes; });
    if (pool == pools_.end()) return nullptr;
    const auto part = pool->part_before(address);
    const bool is_inside = part != pool->parts.end() && !part->second.is_freed &&
                           address + bytes <= part->first + part->second.bytes;
    return is_inside ? nullptr : &*pool;
  }

  void report(const Footprint& footprint, std::uint32_t thread, std::uint64_t address,
              const memory::DeclaredPool& pool) const {
    const engine::Op& op = *footprint.op;
    const auto part = pool.part_before(address);
    const bool has_part = part != pool.parts.end();
    const bool is_stale = has_part && part->second.is_freed && address - part->first < part->second.bytes;
    const Finding::Kind kind = is_stale ? Finding::Kind::use_after_free : Finding::Kind::out_of_bounds;
    cta.launch->log->add(cta, kind, op, op, [&] {
      Finding finding =
          engine::make_finding(cta, op, thread, kind,
                               fmt::format("{} {} of {}", is_stale ? "use after free:" : "out-of-bounds",
                                           footprint.intent == engine::Intent::read ? "read" : "write",
                                           counted(footprint.bytes, "byte")));
      finding.notes = {fmt::format("it is in no live part of the pool at {:#x}", pool.first)};
      if (!has_part) return finding;
      finding.notes.push_back(fmt::format("the address is {} from the start of the {}part at {:#x} ({})",
                                          counted(address - part->first, "byte"),
                                          part->second.is_freed ? "freed " : "", part->first,
                                          counted(part->second.bytes, "byte")));
      note_allocation(finding.notes, part->second.origin);
      return finding;
    });
  }

  const memory::DeclaredPools& pools_;
};

struct PoolChecker final : Observer {
  explicit PoolChecker(const memory::DeclaredPools& all) : pools(all) {}
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    return std::make_unique<CtaPools>(cta, pools);
  }

  const memory::DeclaredPools& pools;
};

}  // namespace

std::unique_ptr<Observer> pool_checker(const memory::DeclaredPools& pools) {
  return std::make_unique<PoolChecker>(pools);
}

}  // namespace ptxemu::checkers
