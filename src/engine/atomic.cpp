// atom and red. Threads take their turns in order.
#include <cstring>

#include "engine/binding.hpp"
#include "engine/indivisible.hpp"
#include "engine/locate.hpp"

namespace ptxemu::engine {
namespace {

struct AtomicForm {
  semantics::AtomicFunction in_global = nullptr;
  semantics::AtomicFunction in_shared = nullptr;
  bool compares = false;
};

Request atomic_request(const Cta& cta, const Op& op, std::uint32_t thread) {
  const lower::Access& access = op.step->access;
  const std::uint64_t address = cta.registers.get(op.sources[0], thread) + access.offset;
  return {access.space, address & width_mask(cta.registers[op.sources[0]].bank), access.bytes(),
          access.bytes(), Intent::update};
}

const Op* update_elements(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const AtomicForm& form = op->kept<AtomicForm>();
  const unsigned bytes = step.access.element_bytes;
  cta.active().for_each([&](std::uint32_t thread) {
    const Request request = atomic_request(cta, *op, thread);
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

// One host thread runs all who can reach a CTA's shared memory, so a plain update is indivisible there.
const Op* update_shared_words(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const AtomicForm& form = op->kept<AtomicForm>();
  const View addresses = cta.registers.view(op->sources[0]), b = cta.registers.view(op->sources[1]);
  const View c = form.compares ? cta.registers.view(op->sources[2]) : b;
  const std::size_t address_words = cta.registers[op->sources[0]].bank == Bank::wide ? 2 : 1;
  std::byte* const results = step.results.empty() ? cta.registers.scratch(0) : cta.begin_write(op->result);
  const std::uint64_t offset = step.access.offset;
  const semantics::AtomicFunction function = form.in_shared;
  std::uint32_t changes = 0;
  cta.active().for_each([&](std::uint32_t thread) {
    const std::uint32_t warp = thread / warp_size, lane = thread % warp_size;
    const std::uint64_t address = addresses.warp<std::uint32_t>(warp)[lane * address_words] + offset;
    auto& word = *reinterpret_cast<std::uint32_t*>(
        locate(cta, *op, thread, {isa::Space::shared, address, 4, 4, Intent::update}));
    const std::uint32_t old = word;
    word = static_cast<std::uint32_t>(
        function(old, b.warp<std::uint32_t>(warp)[lane], c.warp<std::uint32_t>(warp)[lane]));
    changes |= word ^ old;
    reinterpret_cast<std::uint32_t*>(results)[thread] = old;
  });
  cta.progressed |= changes != 0;
  if (step.results.empty()) return op + 1;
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
    const Pair old = exchange_indivisibly(locate(cta, *op, thread, atomic_request(cta, *op, thread)), &fresh,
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
  const AtomicForm form{semantics::atomic_function(operation, operation.type(), false),
                        semantics::atomic_function(operation, operation.type(), true), operation.has("cas")};
  op.keep(form);
  binding.touches_memory(op);
  if (!op.step->results.empty()) binding.polls();
  if (operation.type() == isa::Type::b128) return exchange_pairs;
  if (form.in_global == nullptr) return nullptr;
  const bool is_shared_word =
      access.space == isa::Space::shared && access.element_bytes == 4 && access.elements == 1;
  return is_shared_word && !binding.code.mode.plain ? update_shared_words : update_elements;
}

}  // namespace ptxemu::engine
