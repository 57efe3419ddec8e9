// From a multimem address to the copies that it stands for. Each is then reached by an ordinary access.
#include <fmt/core.h>

#include "engine/ops/async/async.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::engine {
namespace {

const Op* find_copies(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    cta.registers.set(op->result, thread,
                      multimem_copy(cta, *op, thread, cta.registers.get(op->sources[0], thread), 1,
                                    cta.registers.get(op->sources[1], thread)));
  });
  return op + 1;
}

}  // namespace

std::uint64_t multimem_copy(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t address,
                            std::uint64_t bytes, std::uint64_t number) {
  const memory::Multicast* const range = cta.launch->memory.find_multicast(address, bytes);
  if (range == nullptr) {
    fail(cta, op, thread, Finding::Kind::out_of_bounds, "multimem access outside multicast memory",
         {fmt::format(
             "{:#x} lies in no range to which a multicast object with memory is mapped, or too near its end",
             address)});
  }
  return number < range->copies.size() ? range->copies[number] + (address - range->address) : 0;
}

Handler* bind_multimem(Op& /*op*/, Binding& /*binding*/) { return find_copies; }

}  // namespace ptxemu::engine
