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

template <class Word>
Word add_words(const AtomicForm& /*form*/, Word old, Word b, Word /*c*/) {
  return old + b;
}

template <class Word, semantics::AtomicFunction AtomicForm::* Function>
Word apply_function(const AtomicForm& form, Word old, Word b, Word c) {
  return static_cast<Word>((form.*Function)(old, b, c));
}

// One warp's part in an update of single words.
template <class Word, auto Apply>
struct WarpUpdate {
  // One host thread runs all who can reach a CTA's shared memory, so a plain update is indivisible there.
  void plainly(std::uint32_t lanes, auto word_of) {
    for_each_lane(lanes, [&](std::uint32_t lane) {
      Word& word = word_of(lane);
      old[lane] = std::exchange(word, Apply(form, word, b[lane], c[lane]));
      changes |= word ^ old[lane];
    });
  }

  // All of the lanes update the one word, and other host threads see only the outcome.
  void together(std::uint32_t lanes, Word& word) {
    const std::atomic_ref cell(word);
    Word before = cell.load(), after = 0;
    do {
      after = before;
      for_each_bit(lanes, [&](std::uint32_t lane) {
        old[lane] = std::exchange(after, Apply(form, after, b[lane], c[lane]));
      });
    } while (after != before && !cell.compare_exchange_weak(before, after));
    changes |= after ^ before;
  }

  void indivisibly(std::uint32_t lanes, auto word_of) {
    while (lanes != 0) {
      const std::uint32_t first = lowest_bit(lanes);
      Word& word = word_of(first);
      std::uint32_t later = lanes & (lanes - 1);
      while (later != 0 && &word_of(lowest_bit(later)) == &word) later &= later - 1;
      together(std::exchange(lanes, later) ^ later, word);
    }
  }

  const AtomicForm& form;
  const Word* b;
  const Word* c;
  Word changes = 0;
  std::array<Word, warp_size> old;
};

template <class Word, auto Apply, bool IsShared>
const Op* update_words(Cta& cta, const Op* op) {
  const AtomicForm& form = op->kept<AtomicForm>();
  const bool has_result = !op->step->results.empty();
  const View bs = cta.registers.view(op->sources[1]),
             cs = form.compares ? cta.registers.view(op->sources[2]) : bs;
  write_results(cta, *op, [&](std::byte* const* to) {
    // `host_of(lane)` gives a lane's bytes.
    const auto update_lanes = [&](std::uint32_t warp, std::uint32_t lanes, auto host_of) {
      WarpUpdate<Word, Apply> update{form, bs.warp<Word>(warp), cs.warp<Word>(warp)};
      const auto word_of = [&](std::uint32_t lane) -> Word& {
        return *reinterpret_cast<Word*>(host_of(lane));
      };
      if constexpr (IsShared) {
        update.plainly(lanes, word_of);
      } else {
        update.indivisibly(lanes, word_of);
      }
      cta.progressed |= update.changes != 0;
      if (!has_result) return;
      Word* const results = reinterpret_cast<Word*>(to[0]) + warp * warp_size;
      for_each_bit(lanes, [&](std::uint32_t lane) { results[lane] = update.old[lane]; });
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
  });
  if (has_result) cta.poll();
  return op + 1;
}

template <class Word>
Handler* word_handler(const isa::Operation& operation, bool is_shared) {
  if (operation.has("add") && isa::kind(operation.type()) != isa::TypeKind::floating) {
    return is_shared ? update_words<Word, add_words<Word>, true> : update_words<Word, add_words<Word>, false>;
  }
  return is_shared ? update_words<Word, apply_function<Word, &AtomicForm::in_shared>, true>
                   : update_words<Word, apply_function<Word, &AtomicForm::in_global>, false>;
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
  if (!op.step->results.empty()) binding.polls_if_repeated(op);
  if (operation.type() == isa::Type::b128) return exchange_pairs;
  if (form.in_global == nullptr) return nullptr;
  const bool depends_on_address = access.space == isa::Space::generic && form.in_global != form.in_shared;
  if (access.element_bytes < 4 || access.elements != 1 || depends_on_address || binding.code.mode.plain)
    return update_elements;
  const bool is_shared = access.space == isa::Space::shared;
  return access.element_bytes == 4 ? word_handler<std::uint32_t>(operation, is_shared)
                                   : word_handler<std::uint64_t>(operation, is_shared);
}

}  // namespace ptxemu::engine
