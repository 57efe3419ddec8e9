// atom and red. Threads take their turns in order.
#include <atomic>

#include "engine/access/indivisible.hpp"
#include "engine/access/plan.hpp"
#include "engine/ops/by_warps.hpp"
#include "semantics/atomic_sum.hpp"

namespace ptxemu::engine {
namespace {

struct AtomicForm {
  Addressing addressing;
  semantics::AtomicFunction in_global = nullptr;
  semantics::AtomicFunction in_shared = nullptr;
  bool compares = false;
  bool is_shared = false;
  bool concerns_host = false;  // Its scope is the system.
  AddRow* add_row = nullptr;
};

const Op* update_elements(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const AtomicForm& form = op->kept<AtomicForm>();
  const unsigned bytes = step.access.element_bytes;
  go_by_lanes(cta, *op, form.addressing, cta.active().warps, [&](std::uint32_t thread) {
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
      cta.pace.progressed |= update.changed;
    }
    for (std::size_t element = 0; element < step.results.size(); ++element)
      cta.registers.set(step.results[element], thread, old[element]);
  });
  if (!step.results.empty()) cta.poll();
  return op + 1;
}

struct Addition {
  static std::uint64_t apply(const AtomicForm& /*form*/, std::uint64_t old, std::uint64_t b,
                             std::uint64_t /*c*/) {
    return old + b;
  }
};

template <bool InShared>
struct FloatAddition {
  static std::uint64_t apply(const AtomicForm& /*form*/, std::uint64_t old, std::uint64_t b,
                             std::uint64_t /*c*/) {
    using semantics::from_bits;
    return semantics::to_bits(
        semantics::atomic_sum<float, InShared>(from_bits<float>(old), from_bits<float>(b)));
  }
};

struct ByFunction {
  static std::uint64_t apply(const AtomicForm& form, std::uint64_t old, std::uint64_t b, std::uint64_t c) {
    return (form.is_shared ? form.in_shared : form.in_global)(old, b, c);
  }
};

// One warp's part in an update of single words.
template <class Word, class Apply, bool HasResult>
struct WarpUpdate {
  Word update(std::uint32_t lane, Word value) const {
    const auto fresh = static_cast<Word>(Apply::apply(form, value, b[lane], c[lane]));
    if (HasResult) old[lane] = value;
    return fresh;
  }

  void plainly(std::uint32_t lanes, auto word_of) {
    Word changed = 0;
    for_each_lane(lanes, [&, own = *this](std::uint32_t lane) {  // No store to a word can change the copy.
      Word& word = word_of(lane);
      const Word before = word, after = own.update(lane, before);
      word = after;
      changed |= before ^ after;
    });
    changes = changed;
  }

