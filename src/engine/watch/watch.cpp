#include "engine/watch/watch.hpp"

#include <algorithm>
#include <utility>
#include "engine/state/lane_values.hpp"

namespace ptxemu::engine {

bool is_opaque(const lower::Step& step) {
  using enum isa::Family;
  return step.is(matrix_move) || step.is(matrix_transpose) || step.is(fragment_move) || step.is(product) ||
         step.is(warpgroup_product) || step.is(texture_fetch) || step.is(surface);
}

std::vector<bool> data_sources(const lower::Step& step) {
  using validate::Operand;
  const bool takes_scalar_data = step.is(isa::Family::matrix_transpose) || step.is(isa::Family::surface);
  std::vector<bool> is_data;
  for (const Operand& operand : step.form->operands) {
    if (operand.use == Operand::Use::written) continue;
    is_data.insert(is_data.end(), operand.values.size(),
                   operand.kind == Operand::Kind::vector ||
                       (operand.kind == Operand::Kind::scalar && takes_scalar_data));
  }
  return is_data;
}

namespace {

// The lowest and the highest of the threads, counted within their CTAs.
Range<std::uint32_t> range_in_cta(const Geometry& geometry, const Mask& threads, bool folds_batch) {
  const auto highest = [&](std::uint32_t warp) {
    return warp * warp_size + std::bit_width(threads.lanes[warp]) - 1;
  };
  if (!folds_batch) return {threads.first_thread(), highest(std::bit_width(threads.warps) - 1)};
  Range<std::uint32_t> range{max_threads, 0};
  for_each_bit(threads.warps, [&](std::uint32_t warp) {
    range = {std::min(range.least, geometry.in_cta(warp * warp_size + lowest_bit(threads.lanes[warp]))),
             std::max(range.most, geometry.in_cta(highest(warp)))};
  });
  return range;
}

// For steps that go on evenly from each thread to the next. False for others.
bool fit_linear(Footprint& footprint) {
  const Geometry& geometry = *footprint.geometry;
  const Mask& threads = *footprint.threads;
  const Affine& affine = footprint.affine;
  // Each CTA of a batch does the same in its own shared memory.
  const bool folds_batch = footprint.copy_shift != 0 && affine.step[2] == 0;
  if (folds_batch ? geometry.last[1] != 0 && affine.step[1] != affine.step[0] * geometry.block.x
                  : !geometry.is_linear(affine, UINT64_MAX))
    return false;
  const bool is_everyone = threads.threads == geometry.all.threads;
  const auto [lowest, highest] = folds_batch && is_everyone
                                     ? Range<std::uint32_t>{0, geometry.block.x * geometry.block.y - 1}
                                     : range_in_cta(geometry, threads, folds_batch);
  const std::uint64_t one = affine.base + lowest * affine.step[0],
                      other = affine.base + highest * affine.step[0];
  footprint.first = std::min(one, other);
  footprint.end = std::max(one, other) + footprint.bytes;
  const bool has_no_gap = footprint.copy_stride == 0 && highest - lowest + 1 == threads.threads;
  footprint.is_fields =
      has_no_gap && affine.step[0] > footprint.bytes && affine.step[0] <= Spread::line_bytes;
  if (affine.step[0] != footprint.bytes) return true;
  if (folds_batch && is_everyone) footprint.dense_copies = geometry.ctas;
  if (has_no_gap) footprint.dense_copies = 1;
  return true;
}

void fit_runs(Footprint& footprint, const Rows& rows) {
  footprint.shape = Spread::Shape::runs;
  footprint.affine.step[0] = rows.stride;
  footprint.runs = rows.runs;
  if (footprint.copy_offset(1) != 0) return;

  std::swap(footprint.first, footprint.end);
  for (const auto& [offset, warp, lanes] : rows.runs) {
    const std::uint64_t origin = footprint.affine.base + offset - footprint.copy_offset(warp * warp_size),
                        one = origin + lowest_bit(lanes) * rows.stride,
                        other = origin + (std::bit_width(lanes) - 1) * rows.stride;
    footprint.first = std::min({footprint.first, one, other});
    footprint.end = std::max(footprint.end, std::max(one, other) + footprint.bytes);
  }
}

Mask within_warps(const Mask& threads, std::uint32_t warps) {
  Mask some;
  for_each_bit(warps, [&](std::uint32_t warp) { some.add(warp, threads.lanes[warp]); });
  return some;
}

// Keeps what the footprint is about to change.
void keep_in(memory::Journal::Keeper& keeper, const Footprint& footprint) {
  memory::Journal::Account& account = *footprint.area->account;
  const std::uint64_t span = footprint.end - footprint.first;
  const bool is_close = span <= std::max(4 * memory::Journal::page_bytes,
                                         std::uint64_t{2} * footprint.threads->threads * footprint.bytes);
  if (is_close && !account.is_exact()) return keeper.keep(account, footprint.first, span);
  if (account.is_all_kept()) return;
  footprint.for_each_piece<false>(
      [&](std::uint64_t first, std::uint64_t end) { keeper.keep(account, first, end - first); },
      [&](std::uint64_t line, std::uint64_t bytes) { keeper.keep_line(account, line, bytes); });
}

}  // namespace

CtaWatch::CtaWatch(const Watch& watch, Cta& cta)
    : areas(watch.areas, cta), tensor_moves(cta), watch_(watch), cta_(cta) {
  const std::lock_guard lock(watch.mutex);
  for (const auto& observer : watch.observers) {
    const CtaObserver& its = *observers_.emplace_back(observer->watch(cta));
    minds_settled_loads_ |= its.minds_settled_loads;
    minds_details_ |= its.minds_details;
  }
}

void CtaWatch::begin() {
  areas.begin();
  tensor_moves.begin();
  tell(&CtaObserver::begin);
}

const Op* CtaWatch::run_and_tell(const Op* op) {
  const lower::Step& step = *op->step;
  if (tensor_moves.has_loads()) tensor_moves.follow(step);
  if (step.kind == lower::Step::Kind::preload || !(alert_ || op->is_always_told)) return op->run(cta_, op);
  if (step.kind == lower::Step::Kind::service && step.service == lower::Service::free) {
    cta_.active().for_each([&](std::uint32_t thread) {
      watch_.areas.forget_malloc_block(cta_.registers.get(op->sources[0], thread));
    });
  }
  tell(&CtaObserver::before, *op);
  const Op* const next = op->run(cta_, op);
  tell(&CtaObserver::after, *op, next);
  return next;
}

void CtaWatch::deliver(const Footprint& footprint) {
  Area& area = *footprint.area;
  if (footprint.intent != Intent::read && area.space == isa::Space::global) {
    keep_in(watch_.areas.journal.keeper(cta_.supervisor->number), footprint);
    if (area.read_only.load(std::memory_order_relaxed)) area.read_only = false;
  }
  tell(&CtaObserver::touch, footprint);
}

Footprint CtaWatch::outline(const Op& op, Intent intent, std::uint64_t bytes, const Window& window,
                            const Mask& threads) const {
  const Region& region = window.region;
  const std::uint64_t start = region.host - window.area->host;
  return {{.geometry = cta_.geometry,
           .threads = &threads,
           .bytes = static_cast<std::uint32_t>(bytes),
           .copy_shift = static_cast<std::uint8_t>(region.thread_stride != 0 ? region.copy_shift : 0),
           .copy_stride = region.thread_stride,
           .first = start,
           .end = start + region.bytes},
          &op,
          intent,
          window.area,
          window.local};
}

void CtaWatch::touch_rows(const Op& op, const Addressing& addressing, const Window& window,
                          const PlannedRows& planned) {
  Footprint footprint = outline(op, addressing.intent, addressing.bytes, window, cta_.active());
  const std::uint64_t base = planned.host - window.area->host;
  if (const CachedRows& cached = cta_.cache.rows[op.cache / 2]; planned.rows == &cached.rows) {
    footprint.affine = {base, cached.short_steps.step};
    footprint.first = base - cached.lowest;
    footprint.end = footprint.first + cached.span;
    fit_linear(footprint);
    return deliver(footprint);
  }
  // It may be affine although some inactive threads lie outside.
  const Register& address = cta_.registers[op.sources[0]];
  if (const auto steps = address.is_affine() ? short_steps(address.value, addressing) : std::nullopt) {
    const std::uint32_t thread = cta_.active().first_thread();
    footprint.affine = *steps;
    footprint.affine.base = footprint.first +
                            (addressing.request(cta_, op, thread).address - window.region.address) -
                            cta_.geometry->value_at(*steps, thread);
    if (fit_linear(footprint)) return deliver(footprint);
  }
  footprint.affine = {base};
  fit_runs(footprint, *planned.rows);
  deliver(footprint);
}

void CtaWatch::touch(const Op& op, const Addressing& addressing, const Scatter& plan) {
  const Window& window = areas.planned_window(op, addressing.intent);
  if (!is_of_interest(window, addressing.intent)) return;
  std::optional<Mask> some;
  const Mask& threads = plan.warps == cta_.active().warps
                            ? cta_.active()
                            : some.emplace(within_warps(cta_.active(), plan.warps));
  Footprint footprint = outline(op, addressing.intent, addressing.bytes, window, threads);
  footprint.shape = Spread::Shape::lanes;
  footprint.affine.base = plan.base - window.area->host;
  footprint.offsets = plan.offsets.data();
  deliver(footprint);
}

void CtaWatch::touch_lanes(const Op& op, const Addressing& addressing, std::uint32_t warps) {
  const Mask threads = within_warps(cta_.active(), warps);
  const Request pattern{addressing.space, addressing.offset, addressing.bytes, addressing.bytes,
                        addressing.intent};
  if (cta_.registers[op.sources[0]].shape == Shape::uniform) {
    const Request request = addressing.request(cta_, op, 0);
    if (const Window& window = areas.window_at(op, request);
        covers(window.region, request.address, request.bytes)) {
      if (!is_of_interest(window, request.intent)) return;
      Footprint footprint = outline(op, request.intent, request.bytes, window, threads);
      footprint.first = footprint.affine.base = footprint.first + (request.address - window.region.address);
      footprint.end = footprint.first + request.bytes;
      return deliver(footprint);
    }
  }
  access_each(op, threads, op.sources[0], pattern, addressing.width_mask);
}

void CtaWatch::access_each(const Op& op, const Mask& threads, Slot slot, const Request& pattern,
                           std::uint64_t width_mask, std::optional<Phase> until) {
  const LaneValues addresses(cta_, slot);
  Window window;
  Region region;  // Offsets count from its start.
  Mask part;
  std::uint32_t least = UINT32_MAX, most = 0;
  const auto flush = [&] {
    if (!part.empty() && is_of_interest(window, pattern.intent)) {
      Footprint footprint = outline(op, pattern.intent, pattern.bytes, window, part);
      footprint.shape = Spread::Shape::lanes;
      footprint.affine.base = region.host - window.area->host;
      footprint.offsets = offsets_.data();
      footprint.first = footprint.affine.base + least;
      footprint.end = footprint.affine.base + most + pattern.bytes;
      footprint.until = until;
      deliver(footprint);
    }
    part = {};
    least = UINT32_MAX;
    most = 0;
  };
  for_each_bit(threads.warps, [&](std::uint32_t warp) {
    std::uint32_t lanes = 0;
    for_each_bit(threads.lanes[warp], [&](std::uint32_t lane) {
      const std::uint32_t thread = warp * warp_size + lane;
      const std::uint64_t address = (addresses[thread] + pattern.address) & width_mask;
      if (!covers(region, address, pattern.bytes)) [[unlikely]] {
        part.add(warp, std::exchange(lanes, 0));
        flush();
        Request request = pattern;
        request.address = address;
        window = areas.window_at(op, request);
        region = within_reach(window.region, address);
        if (!covers(region, address, pattern.bytes))
          return access(op, thread, part_within_object(cta_, op, request));
      }
      const auto offset = static_cast<std::uint32_t>(address - region.address);
      least = std::min(least, offset);
      most = std::max(most, offset);
      offsets_[thread] = offset + region.copy_offset(thread);
      lanes |= 1U << lane;
    });
    part.add(warp, lanes);
  });
  flush();
}

Footprint CtaWatch::lone(const Op& op, const Mask& alone, Request request) {
  request.address &= address_mask(request.space);
  const Window& window = areas.window_at(op, request);
  if (window.area == nullptr || request.bytes == 0 || !covers(window.region, request.address, request.bytes))
    return {};
  Footprint footprint = outline(op, request.intent, request.bytes, window, alone);
  footprint.first = footprint.affine.base = footprint.first + (request.address - window.region.address);
  footprint.end = footprint.first + request.bytes;
  footprint.dense_copies = footprint.copy_stride == 0 ? 1 : 0;
  footprint.is_lone = true;
  return footprint;
}

void CtaWatch::access(const Op& op, std::uint32_t thread, const Request& request, std::optional<Phase> until,
                      const std::byte* data) {
  if (request.intent == Intent::read && ignores_load(op, request)) return;
  const Mask alone = Mask::of(thread / warp_size, 1U << thread % warp_size);
  Footprint footprint = lone(op, alone, request);
  footprint.until = until;
  footprint.data = data;
  if (footprint.area != nullptr) deliver(footprint);
}

void CtaWatch::read_chunks(const Op& op, std::uint32_t thread, std::uint64_t base, const ChunkSet& chunks,
                           std::optional<Phase> until) {
  const Mask alone = Mask::of(thread / warp_size, 1U << thread % warp_size);
  Region region;
  Footprint footprint;
  chunks.for_each_range([&](std::uint32_t address, std::uint32_t bytes) {
    const Request request{isa::Space::shared, base + address, bytes};
    if (!covers(region, request.address, bytes)) {
      footprint = lone(op, alone, request);
      footprint.until = until;
      region = footprint.area != nullptr ? areas.window_at(op, request).region : Region{};
      if (footprint.area == nullptr) return;
    }
    footprint.first = footprint.affine.base =
        region.host - footprint.area->host + (request.address - region.address);
    footprint.end = footprint.first + bytes;
    footprint.bytes = bytes;
    deliver(footprint);
  });
}

void CtaWatch::copy(const Op& op, std::uint32_t thread, const Request& to, const Request& from,
                    const std::byte* data, std::optional<Phase> until, std::optional<Phase> reading_until) {
  const Mask alone = Mask::of(thread / warp_size, 1U << thread % warp_size);
  Footprint source = lone(op, alone, from), target = lone(op, alone, to);
  source.until = reading_until;
  if (source.area != nullptr) {
    deliver(source);
    target.source = &source;
  }
  target.until = until;
  target.data = data;
  if (target.area != nullptr) deliver(target);
}

void CtaWatch::access_tensor(const Op& op, std::uint32_t thread, const Cta& owner,
                             semantics::matrix::Cell first, std::uint32_t columns, Intent intent,
                             std::optional<Phase> until) {
  const Mask alone = Mask::of(thread / warp_size, 1U << thread % warp_size);
  const std::uint64_t offset = CtaAreas::tensor_offset(first.row, first.column);
  const std::uint32_t bytes = CtaAreas::tensor_offset(0, columns);
  Footprint footprint{{.geometry = cta_.geometry,
                       .threads = &alone,
                       .bytes = bytes,
                       .affine = {offset},
                       .first = offset,
                       .end = offset + bytes},
                      &op,
                      intent,
                      &owner.watch->areas.tensor()};
  footprint.is_lone = true;
  footprint.until = until;
  tell(&CtaObserver::touch_tensor, footprint);
}

bool CtaWatch::is_written(const Op& op, const Request& request) {
  const Window& window = areas.window_at(op, request);
  if (window.area == nullptr || !covers(window.region, request.address, request.bytes)) return false;
  const memory::Written* const written = window.area->written;
  return written == nullptr ||
         written->all(window.region.host - window.area->host + (request.address - window.region.address),
                      request.bytes);
}

void CtaWatch::run_opaque(const Op& op, const Mask& threads, const std::function<void()>& run) {
  const std::vector<Slot>& clobbered = cta_.launch->code.clobbered_by(op);
  std::vector<std::uint64_t> values;
  for (const Slot slot : clobbered)
    threads.for_each([&](std::uint32_t thread) { values.push_back(cta_.registers.get(slot, thread)); });
  run();
  const auto again = [&] {
    auto value = values.begin();
    for (const Slot slot : clobbered)
      threads.for_each([&](std::uint32_t thread) { cta_.registers.set(slot, thread, *value++); });
    cta_.watch = nullptr;
    run();
    cta_.watch = this;
  };
  tell(&CtaObserver::ran_opaque, op, threads, std::function<void()>(std::cref(again)));
}

}  // namespace ptxemu::engine
