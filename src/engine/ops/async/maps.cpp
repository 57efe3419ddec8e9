// The instructions that edit a tensor map, and publish it.
#include "engine/ops/async/maps.hpp"

#include <algorithm>

#include "engine/ops/team.hpp"

namespace ptxemu::engine {
namespace {

const Op* replace_field(Cta& cta, const Op* op) {
  const auto& sources = op->step->sources;
  cta.active().for_each([&](std::uint32_t thread) {
    const Bytes bytes = locate_bytes(
        cta, *op, thread,
        map_request(op->operation().space(), cta.registers.get(sources[0], thread), Intent::write));
    TensorMap map = map_in(bytes);
    map.replace(op->kept<std::string>(), sources.size() > 2 ? cta.registers.get(sources[1], thread) : 0,
                cta.registers.get(sources.back(), thread));
    Transfer{cta, *op, thread}.put(bytes, reinterpret_cast<const std::byte*>(&map));
  });
  return op + 1;
}

// A warp makes one copy together.
void publish_map(const Team& team) {
  Cta& cta = team.cta;
  const std::uint32_t thread = team.warp * warp_size + lowest_bit(team.parts()[0].lanes);
  const auto map_at = [&](std::size_t source, Intent intent) {
    return locate_bytes(cta, team.op, thread,
                        map_request(team.op.operation().space(source),
                                    cta.registers.get(team.op.sources[source], thread), intent));
  };
  notify(cta, &CtaObserver::sync_warps, 1U << team.warp);
  Transfer{cta, team.op, thread}.move(map_at(0, Intent::write), map_at(1, Intent::read));
  notify(cta, &CtaObserver::sync_warps, 1U << team.warp);
}

}  // namespace

Handler* bind_map_publication(Op& op, Binding& binding) {
  binding.touches_memory(op);
  return bind_collective(op, {publish_map, Collective::Members::whole_warp});
}

Handler* bind_map_edit(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  binding.touches_memory(op);
  const auto field = std::ranges::find_if(
      operation.modifiers, [](const std::string& word) { return TensorMap().replace(word, 0, 0); });
  if (field == operation.modifiers.end()) return nullptr;
  op.keep(*field);
  return replace_field;
}

}  // namespace ptxemu::engine
