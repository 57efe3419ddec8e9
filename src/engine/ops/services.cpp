// What the driver supplies to a kernel: printf, malloc, free, assert, the clock, and the way to its runtime.
#include <fmt/core.h>

#include <cstring>

#include "engine/access/locate.hpp"
#include "engine/ops/binding.hpp"
#include "engine/state/device_runtime.hpp"
#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"
#include "memory/windows.hpp"
#include "semantics/printf.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint64_t ticks_per_reading = 64;
constexpr std::size_t long_text = 4096;
constexpr std::size_t most_cta_output = std::size_t{16} << 20;

const std::byte* read_bytes(Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t address,
                            unsigned bytes) {
  const Request request{.address = address, .bytes = bytes};
  const std::byte* const host = locate(cta, op, thread, request);
  if (cta.watch) cta.watch->access(op, thread, request);
  return host;
}

std::string read_text(Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t address,
                      std::size_t limit = semantics::max_printf_bytes) {
  std::string text;
  for (; text.size() < limit; ++address) {
    const auto character = static_cast<char>(*read_bytes(cta, op, thread, address, 1));
    if (character == '\0') break;
    text += character;
  }
  return text;
}

// Gives the number of arguments that it took, or -1 for no format.
std::uint64_t print(Cta& cta, const Op& op, std::uint32_t thread) {
  const std::uint64_t format = cta.registers.get(op.sources[0], thread),
                      arguments = cta.registers.get(op.sources[1], thread);
  if (format == 0) return UINT64_MAX;
  std::uint64_t offset = 0, count = 0;
  const auto next_argument = [&](unsigned bytes) {
    offset = memory::align_up(offset, bytes) + bytes;
    ++count;
    std::uint64_t bits = 0;
    std::memcpy(&bits, read_bytes(cta, op, thread, arguments + offset - bytes, bytes), bytes);
    return bits;
  };
  const auto read_string = [&](std::uint64_t address, std::size_t limit) {
    return read_text(cta, op, thread, address, limit);
  };
  const std::string text = semantics::format_printf(read_text(cta, op, thread, format), next_argument,
                                                    read_string, cta.launch->module().address_bits / 8);
  if (cta.printed.output.size() < most_cta_output) cta.printed.output += text;
  // One call can take as long as a whole loop of other ops.
  if (text.size() > long_text) cta.supervisor->checkpoint(cta, &op);
  return count;
}

std::uint64_t allocate(Cta& cta, const Op& op, std::uint32_t thread) {
  const validate::Module& module = cta.launch->module();
  return cta.launch->memory.heap().allocate(cta.registers.get(op.sources[0], thread), module.address_bits,
                                            fmt::format("{}:{}", module.name, op.step->origin->line));
}

std::uint64_t release(Cta& cta, const Op& op, std::uint32_t thread) {
  const std::uint64_t address = cta.registers.get(op.sources[0], thread);
  memory::Heap& heap = cta.launch->memory.heap();
  if (address == 0 || heap.free(address)) return 0;
  if (const auto block = heap.nearest(address); block && block->address == address) {
    fail(cta, op, thread, Finding::Kind::use_after_free, "a malloc block is freed twice",
         {"it was allocated at " + block->origin.text()});
  }
  fail(cta, op, thread, Finding::Kind::out_of_bounds, "free of a bad pointer",
       {fmt::format("{:#x} is not the start of a block that a kernel's malloc gave", address)});
}

std::uint64_t call_runtime(Cta& cta, const Op& op, std::uint32_t thread) {
  return cta.launch->runtime->serve(cta, op, thread);
}

template <std::uint64_t (*Serve)(Cta&, const Op&, std::uint32_t)>
const Op* serve_each(Cta& cta, const Op* op) {
  cta.pace.progressed = true;
  cta.active().for_each(
      [&](std::uint32_t thread) { cta.registers.set(op->result, thread, Serve(cta, *op, thread)); });
  return op + 1;
}

// Each thread that fails prints its line, as on a GPU. The first is the finding.
const Op* fail_assertion(Cta& cta, const Op* op) {
  const auto argument = [&](std::size_t index, std::uint32_t thread) {
    return cta.registers.get(op->step->sources[index], thread);
  };
  const auto text = [&](std::size_t index, std::uint32_t thread) {
    return argument(index, thread) != 0 ? read_text(cta, *op, thread, argument(index, thread))
                                        : std::string();
  };
  cta.active().for_each([&](std::uint32_t thread) {
    if (cta.printed.error_output.size() >= most_cta_output) return;
    const Dim3 block = cta.place.position, tid = position_of(thread, cta.geometry->block);
    cta.printed.error_output +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    text(1, thread), argument(2, thread), text(3, thread), block.x, block.y, block.z, tid.x,
                    tid.y, tid.z, text(0, thread));
  });
  const std::uint32_t first = cta.active().first_thread();
  fail(cta, *op, first, Finding::Kind::assertion, fmt::format("assertion `{}` failed", text(0, first)),
       {fmt::format("it stands at {}:{}, in {}", text(1, first), argument(2, first), text(3, first))});
}

// Time is counted in the CTA's own instructions, so it repeats from run to run.
const Op* read_clock(Cta& cta, const Op* op) {
  cta.pace.idle_time += ticks_per_reading;
  cta.pace.progressed = true;
  cta.assign(op->result, {cta.pace.executed / warp_size + cta.pace.idle_time});
  return op + 1;
}

}  // namespace

Handler* bind_service(Op& op, Binding& binding) {
  if (op.step->kind == lower::Step::Kind::clock) return read_clock;
  binding.touches_memory(op);
  switch (op.step->service) {
    case lower::Service::vprintf:
      return serve_each<print>;
    case lower::Service::malloc:
      return serve_each<allocate>;
    case lower::Service::free:
      return serve_each<release>;
    case lower::Service::runtime:
      binding.code.calls_runtime = true;
      return serve_each<call_runtime>;
    case lower::Service::assert_fail:
      break;
  }
  return fail_assertion;
}

}  // namespace ptxemu::engine
