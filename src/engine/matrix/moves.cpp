// ldmatrix, stmatrix and movmatrix.
#include "engine/async/async.hpp"
#include "engine/async/locator.hpp"
#include "engine/lane_values.hpp"
#include "engine/matrix/block.hpp"
#include "engine/matrix/matrix.hpp"

namespace ptxemu::engine {
namespace {

// Lane 8 r + i has the address of line i of the block in register r.
struct BlockMove {
  [[gnu::flatten]] void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    const LaneValues addresses(cta, op.sources[0]);
    Locator chunk(cta, op, space, chunk_bytes, intent);
    for_each_bit(warps, [&](std::uint32_t warp) {
      PerLane<std::byte*> chunks;
      for (std::uint32_t lane = 0; lane < blocks * lines_per_register; ++lane) {
        const std::uint32_t thread = warp * warp_size + lane;
        chunks[lane] = chunk(thread, addresses[thread]);
      }
      if (cta.observer) report(cta, op, warp, addresses, chunk);
      for (std::size_t index = 0; index < blocks; ++index) {
        (intent == Intent::read ? load : store)(cta, op, warp, index, &chunks[index * lines_per_register],
                                                transposes);
      }
    });
    cta.progressed |= intent == Intent::write;
  }

  void report(Cta& cta, const Op& op, std::uint32_t warp, const LaneValues& addresses,
              const Locator& chunk) const {
    order_warp(cta, warp);
    for (std::uint32_t thread = warp * warp_size, left = blocks * lines_per_register; left > 0;
         ++thread, --left) {
      cta.observer->access(op, thread, chunk.request(addresses[thread]));
    }
    order_warp(cta, warp);
  }

  static void load(Cta& cta, const Op& op, std::uint32_t warp, std::size_t index, std::byte* const* chunks,
                   bool transposed) {
    Block block;
#pragma GCC unroll 8
    for (std::size_t line = 0; line < lines_per_register; ++line) block.read(line, chunks[line]);
    if (transposed) block.transpose();
    block.write_register(cta.registers.modify(op.step->results[index]) + warp * Block::bytes);
  }

  static void store(Cta& cta, const Op& op, std::uint32_t warp, std::size_t index, std::byte* const* chunks,
                    bool transposed) {
    Block block;
    block.read_register(cta.registers.view(op.step->sources[1 + index]).warp<std::byte>(warp));
    if (transposed) block.transpose();
    for (std::size_t line = 0; line < lines_per_register; ++line) block.write(line, chunks[line]);
  }

  isa::Space space;
  Intent intent;
  std::uint32_t blocks;
  bool transposes;
};

struct BlockTranspose {
  static void run(Cta& cta, const Op& op, std::uint32_t warps) {
    for_each_bit(warps, [&](std::uint32_t warp) {
      Block block;
      block.read_register(cta.registers.view(op.sources[0]).warp<std::byte>(warp));
      block.transpose();
      block.write_register(cta.registers.modify(op.result) + warp * Block::bytes);
    });
  }
};

}  // namespace

Handler* bind_matrix_move(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  if (operation.opcode == "movmatrix") return bind_whole_warps(op, BlockTranspose{});
  const bool loads = operation.opcode == "ldmatrix";
  if ((!loads && operation.opcode != "stmatrix") || !operation.has("m8n8")) return nullptr;
  binding.touches_memory(op);
  const std::size_t blocks = loads ? op.step->results.size() : op.step->sources.size() - 1;
  return bind_whole_warps(op, BlockMove{operation.space(), loads ? Intent::read : Intent::write,
                                        static_cast<std::uint32_t>(blocks), operation.has("trans")});
}

}  // namespace ptxemu::engine
