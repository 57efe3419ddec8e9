// ld and st.
//
// An op first tries the region that it touched last, for whole warps at once. Any warp that is in doubt goes
// lane by lane, and only that path reports faults.
#include <cstring>

#include "engine/binding.hpp"
#include "engine/indivisible.hpp"
#include "engine/locate.hpp"
#include "engine/plan.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::engine {
namespace {

struct TransferForm {
  lower::Access access;
  std::uint64_t width_mask = 0;  // Of an address.
  Planner* planner = nullptr;    // Null if it goes lane by lane.
  Load* load = nullptr;
  Store* store = nullptr;
  bool indivisible = false;
};

Request request_of(const Cta& cta, const Op& op, const TransferForm& form, std::uint32_t thread,
                   Intent intent) {
  const std::uint64_t address =
      (cta.registers.get(op.sources[0], thread) + form.access.offset) & form.width_mask;
  return {form.access.space, address, form.access.bytes(), form.access.bytes(), intent};
}

std::uint64_t loaded_value(std::uint64_t bits, const lower::Access& access) {
  return semantics::extend(bits, 8 * access.element_bytes, access.sign_extends);
}

// Calls `put(element, value)` for each of one thread's elements.
template <class Put>
void load_thread(Cta& cta, const Op& op, const TransferForm& form, std::uint32_t thread, Put put) {
  std::byte* const host = locate(cta, op, thread, request_of(cta, op, form, thread, Intent::read));
  const unsigned bytes = form.access.element_bytes;
  if (form.indivisible && op.operation().type() == isa::Type::b128) {
    const Pair pair = exchange_indivisibly(host, nullptr);
    put(0, pair[0]);
    put(1, pair[1]);
    return;
  }
  for (unsigned element = 0; element < form.access.elements; ++element) {
    put(element, loaded_value(load_indivisibly(host + element * bytes, bytes), form.access));
  }
}

void store_thread(Cta& cta, const Op& op, const TransferForm& form, std::uint32_t thread) {
  const Request request = request_of(cta, op, form, thread, Intent::write);
  std::byte* const host = locate(cta, op, thread, request);
  const auto value = [&](unsigned element) {
    return cta.registers.get(op.step->sources[1 + element], thread);
  };
  const unsigned bytes = form.access.element_bytes;
  if (!cta.progressed)
    cta.progressed = resolve(cta, request.space, request.address).space != isa::Space::local;
  if (form.indivisible && op.operation().type() == isa::Type::b128) {
    const Pair pair{value(0), value(1)};
    exchange_indivisibly(host, &pair);
    return;
  }
  for (unsigned element = 0; element < form.access.elements; ++element)
    store_indivisibly(host + element * bytes, bytes, value(element));
}

// Fills the CTA's plan for as many of the warps as it can, and gives the rest.
std::uint32_t plan_warps(Cta& cta, const Op& op, const TransferForm& form, const Region& region,
                         std::uint32_t warps) {
  cta.plan.run_count = cta.plan.scattered_warps = 0;
  if (region.bytes < form.access.bytes()) return warps;
  Addresses addresses{
      .offset = form.access.offset, .width_mask = form.width_mask, .access_bytes = form.access.bytes()};
  const Register& base = cta.registers[op.sources[0]];
  if (base.shape != Shape::vector && has_runs(*cta.geometry, base.value, form.width_mask)) {
    return plan_runs(cta.plan, *cta.geometry, base.value, addresses, region, cta.active(), warps);
  }
  addresses.lanes = cta.registers.view(op.sources[0]);
  return form.planner(cta.plan, addresses, region, cta.active(), warps);
}

// Calls `follow_plan` for the warps that can be planned, and `one_thread` for the threads of the others.
template <class FollowPlan, class OneThread>
void transfer(Cta& cta, const Op& op, const TransferForm& form, Intent intent, FollowPlan follow_plan,
              OneThread one_thread) {
  const Region& region = cached_region(cta, op, intent).region;
  std::uint32_t left = cta.active().warps;
  while (left != 0) {
    const std::byte* const tried = region.host;
    if (form.planner != nullptr) {
      const std::uint32_t before = std::exchange(left, plan_warps(cta, op, form, region, left));
      if (left != before) follow_plan(region);
      if (left == 0) return;
      const std::uint32_t thread =
          lowest_bit(left) * warp_size + lowest_bit(cta.active().lanes[lowest_bit(left)]);
      if (refill_cache(cta, op, request_of(cta, op, form, thread, intent)) && region.host != tried &&
          tried == nullptr)
        continue;
    }
    // The cache now holds another region, perhaps, which the next warps may all lie in.
    do {
      const std::uint32_t warp = lowest_bit(left);
      for_each_bit(cta.active().lanes[warp],
                   [&](std::uint32_t lane) { one_thread(warp * warp_size + lane); });
      left &= left - 1;
    } while (left != 0 && (form.planner == nullptr || region.host == tried));
  }
}

// All threads read the same bytes, unless each has its own.
bool load_uniform(Cta& cta, const Op& op, const TransferForm& form) {
  const std::uint32_t thread = cta.active().first_thread();
  const Request request = request_of(cta, op, form, thread, Intent::read);
  if (form.access.space == isa::Space::local ||
      resolve(cta, request.space, request.address).space == isa::Space::local)
    return false;
  load_thread(cta, op, form, thread,
              [&](unsigned element, std::uint64_t value) { cta.assign(op.step->results[element], {value}); });
  return true;
}

const Op* load(Cta& cta, const Op* op) {
  const TransferForm& form = op->kept<TransferForm>();
  if (form.access.strong) cta.poll();
  if (op->constant != 0 && cta.registers[op->sources[0]].shape == Shape::uniform &&
      load_uniform(cta, *op, form))
    return op + 1;

  const Slot* const results = op->step->results.data();
  std::array<std::byte*, max_elements> to;
  for (unsigned element = 0; element < form.access.elements; ++element)
    to[element] = cta.begin_write(results[element], element);
  transfer(
      cta, *op, form, Intent::read, [&](const Region&) { form.load(cta.plan, cta.active(), to.data()); },
      [&](std::uint32_t thread) {
        load_thread(cta, *op, form, thread, [&](unsigned element, std::uint64_t value) {
          RegisterFile::write_lane(to[element], cta.registers[results[element]].bank, thread, value);
        });
      });
  for (unsigned element = 0; element < form.access.elements; ++element)
    cta.end_write(results[element], to[element]);
  return op + 1;
}

const Op* store(Cta& cta, const Op* op) {
  const TransferForm& form = op->kept<TransferForm>();
  const auto follow_plan = [&](const Region& region) {
    std::array<View, max_elements> from;
    for (unsigned element = 0; element < form.access.elements; ++element)
      from[element] = cta.registers.view(op->step->sources[1 + element]);
    form.store(cta.plan, cta.active(), from.data());
    cta.progressed |= region.thread_stride == 0;
  };
  transfer(cta, *op, form, Intent::write, follow_plan,
           [&](std::uint32_t thread) { store_thread(cta, *op, form, thread); });
  return op + 1;
}

}  // namespace

Handler* bind_transfer(Op& op, Binding& binding) {
  const lower::Access& access = op.step->access;
  const Mode& mode = binding.code.mode;
  const Bank bank = binding.bank(op.sources[0]);
  const bool is_load = op.step->kind == lower::Step::Kind::load;
  TransferForm form{
      .access = access,
      .width_mask = width_mask(bank) & address_mask(access.space),
      .load = loader(access.element_bytes, access.elements, access.sign_extends)[mode.instructions],
      .store = storer(access.element_bytes, access.elements)[mode.instructions],
      .indivisible = access.strong && access.space != isa::Space::shared};
  if (!mode.plain && !form.indivisible && (is_load ? form.load != nullptr : form.store != nullptr)) {
    form.planner = planner(bank == Bank::wide ? 8 : 4)[mode.instructions];
  }
  op.keep(form);
  op.constant = mode.plain ? 0 : 1;  // Whether a result may be uniform.
  binding.touches_memory(op);
  if (is_load && access.strong) binding.polls();
  return is_load ? load : store;
}

}  // namespace ptxemu::engine
