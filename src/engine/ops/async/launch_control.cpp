// clusterlaunchcontrol. A request succeeds as long as some cluster has not started.
#include <array>

#include "engine/ops/async/mbarrier.hpp"
#include "engine/ops/async/transfer.hpp"

namespace ptxemu::engine {
namespace {

// The position of the cluster's first CTA, and then 1. Otherwise one that no grid has, and then 0.
using Response = std::array<std::uint32_t, 4>;

Response cancel_next(const Cta& cta) {
  const auto cluster = cta.supervisor->cancel_cluster();
  if (!cluster) return {UINT32_MAX, UINT32_MAX, UINT32_MAX, 0};
  const Dim3 first = cta_position(*cta.launch, *cluster, 0);
  return {first.x, first.y, first.z, 1};
}

// The op's constant is 1 if all of the cluster get the response.
const Op* try_to_cancel(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    const auto address = [&](std::size_t source) {
      const std::uint64_t given = cta.registers.get(op->sources[source], thread);
      if (op->operation().space() == isa::Space::generic) require_shared(cta, *op, thread, given);
      return given & address_mask(isa::Space::shared);
    };
    const Response response = cancel_next(cta);
    const std::uint64_t everyone = (std::uint64_t{1} << cta.place.cluster.size()) - 1;
    multicast(
        op->constant != 0 ? std::optional(everyone) : std::nullopt, address(0), address(1),
        [&](std::uint64_t target, std::uint64_t signal) {
          const MbarrierAt barrier(cta, *op, thread, isa::Space::shared, signal, MbarrierAt::Reach::cluster);
          Transfer{cta, *op, thread, {}, barrier.phase()}.put(
              locate_bytes(cta, *op, thread,
                           {isa::Space::shared, target, sizeof response, sizeof response, Intent::write}),
              reinterpret_cast<const std::byte*>(response.data()));
          barrier.complete(sizeof response);
        });
  });
  return op + 1;
}

// The op's constant is the first word that it gives.
const Op* read_response(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    const auto response = std::bit_cast<Response>(
        std::array{cta.registers.get(op->sources[0], thread), cta.registers.get(op->sources[1], thread)});
    for (std::size_t index = 0; index < op->step->results.size(); ++index)
      cta.registers.set(op->step->results[index], thread, response[op->constant + index]);
  });
  return op + 1;
}

}  // namespace

Handler* bind_launch_control(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  if (operation.has("query_cancel")) {
    op.constant = operation.has("is_canceled")          ? 3
                  : operation.has("get_first_ctaid::z") ? 2
                  : operation.has("get_first_ctaid::y") ? 1
                                                        : 0;
    return read_response;
  }
  binding.touches_memory(op);
  binding.polls();
  op.constant = operation.has("multicast::cluster::all") ? 1 : 0;
  return try_to_cancel;
}

}  // namespace ptxemu::engine
