// Finds writes to the padding that follows each row of a pitched allocation.
#include <fmt/core.h>

#include "checkers/checkers.hpp"
#include "engine/run/finding_log.hpp"
#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::checkers {
namespace {

class CtaPadding final : public CtaObserver {
 public:
  explicit CtaPadding(engine::Cta& watched) : CtaObserver(watched) { minds_settled_loads = false; }

  void touch(const Footprint& footprint) override {
    const memory::Allocation& rows = footprint.area->allocation;
    if (footprint.intent == engine::Intent::read || rows.row_bytes == rows.pitch) return;
    const auto is_in_row = [&](std::uint64_t offset, std::uint64_t bytes) {
      return offset % rows.pitch + bytes <= rows.row_bytes;
    };
    footprint.for_each_run([&](std::uint32_t first, std::uint32_t count, std::uint64_t start) {
      if (is_in_row(start, std::uint64_t{count} * footprint.bytes)) return;
      for (std::uint32_t index = 0; index < count; ++index) {
        const std::uint64_t offset = start + std::uint64_t{index} * footprint.bytes;
        // A swap of a whole word may change only a part of it.
        if (!is_in_row(offset, footprint.op->step->access.may_overhang ? 1 : footprint.bytes))
          report(footprint, first + index, offset);
      }
    });
  }

 private:
  void report(const Footprint& footprint, std::uint32_t thread, std::uint64_t offset) const {
    const engine::Op& op = *footprint.op;
    cta.launch->log->add(cta, Finding::Kind::out_of_bounds, op, op, [&] {
      const memory::Allocation& rows = footprint.area->allocation;
      Finding finding = engine::make_finding(
          cta, op, thread, Finding::Kind::out_of_bounds,
          fmt::format("write of {} to the padding after a row", counted(footprint.bytes, "byte")));
      finding.notes = {fmt::format("it is at {}: byte {} of row {}, and a row has {} at a pitch of {}",
                                   describe(cta, *footprint.area, offset), with_commas(offset % rows.pitch),
                                   with_commas(offset / rows.pitch), counted(rows.row_bytes, "byte"),
                                   with_commas(rows.pitch))};
      note_allocation(finding.notes, rows.origin);
      return finding;
    });
  }
};

struct PaddingChecker final : Observer {
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override { return std::make_unique<CtaPadding>(cta); }
};

}  // namespace

std::unique_ptr<Observer> padding_checker() { return std::make_unique<PaddingChecker>(); }

}  // namespace ptxemu::checkers
