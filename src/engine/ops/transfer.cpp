// ld and st.
#include "engine/access/indivisible.hpp"
#include "engine/access/plan.hpp"
#include "engine/ops/by_warps.hpp"
#include "engine/state/fault.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::engine {
namespace {

template <class Elements>
struct TransferForm {
  Addressing addressing;
  Mover<Elements> mover;  // Empty if it goes lane by lane.
};

using LoadForm = TransferForm<std::byte*>;
using StoreForm = TransferForm<View>;

bool is_indivisible_pair(const Op& op) {
  return op.step->access.strong && op.operation().type() == isa::Type::b128;
}

bool is_local(const Cta& cta, const Request& request) {
  if (request.space != isa::Space::generic && request.space != isa::Space::param)
    return request.space == isa::Space::local;
  return resolve(cta, request.space, request.address).space == isa::Space::local;
}

// Whether threads have copies of their own at that address.
bool is_private(const Cta& cta, const Request& request) {
  return is_local(cta, request) ||
         (cta.geometry->ctas > 1 && resolve(cta, request.space, request.address).space == isa::Space::shared);
}

// Calls `put(element, value)` for each of one thread's elements.
template <class Put>
void load_thread(Cta& cta, const Op& op, std::uint32_t thread, Put put) {
  const lower::Access& access = op.step->access;
  std::byte* const host = locate(cta, op, thread, op.kept<LoadForm>().addressing.request(cta, op, thread));
  if (is_indivisible_pair(op)) {
    const Pair pair = exchange_indivisibly(host, nullptr);
    put(0, pair[0]);
    put(1, pair[1]);
    return;
  }
  for (unsigned element = 0; element < access.elements; ++element) {
    const std::uint64_t bits = load_indivisibly(host + element * access.element_bytes, access.element_bytes);
    put(element,
        static_cast<std::uint64_t>(semantics::extend(bits, 8 * access.element_bytes, access.sign_extends)));
  }
}

void store_thread(Cta& cta, const Op& op, std::uint32_t thread) {
  const lower::Access& access = op.step->access;
  const Request request = op.kept<StoreForm>().addressing.request(cta, op, thread);
  std::byte* const host = locate(cta, op, thread, request);
  const auto value = [&](unsigned element) {
    return cta.registers.get(op.step->sources[1 + element], thread);
  };
  cta.pace.progressed = cta.pace.progressed || !is_local(cta, request);
  if (is_indivisible_pair(op)) {
    const Pair pair{value(0), value(1)};
    exchange_indivisibly(host, &pair);
    return;
  }
  for (unsigned element = 0; element < access.elements; ++element) {
    store_indivisibly(host + element * access.element_bytes, access.element_bytes, value(element));
  }
}

bool load_uniform(Cta& cta, const Op& op) {
  const std::uint32_t thread = cta.active().first_thread();
  if (cta.launch->code.mode.plain || is_private(cta, op.kept<LoadForm>().addressing.request(cta, op, thread)))
    return false;
  if (cta.watch) cta.watch->touch_lanes(op, op.kept<LoadForm>().addressing, cta.active().warps);
  load_thread(cta, op, thread,
              [&](unsigned element, std::uint64_t value) { cta.assign(op.step->results[element], {value}); });
  return true;
}

[[gnu::noinline]] const Op* load_any(Cta& cta, const Op* op) {
  const LoadForm& form = op->kept<LoadForm>();
  if (op->step->access.strong) cta.poll();
  if (cta.registers[op->sources[0]].shape == Shape::uniform && load_uniform(cta, *op)) return op + 1;

  write_results(cta, *op, [&](std::byte* const* to) {
    if (const auto planned =
            form.mover.rows != nullptr ? plan_rows(cta, *op, form.addressing) : PlannedRows{}) {
      if (cta.watch) cta.watch->touch(*op, form.addressing, planned);
      return form.mover.rows(planned.host, *planned.rows, cta.active(), to);
    }
    const auto one_thread = [&](std::uint32_t thread) {
      load_thread(cta, *op, thread, [&](unsigned element, std::uint64_t value) {
        RegisterFile::write_lane(to[element], cta.registers[op->step->results[element]].bank, thread, value);
      });
    };
    plan_or_go_by_lanes(
        cta, *op, form.addressing, [&] { form.mover.scattered(cta.cache.scatter, cta.active(), to); },
        one_thread);
  });
  return op + 1;
}

// Most loads are of one element at an affine address.
const Op* load_scalar(Cta& cta, const Op* op) {
  const auto& [addressing, mover] = op->kept<LoadForm>();
  const PlannedRows planned = cta.registers[op->sources[0]].shape == Shape::affine
                                  ? plan_by_shape(cta, *op, addressing)
                                  : PlannedRows{};
  if (!planned) return load_any(cta, op);
  if (cta.watch) cta.watch->touch(*op, addressing, planned);
  std::byte* const to = cta.begin_write(op->result);
  mover.rows(planned.host, *planned.rows, cta.active(), &to);
  cta.end_write(op->result, to);
  return op + 1;
}

// It pays only where the threads' bytes lie apart, so that each thread is loaded by itself anyway.
bool try_to_preload(Cta& cta, const Op& op) {
  const LoadForm& form = op.kept<LoadForm>();
  const Register& base = cta.registers[op.sources[0]];
  const bool lie_close = base.is_affine() && form.addressing.space != isa::Space::local &&
                         base.value.step[0] <= longest_record && base.value.step[0] != form.addressing.bytes;
  if (lie_close || form.mover.rows == nullptr) return false;
  const PlannedRows planned = plan_rows(cta, op, form.addressing);
  if (!planned && !plan_scatter(cta, op, form.addressing, cta.active().warps)) return false;
  if (cta.watch && !cta.watch->ignores_planned_load(op)) return false;
  write_results(cta, op, [&](std::byte* const* to) {
    if (planned) return form.mover.rows(planned.host, *planned.rows, cta.active(), to);
    form.mover.scattered(cta.cache.scatter, cta.active(), to);
  });
  return true;
}

// The op's constant, and that of the loads that it stands for, is their bit of AccessCache::preloaded.
const Op* preload(Cta& cta, const Op* op) {
  cta.cache.preloaded =
      try_to_preload(cta, *op) ? cta.cache.preloaded | op->constant : cta.cache.preloaded & ~op->constant;
  return op + 1;
}

const Op* load_unless_preloaded(Cta& cta, const Op* op) {
  return (cta.cache.preloaded & op->constant) != 0 ? op + 1 : op->inner(cta, op);
}

[[gnu::noinline]] void store_scattered(Cta& cta, const Op& op, const View* from) {
  const StoreForm& form = op.kept<StoreForm>();
  const auto follow_plan = [&] {
    form.mover.scattered(cta.cache.scatter, cta.active(), from);
    cta.pace.progressed |= cached_region(cta, op, Intent::write).region.thread_stride == 0;
  };
  plan_or_go_by_lanes(cta, op, form.addressing, follow_plan,
                      [&](std::uint32_t thread) { store_thread(cta, op, thread); });
}

template <std::size_t Elements>
const Op* store_by_warps(Cta& cta, const Op* op) {
  const auto& [addressing, mover] = op->kept<StoreForm>();
  std::array<View, Elements> from;
  for (std::size_t element = 0; element < Elements; ++element) {
    from[element] = cta.registers.view(Elements == 1 ? op->sources[1] : op->step->sources[1 + element]);
  }
  if (const PlannedRows planned = plan_rows(cta, *op, addressing)) {
    if (cta.watch) cta.watch->touch(*op, addressing, planned);
    mover.rows(planned.host, *planned.rows, cta.active(), from.data());
    cta.pace.progressed |= cached_region(cta, *op, Intent::write).region.thread_stride == 0;
  } else {
    store_scattered(cta, *op, from.data());
  }
  return op + 1;
}

const Op* store_by_lanes(Cta& cta, const Op* op) {
  go_by_lanes(cta, *op, op->kept<StoreForm>().addressing, cta.active().warps,
              [&](std::uint32_t thread) { store_thread(cta, *op, thread); });
  return op + 1;
}

}  // namespace

