// atom and red. Threads take their turns in order.
#include <atomic>

#include "engine/indivisible.hpp"
#include "engine/plan.hpp"

namespace ptxemu::engine {
namespace {

struct AtomicForm {
  Addressing addressing;
  semantics::AtomicFunction in_global = nullptr;
  semantics::AtomicFunction in_shared = nullptr;
  bool compares = false;
};

const Op* update_elements(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const AtomicForm& form = op->kept<AtomicForm>();
  const unsigned bytes = step.access.element_bytes;
  cta.active().for_each([&](std::uint32_t thread) {
    const Request request = op->kept<AtomicForm>().addressing.request(cta, *op, thread);
    std::byte* const host = locate(cta, *op, thread, request);
    const bool is_shared = form.in_shared != form.in_global &&
                           resolve(cta, request.space, request.address).space == isa::Space::shared;
    const std::uint64_t c = form.compares ? cta.registers.get(op->sources[2], thread) : 0;
    std::array<std::uint64_t, max_elements> old;
    for (unsigned element = 0; element < step.access.elements; ++element) {
      const std::uint64_t b = cta.registers.get(step.sources[1 + element], thread);
      const Update update = update_indivisibly(host + element * bytes, bytes,
                                               is_shared ? form.in_shared : form.in_global, b, c);
      old[element] = update.old;
      cta.progressed |= update.changed;
    }
    for (std::size_t element = 0; element < step.results.size(); ++element)
      cta.registers.set(step.results[element], thread, old[element]);
  });
  if (!step.results.empty()) cta.poll();
  return op + 1;
}

// The ways to update one word. One host thread runs all who can reach a CTA's shared memory, so a plain
// update is indivisible there.
using Word = std::uint32_t;

Update add_in_shared(const AtomicForm& /*form*/, Word& word, Word b, Word /*c*/) {
  return {std::exchange(word, word + b), b != 0};
}

Update apply_in_shared(const AtomicForm& form, Word& word, Word b, Word c) {
  const Word old = std::exchange(word, static_cast<Word>(form.in_shared(word, b, c)));
  return {old, word != old};
}

Update add_anywhere(const AtomicForm& /*form*/, Word& word, Word b, Word /*c*/) {
  return {std::atomic_ref(word).fetch_add(b), b != 0};
}

template <auto Apply>
const Op* update_words(Cta& cta, const Op* op) {
  const AtomicForm& form = op->kept<AtomicForm>();
  const bool has_result = !op->step->results.empty();
  const View bs = cta.registers.view(op->sources[1]),
             cs = form.compares ? cta.registers.view(op->sources[2]) : bs;
  std::byte* const results = has_result ? cta.begin_write(op->result) : cta.registers.scratch(0);
  // `host_of(lane)` gives a lane's word.
  const auto update_lanes = [&](std::uint32_t warp, std::uint32_t lanes, auto host_of) {
    const Word *const b = bs.warp<Word>(warp), *const c = cs.warp<Word>(warp);
    Word* const old = reinterpret_cast<Word*>(results) + warp * warp_size;
    bool changed = false;
    for_each_bit(lanes, [&](std::uint32_t lane) {
      const Update update = Apply(form, *reinterpret_cast<Word*>(host_of(lane)), b[lane], c[lane]);
      old[lane] = update.old;
      changed |= update.changed;
    });
    cta.progressed |= changed;
  };
  const auto follow_plan = [&] {
    for_each_bit(cta.scatter.warps, [&](std::uint32_t warp) {
      const auto host_of = [base = cta.scatter.base, offsets = &cta.scatter.offsets[warp * warp_size]](
                               std::uint32_t lane) { return base + offsets[lane]; };
      update_lanes(warp, cta.active().lanes[warp], host_of);
    });
  };
  plan_or_go_by_lanes(cta, *op, form.addressing, follow_plan, [&](std::uint32_t thread) {
    std::byte* const host = locate(cta, *op, thread, form.addressing.request(cta, *op, thread));
    update_lanes(thread / warp_size, 1U << thread % warp_size, [&](std::uint32_t) { return host; });
  });
  if (!has_result) return op + 1;
  cta.end_write(op->result, results);
  cta.poll();
  return op + 1;
}

// The b128 forms of exch and cas.
const Op* exchange_pairs(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const bool compares = op->kept<AtomicForm>().compares;
  cta.active().for_each([&](std::uint32_t thread) {
    const auto pair = [&](std::size_t first) {
      return Pair{cta.registers.get(step.sources[first], thread),
                  cta.registers.get(step.sources[first + 1], thread)};
    };
    const Pair b = pair(1), fresh = compares ? pair(3) : b;
    const Pair old = exchange_indivisibly(
        locate(cta, *op, thread, op->kept<AtomicForm>().addressing.request(cta, *op, thread)), &fresh,
        compares ? &b : nullptr);
    cta.progressed |= old != fresh && (!compares || old == b);
    for (std::size_t half = 0; half < step.results.size(); ++half)
      cta.registers.set(step.results[half], thread, old[half]);
  });
  cta.poll();
  return op + 1;
}

}  // namespace

Handler* bind_atomic(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  const lower::Access& access = op.step->access;
  const AtomicForm form{{op, binding, Intent::update, true},
                        semantics::atomic_function(operation, operation.type(), false),
                        semantics::atomic_function(operation, operation.type(), true),
                        operation.has("cas")};
  op.keep(form);
  if (!op.step->results.empty()) binding.polls();
  if (operation.type() == isa::Type::b128) return exchange_pairs;
  if (form.in_global == nullptr) return nullptr;
  if (access.bytes() != sizeof(Word) || access.elements != 1 || binding.code.mode.plain)
    return update_elements;
  const bool adds =
      operation.has("add") && (operation.type() == isa::Type::u32 || operation.type() == isa::Type::s32);
  if (access.space == isa::Space::shared)
    return adds ? update_words<add_in_shared> : update_words<apply_in_shared>;
  return adds ? update_words<add_anywhere> : update_elements;
}

}  // namespace ptxemu::engine
