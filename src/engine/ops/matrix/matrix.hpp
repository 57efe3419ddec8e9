// The families of matrix instructions. Each needs all 32 lanes of a warp, at the same instruction.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "engine/ops/binding.hpp"
#include "engine/ops/team.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {

Binder bind_matrix_move, bind_matrix_transpose, bind_wmma_move, bind_mma, bind_scalar_mma, bind_wgmma;

// The lanes of each warp have waited for each other.
inline void order_warps(const Cta& cta, std::uint32_t warps) { notify(cta, &CtaObserver::sync_warps, warps); }

// The size of the elements that an instruction unpacks into bytes; 8 if it does not.
inline unsigned padded_bits(const isa::Operation& operation) {
  return operation.has("b4x16_p64") ? 4 : operation.has("b6x16_p32") ? 6 : 8;
}

// Throws Fault unless the team is a whole warp at one op.
void require_whole_warp(const Team& team);

// The slot's value, on which the warp's lanes must agree. `what` names it if they do not.
std::uint64_t agreed_value(const Cta& cta, const Op& op, Slot slot, std::uint32_t warp,
                           std::string_view what);

// A Form has `void run(Cta&, const Op&, std::uint32_t warps) const`, which serves many whole warps at once.
template <class Form>
Handler* bind_whole_warps(Op& op, Form form) {
  static constexpr auto run = [](Cta& cta, const Op& at, std::uint32_t warps) {
    const Form& its = *static_cast<const Form*>(at.kept<Collective>().details.get());
    if (!cta.watch) return its.run(cta, at, warps);
    Mask threads;
    for_each_bit(warps, [&](std::uint32_t warp) { threads.add(warp, all_lanes); });
    const auto once = [&] { its.run(cta, at, warps); };
    cta.watch->run_opaque(at, threads, std::cref(once));
  };
  bind_collective(op, {[](const Team& team) {
                         require_whole_warp(team);
                         run(team.cta, team.op, 1U << team.warp);
                       },
                       Collective::Members::whole_warp, std::make_shared<const Form>(std::move(form))});
  return [](Cta& cta, const Op* at) {
    if (cta.active().threads != count_bits(cta.active().warps) * warp_size) return meet(cta, at);
    run(cta, *at, cta.active().warps);
    return at + 1;
  };
}

}  // namespace ptxemu::engine