Handler* bind_transfer(Op& op, Binding& binding) {
  const lower::Access& access = op.step->access;
  const Mode& mode = binding.code.mode;
  // Vector code does not promise that other host threads see a strong access whole, or only once. In grid
  // order, none of them can write those bytes at the same time; but the program's own may.
  const bool may_be_contended =
      access.strong && access.space != isa::Space::shared && (mode.any_order || op.operation().has("sys"));
  const bool may_go_by_warps =
      !mode.plain && !may_be_contended && !(access.strong && is_indivisible_pair(op));
  if (op.step->kind == lower::Step::Kind::store) {
    const auto mover =
        may_go_by_warps ? storer(mode.instructions, access.element_bytes, access.elements) : Mover<View>{};
    op.keep(StoreForm{{op, binding, Intent::write, mover.rows != nullptr}, mover});
    if (mover.rows == nullptr) return store_by_lanes;
    return access.elements == 1   ? store_by_warps<1>
           : access.elements == 2 ? store_by_warps<2>
                                  : store_by_warps<4>;
  }
  const auto mover =
      may_go_by_warps ? loader(mode.instructions, access.element_bytes, access.elements, access.sign_extends)
                      : Mover<std::byte*>{};
  op.keep(LoadForm{{op, binding, Intent::read, mover.rows != nullptr}, mover});
  if (access.strong) binding.polls_if_repeated(op);
  op.inner = mover.rows != nullptr && access.elements == 1 && !access.strong ? load_scalar : load_any;
  if (!access.preload) return op.inner;
  op.constant = 1U << *access.preload;
  return op.step->kind == lower::Step::Kind::preload ? preload : load_unless_preloaded;
}

}  // namespace ptxemu::engine
