#include "engine/watch/areas.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/watch/watch.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
using isa::Space;

std::string describe(const Cta& cta, const Area& area, std::uint64_t offset, const lower::Extent* local) {
  const auto within = [](const std::string& name, std::uint64_t at) {
    return fmt::format("{} + {}", name, with_commas(at));
  };
  if (area.space == Space::global) {
    const memory::Allocation& allocation = area.allocation;
    if (!allocation.name.empty()) return within('`' + demangle(allocation.name) + '`', offset);
    const bool is_heap = allocation.kind == memory::Allocation::Kind::heap;
    return within(fmt::format("the {} at {:#x}", is_heap ? "malloc block" : "allocation", allocation.address),
                  offset);
  }
  if (area.space == Space::tensor) {
    using semantics::matrix::strip_lanes, semantics::matrix::tensor_columns;
    const std::uint64_t lane = offset / 4 / tensor_columns * strip_lanes;
    return fmt::format("column {} of lanes {} to {}, in block {}", offset / 4 % tensor_columns, lane,
                       lane + strip_lanes - 1, to_text(area.owner->place.position));
  }
  const lower::Storage& storage = cta.launch->code.program.storage;
  if (area.space == Space::local) offset %= cta.storage.local_stride;
  for (const lower::Extent& extent : area.space == Space::shared ? storage.shared : storage.local) {
    // Functions that are never open together share their local storage.
    const bool fits = area.space == Space::shared || &extent == local;
    if (fits && extent.variable != nullptr && offset - extent.offset < extent_bytes(cta, area.space, extent))
      return within('`' + demangle(extent.variable->name) + '`', offset - extent.offset + extent.part_offset);
  }
  return within(fmt::format("{} memory", isa::name(area.space)), offset);
}

std::byte stored_byte(const Cta& cta, const Footprint& store, std::uint32_t thread, std::uint64_t index) {
  if (store.data != nullptr) return store.data[index];
  const lower::Step& step = *store.op->step;
  const unsigned size = step.access.element_bytes;
  return static_cast<std::byte>(cta.registers.get(step.sources[1 + index / size], thread) >>
                                8 * (index % size));
}

bool store_one_value(const Cta& cta, const Op& store, std::uint32_t warp, std::uint32_t lanes) {
  return std::ranges::all_of(std::span(store.step->sources).subspan(1, store.step->access.elements),
                             [&](Slot slot) { return cta.registers.is_alike(slot, warp, lanes); });
}

GlobalAreas::~GlobalAreas() {
  for (const auto& [address, area] : areas_) {
    if (area.written != nullptr) area.written->share_among_threads(false);
  }
}

Area* GlobalAreas::find(std::uint64_t address, const Op& op, Intent intent) {
  const std::lock_guard lock(mutex_);
  if (auto next = areas_.upper_bound(address); next != areas_.begin()) {
    Area& area = std::prev(next)->second;
    if (address - area.allocation.address < area.bytes) return &area;
  }
  const memory::Allocation* const found = launch_.memory.find(address, 1);
  auto allocation = found != nullptr ? found->description() : launch_.memory.heap().nearest(address);
  if (!allocation || allocation->freed() || !allocation->holds(address, 1)) return nullptr;
  Area& area = areas_[allocation->address];
  area.bytes = allocation->bytes;
  area.host = allocation->host;
  area.written = allocation->written.get();
  area.account = &journal.open(*allocation);
  area.allocation = std::move(*allocation);
  if (area.written != nullptr && launch_.threads > 1) area.written->share_among_threads(true);
  prepare_(area, op, intent);
  return &area;
}

void GlobalAreas::forget_malloc_block(std::uint64_t address) {
  if (launch_.memory.heap().covers(address)) areas_.erase(address);
}

CtaAreas::CtaAreas(GlobalAreas& global, Cta& cta)
    : local_written(cta),
      global_(global),
      cta_(&cta),
      shared_{.space = Space::shared,
              .bytes = cta.storage.shared_bytes * cta.geometry->ctas,
              .host = cta.storage.shared.data(),
              .owner = &cta},
      local_{.space = Space::local,
             .bytes = cta.storage.local_stride * cta.geometry->warp_count * warp_size,
             .host = cta.storage.local.data(),
             .owner = &cta},
      tensor_{
          .space = Space::tensor, .bytes = tensor_offset(semantics::matrix::tensor_lanes, 0), .owner = &cta},
      shared_written_(shared_.bytes),
      windows_(cta.launch->code.cache_entries) {
  if (!cta.launch->memory.tracks_writes()) return;
  shared_.written = &shared_written_;
  local_.written = &local_written.each;
}

void CtaAreas::begin() {
  shared_written_.clear();
  local_written.clear();
}

CtaAreas::Window CtaAreas::open(const Op& op, const Request& request) {
  const Resolved at = resolve(*cta_, request.space, request.address);
  if (at.space == Space::global) {
    Area* const area = global_.find(at.address, op, request.intent);
    if (area == nullptr) return {};
    return {{area->allocation.address, area->bytes, area->host},
            area,
            area->allocation.kind != memory::Allocation::Kind::heap};
  }
  const auto region = find_region(*cta_, request);
  if (!region) return {};
  if (at.space == Space::shared) return {*region, &at.owner->watch->areas.shared_, at.owner == cta_};
  if (at.space == Space::constant && global_.include_constants) {
    const auto constants = cta_->launch->constants;
    const Constant& constant =
        *std::prev(std::ranges::upper_bound(constants, at.address, {}, &Constant::address));
    return {*region, global_.find(constant.allocation->address, op, request.intent)};
  }
  if (at.space != Space::local) return {*region};
  return {*region, &local_, true, extent_at(cta_->launch->code.program.storage.local, at.address)};
}

const CtaAreas::Window& CtaAreas::window_at(const Op& op, const Request& request) {
  Window& last = last_window(op, request.intent);
  if (last.space == request.space && covers(last.region, request.address, request.bytes)) return last;
  passing_ = open(op, request);
  passing_.space = request.space;
  return passing_.lasts && passing_.region.host != nullptr ? last = passing_ : passing_;
}

}  // namespace ptxemu::engine