  // All of the lanes update the one word, and other host threads see only the outcome.
  void together(std::uint32_t lanes, Word& word) {
    const auto outcome = [&](Word value) {
      for_each_bit(lanes, [&](std::uint32_t lane) { value = update(lane, value); });
      return value;
    };
    const std::atomic_ref cell(word);
    if constexpr (std::is_same_v<Apply, Addition>) {
      const Word sum = outcome(0), before = cell.fetch_add(sum);
      if (HasResult) outcome(before);
      changes |= sum;
    } else {
      Word before = cell.load(), after = outcome(before);
      while (after != before && !cell.compare_exchange_weak(before, after)) after = outcome(before);
      changes |= after ^ before;
    }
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
  Word* old;
  Word changes = 0;
};

// Whether no other host thread can touch the words, so that a plain update is indivisible. One runs all who
// can reach a CTA's shared memory, and an op that keeps grid order has waited for its turn.
bool is_alone(const Cta& cta, const AtomicForm& form) {
  return form.is_shared || (!form.concerns_host && (cta.launch->threads == 1 || cta.launch->code.is_ordered));
}

// An addition to neighbouring words.
template <class Word>
bool add_rows(Cta& cta, const Op& op, View bs, std::byte* to) {
  const AtomicForm& form = op.kept<AtomicForm>();
  const PlannedRows planned = plan_rows(cta, op, form.addressing);
  if (!planned || planned.rows->stride != sizeof(Word)) return false;
  if (cta.watch) cta.watch->touch(op, form.addressing, planned);
  for (const Run& run : planned.rows->runs) {
    __builtin_prefetch(planned.host + run.offset);
    __builtin_prefetch(planned.host + run.offset + (warp_size - 1) * sizeof(Word));
  }
  for_each_row(planned, cta.active(), [&](std::uint32_t warp, std::uint32_t lanes, std::byte* host) {
    cta.pace.progressed |=
        form.add_row(host, bs.warp<std::byte>(warp), lanes, to + sizeof(Word) * warp_size * warp);
  });
  return true;
}

template <class Word, class Apply, bool HasResult>
const Op* update_words(Cta& cta, const Op* op) {
  const AtomicForm& form = op->kept<AtomicForm>();
  const View bs = cta.registers.view(op->sources[1]),
             cs = form.compares ? cta.registers.view(op->sources[2]) : bs;
  const bool alone = is_alone(cta, form);
  write_results(cta, *op, [&](std::byte* const* to) {
    if (alone && form.add_row != nullptr &&
        add_rows<Word>(cta, *op, bs, HasResult ? to[0] : cta.registers.scratch(0)))
      return;
    // `host_of(lane)` gives a lane's bytes.
    const auto update_lanes = [&](std::uint32_t warp, std::uint32_t lanes, auto host_of) {
      // An update that may be tried again must not overwrite its sources.
      std::array<Word, warp_size> old;
      Word* const results = HasResult ? reinterpret_cast<Word*>(to[0]) + warp * warp_size : nullptr;
      WarpUpdate<Word, Apply, HasResult> update{form, bs.warp<Word>(warp), cs.warp<Word>(warp),
                                                alone ? results : old.data()};
      const auto word_of = [&](std::uint32_t lane) -> Word& {
        return *reinterpret_cast<Word*>(host_of(lane));
      };
      if (alone) {
        update.plainly(lanes, word_of);
      } else {
        update.indivisibly(lanes, word_of);
      }
      cta.pace.progressed |= update.changes != 0;
      if (HasResult && !alone) for_each_bit(lanes, [&](std::uint32_t lane) { results[lane] = old[lane]; });
    };
    const auto follow_plan = [&] {
      for_each_bit(cta.cache.scatter.warps, [&](std::uint32_t warp) {
        const auto host_of = [base = cta.cache.scatter.base,
                              offsets = &cta.cache.scatter.offsets[warp * warp_size]](std::uint32_t lane) {
          return base + offsets[lane];
        };
        update_lanes(warp, cta.active().lanes[warp], host_of);
      });
    };
    plan_or_go_by_lanes(cta, *op, form.addressing, follow_plan, [&](std::uint32_t thread) {
      std::byte* const host = locate(cta, *op, thread, form.addressing.request(cta, *op, thread));
      update_lanes(thread / warp_size, 1U << thread % warp_size, [&](std::uint32_t) { return host; });
    });
  });
  if (HasResult) cta.poll();
  return op + 1;
}

template <class Word, class Apply>
Handler* word_handler(const Op& op) {
  return op.step->results.empty() ? update_words<Word, Apply, false> : update_words<Word, Apply, true>;
}

template <class Word>
Handler* word_handler(const Op& op) {
  const isa::Operation& operation = op.operation();
  if (operation.has("add") && isa::kind(operation.type()) != isa::TypeKind::floating)
    return word_handler<Word, Addition>(op);
  if (!operation.has("add") || operation.type() != isa::Type::f32) return word_handler<Word, ByFunction>(op);
  return op.kept<AtomicForm>().is_shared ? word_handler<std::uint32_t, FloatAddition<true>>(op)
                                         : word_handler<std::uint32_t, FloatAddition<false>>(op);
}

// The b128 forms of exch and cas.
const Op* exchange_pairs(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const bool compares = op->kept<AtomicForm>().compares;
  go_by_lanes(cta, *op, op->kept<AtomicForm>().addressing, cta.active().warps, [&](std::uint32_t thread) {
    const auto pair = [&](std::size_t first) {
      return Pair{cta.registers.get(step.sources[first], thread),
                  cta.registers.get(step.sources[first + 1], thread)};
    };
    const Pair b = pair(1), fresh = compares ? pair(3) : b;
    const Pair old = exchange_indivisibly(
        locate(cta, *op, thread, op->kept<AtomicForm>().addressing.request(cta, *op, thread)), &fresh,
        compares ? &b : nullptr);
    cta.pace.progressed |= old != fresh && (!compares || old == b);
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
  AtomicForm form{{op, binding, Intent::update, true},
                  semantics::atomic_function(operation, operation.type(), false),
                  semantics::atomic_function(operation, operation.type(), true),
                  operation.effects.compares,
                  access.space == isa::Space::shared,
                  operation.has("sys")};
  const bool is_floating = operation.type() == isa::Type::f32 || operation.type() == isa::Type::f64;
  if (operation.has("add") && (is_floating || isa::kind(operation.type()) != isa::TypeKind::floating))
    form.add_row =
        row_adder(access.element_bytes, is_floating, form.is_shared)[binding.code.mode.instructions];
  op.keep(form);
  if (!op.step->results.empty()) binding.polls_if_repeated(op);
  if (operation.type() == isa::Type::b128) return exchange_pairs;
  if (form.in_global == nullptr) return nullptr;
  const bool depends_on_address = access.space == isa::Space::generic && form.in_global != form.in_shared;
  if (access.element_bytes < 4 || access.elements != 1 || depends_on_address || binding.code.mode.plain)
    return update_elements;
  return access.element_bytes == 4 ? word_handler<std::uint32_t>(op) : word_handler<std::uint64_t>(op);
}

}  // namespace ptxemu::engine
