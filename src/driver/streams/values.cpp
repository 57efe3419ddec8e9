// A stream's waits for a value in memory, and its writes of one.

#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

using Operation = ValueOperation::Kind;

enum Comparison : unsigned { at_least, equal, has_any_bit, lacks_any_bit };

bool is_wait(Operation kind) { return kind == Operation::wait32 || kind == Operation::wait64; }

std::size_t bytes_of(Operation kind) {
  return kind == Operation::wait64 || kind == Operation::write64 ? 8 : 4;
}

void require_word(const ValueOperation& operation) {
  const std::optional<AllocationInfo> found = device().find(operation.address);
  const auto address = static_cast<std::uint64_t>(operation.address);
  require(found && address % bytes_of(operation.kind) == 0 &&
              address + bytes_of(operation.kind) <= static_cast<std::uint64_t>(found->address) + found->bytes,
          Status::invalid_value, "the stream's value is not an aligned word of the device's memory");
}

// `at_least` compares in a circle.
bool is_met(const Device& on, const ValueOperation& wait) {
  std::uint64_t word = 0;
  on.read(std::as_writable_bytes(std::span(&word, 1)).first(bytes_of(wait.kind)), wait.address);
  const unsigned unused = 64 - 8 * bytes_of(wait.kind);
  const std::uint64_t found = word << unused, wanted = wait.value << unused;
  if (wait.flags == at_least) return static_cast<std::int64_t>(found - wanted) >= 0;
  if (wait.flags == equal) return found == wanted;
  return (wait.flags == has_any_bit ? found & wanted : ~(found | wanted) >> unused) != 0;
}

template <Operation kind, class Value>
Status submit_operation(Stream* stream, Address address, Value value, unsigned flags) {
  const ValueOperation operation{kind, address, value, flags};
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}

}  // namespace

Batch prepare_batch(const ValueOperation* operations, unsigned count) {
  constexpr unsigned most = 256, flushes = 1 << 30;
  require(count < most);
  Batch batch{.context = &current_context()};
  for (const ValueOperation& operation : std::span(&in(operations), count)) {
    require(operation.kind >= Operation::wait32 && operation.kind <= Operation::barrier);
    require(
        operation.kind != Operation::flush && (!is_wait(operation.kind) || (operation.flags & flushes) == 0),
        Status::not_supported, "the device cannot flush remote writes");
    if (operation.kind != Operation::barrier) {
      require(operation.flags <= (is_wait(operation.kind) ? lacks_any_bit : 1u));
      require_word(operation);
    }
    batch.operations.push_back(operation);
  }
  return batch;
}

void enqueue(const Turn& turn, const Batch& batch) {
  const Device on = device(turn.context.ordinal);
  for (const ValueOperation& operation : batch.operations) {
    if (operation.kind == Operation::barrier) continue;
    const std::size_t bytes = bytes_of(operation.kind);
    if (is_wait(operation.kind)) {
      turn.submit({.name = "a wait for a value",
                   .uses = {{MemoryUse::Kind::poll, operation.address, bytes}},
                   .is_ready = [=] { return is_met(on, operation); }});
      continue;
    }
    turn.submit({.name = "a write of a value",
                 .uses = {{MemoryUse::Kind::signal, operation.address, bytes}},
                 .run = [=](const Queue&) {
                   on.write(operation.address, std::as_bytes(std::span(&operation.value, 1)).first(bytes));
                   return Chore::Next::end;
                 }});
  }
}

PTXEMU_ENTRY Status cuStreamBatchMemOp_v2(Stream* handle, unsigned count, const ValueOperation* operations,
                                          unsigned flags) {
  return enter_stream(Act::copy, handle, [&](Stream& stream, const Caller& caller) {
    require(flags == 0);
    submit(stream, caller, prepare_batch(operations, count));
  });
}

#define PTXEMU_EXPORT_BOTH_VERSIONS(name, ...) \
  PTXEMU_EXPORT_AS(name, __VA_ARGS__);         \
  PTXEMU_EXPORT_AS(name##_v2, __VA_ARGS__);    \
  PTXEMU_EXPORT_PTSZ(name);                    \
  PTXEMU_EXPORT_PTSZ(name##_v2)

PTXEMU_EXPORT_BOTH_VERSIONS(cuStreamWaitValue32, submit_operation<Operation::wait32, std::uint32_t>);
PTXEMU_EXPORT_BOTH_VERSIONS(cuStreamWaitValue64, submit_operation<Operation::wait64, std::uint64_t>);
PTXEMU_EXPORT_BOTH_VERSIONS(cuStreamWriteValue32, submit_operation<Operation::write32, std::uint32_t>);
PTXEMU_EXPORT_BOTH_VERSIONS(cuStreamWriteValue64, submit_operation<Operation::write64, std::uint64_t>);
PTXEMU_EXPORT_AS(cuStreamBatchMemOp, cuStreamBatchMemOp_v2);
PTXEMU_EXPORT_PTSZ(cuStreamBatchMemOp);
PTXEMU_EXPORT_PTSZ(cuStreamBatchMemOp_v2);

}  // namespace ptxemu::driver
