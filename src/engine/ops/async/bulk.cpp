// cp.async.bulk, cp.reduce.async.bulk and st.bulk, of a plain range of bytes.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/ops/async/mbarrier.hpp"
#include "engine/ops/async/transfer.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint64_t bulk_granule = 16, store_granule = 8;

// The sources are the target, the source and the size; then the mbarrier and the mask, if it has them.
struct BulkForm {
  Reduction reduction;
  bool multicasts = false;
  bool masks_bytes = false;  // By the last source.
  bool is_multimem = false;
};

void require_multiple(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t bytes,
                      std::uint64_t granule) {
  if (bytes % granule == 0) return;
  fail(cta, op, thread, Finding::Kind::misaligned,
       fmt::format("misaligned bulk {} of {} bytes", op.step->is(isa::Family::bulk_store) ? "store" : "copy",
                   bytes),
       {fmt::format("its size must be a multiple of {}", granule)});
}

void copy_range(Transfer transfer) {
  Cta& cta = transfer.cta;
  const Op& op = transfer.op;
  const std::uint32_t thread = transfer.thread;
  const BulkForm& form = op.kept<BulkForm>();
  const isa::Space target_space = op.operation().space(0);
  const auto source = [&](std::size_t index) { return cta.registers.get(op.step->sources[index], thread); };
  const std::uint64_t bytes = source(2);
  require_multiple(cta, op, thread, bytes, bulk_granule);
  transfer.reduction = form.reduction;
  const auto move_to = [&](std::uint64_t target) {
    if (bytes == 0) return;
    const Bytes from =
        locate_bytes(cta, op, thread, {op.operation().space(1), source(1), bytes, bulk_granule});
    const auto locate_target = [&](std::uint64_t offset, std::uint64_t count, std::uint32_t alignment) {
      return locate_bytes(cta, op, thread,
                          {target_space, target + offset, count, alignment, form.reduction.intent()});
    };
    // Bytes that the mask leaves out may lie outside the target. One that is misaligned is refused whole.
    if (!form.masks_bytes || target % bulk_granule != 0)
      return transfer.move(locate_target(0, bytes, bulk_granule), from);
    for (std::uint64_t at = 0; at < bytes; at += bulk_granule) {
      for_each_run(source(op.step->sources.size() - 1) & UINT16_MAX, [&](std::size_t first, std::size_t end) {
        transfer.move(locate_target(at + first, end - first, 1), from.part(at + first, end - first));
      });
    }
  };
  if (target_space == isa::Space::global) {
    transfer.join_bulk_group();
    if (!form.is_multimem) return move_to(source(0));
    for (std::uint64_t number = 0;
         const std::uint64_t copy = multimem_copy(cta, op, thread, source(0), bytes, number); ++number)
      move_to(copy);
    return;
  }
  multicast(form.multicasts ? std::optional(source(4)) : std::nullopt, source(0), source(3),
            [&](std::uint64_t target, std::uint64_t signal) {
              const MbarrierAt barrier(cta, op, thread, isa::Space::shared, signal,
                                       MbarrierAt::Reach::cluster);
              transfer.until = barrier.phase();
              move_to(target);
              barrier.complete(bytes);
            });
}

// With `.ignore_oob`, the size is followed by the counts of the bytes at each end that are not read.
void copy_all_but_ends(Transfer transfer) {
  Cta& cta = transfer.cta;
  const Op& op = transfer.op;
  const std::uint32_t thread = transfer.thread;
  const auto source = [&](std::size_t index) { return cta.registers.get(op.step->sources[index], thread); };
  const std::uint64_t bytes = source(2), most_ignored = std::max(source(3), source(4));
  require_multiple(cta, op, thread, bytes, bulk_granule);
  if (most_ignored >= bulk_granule) {
    fail(cta, op, thread, Finding::Kind::out_of_bounds,
         fmt::format("bulk copy that ignores {} bytes at one end", most_ignored),
         {fmt::format("it may ignore {} at most", bulk_granule - 1)});
  }
  const MbarrierAt barrier(cta, op, thread, isa::Space::shared, source(5), MbarrierAt::Reach::cluster);
  if (bytes != 0) {
    // A source that is misaligned is refused whole.
    if (source(1) % bulk_granule != 0)
      locate_bytes(cta, op, thread, {isa::Space::global, source(1), bytes, bulk_granule});
    const Bytes to = locate_bytes(cta, op, thread,
                                  {op.operation().space(0), source(0), bytes, bulk_granule, Intent::write});
    transfer.until = barrier.phase();
    const std::uint64_t first = source(3), end = std::max(first, bytes - source(4));
    if (first != end) {
      transfer.move(to.part(first, end - first),
                    locate_bytes(cta, op, thread, {isa::Space::global, source(1) + first, end - first, 1}));
    }
    constexpr std::array<std::byte, bulk_granule> indeterminate{};
    if (first != 0) transfer.put(to.part(0, first), indeterminate.data());
    if (end != bytes) transfer.put(to.part(end, bytes - end), indeterminate.data());
  }
  barrier.complete(bytes);
}

template <auto copy>
const Op* copy_ranges(Cta& cta, const Op* op) {
  for_each_transfer(cta, *op, copy);
  return op + 1;
}

const Op* clear_ranges(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    const std::uint64_t address = cta.registers.get(op->sources[0], thread),
                        bytes = cta.registers.get(op->sources[1], thread);
    require_multiple(cta, *op, thread, bytes, store_granule);
    if (bytes == 0) return;
    const Bytes to = locate_shared(cta, *op, thread,
                                   {op->operation().space(), address, bytes, store_granule, Intent::write});
    Transfer{cta, *op, thread}.put(to, std::vector<std::byte>(bytes).data());
  });
  return op + 1;
}

}  // namespace

Handler* bind_bulk_store(Op& op, Binding& binding) {
  binding.touches_memory(op);
  return clear_ranges;
}

Handler* bind_bulk(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  BulkForm form{.multicasts = operation.has("multicast::cluster"),
                .masks_bytes = operation.has("cp_mask"),
                .is_multimem = operation.opcode == "multimem"};
  if (operation.has("reduce")) {
    form.reduction = {
        semantics::atomic_function(operation, operation.type(), operation.space() == isa::Space::shared),
        isa::bytes(operation.type())};
    if (form.reduction.function == nullptr) return nullptr;
  }
  op.keep(form);
  binding.touches_memory(op);
  return operation.has("ignore_oob") ? copy_ranges<copy_all_but_ends> : copy_ranges<copy_range>;
}

}  // namespace ptxemu::engine
