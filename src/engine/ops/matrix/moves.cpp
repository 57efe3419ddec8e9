// ldmatrix, stmatrix and movmatrix.
#include "engine/access/locator.hpp"
#include "engine/ops/async/transfer.hpp"
#include "engine/ops/matrix/block.hpp"
#include "engine/ops/matrix/matrix.hpp"
#include "engine/state/lane_values.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

// Lane 8 r + i has the address of line i of the block in register r.
template <Intent intent>
struct BlockMove {
  [[gnu::flatten]] void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    const LaneValues addresses(cta, op.sources[0]);
    Locator chunk(cta, op, space, chunk_bytes, intent);
    order_warps(cta, warps);
    if (intent == Intent::read && cta.watch) tell_of_loads(cta, op, warps, chunk.request(0));
    if (intent == Intent::read && load_by_warps(cta, op, warps, chunk)) return order_warps(cta, warps);
    for_each_bit(warps, [&](std::uint32_t warp) {
      PerLane<std::byte*> chunks;
      PerLane<std::uint64_t> given;
      for (std::uint32_t lane = 0; lane < blocks * lines_per_register; ++lane) {
        const std::uint32_t thread = warp * warp_size + lane;
        chunks[lane] = chunk(thread, given[lane] = addresses[thread]);
      }

      for (std::uint32_t index = 0; index < blocks; ++index) {
        const std::uint32_t first = index * lines_per_register;
        Block block;
        if (intent == Intent::write) {
          block.read_register(cta.registers.view(op.step->sources[1 + index]).warp<std::byte>(warp));
          if (transposes) block.transpose();
        }
#pragma GCC unroll 8
        for (std::uint32_t line = 0; line < lines_per_register; ++line) {
          if (intent == Intent::write && cta.watch) [[unlikely]]
            cta.watch->access(op, warp * warp_size + first + line, chunk.request(given[first + line]), {},
                              block.chunk(line));
          if (intent == Intent::read) {
            block.read(line, chunks[first + line]);
          } else {
            block.write(line, chunks[first + line]);
          }
        }
        if (intent == Intent::write) continue;
        if (transposes) block.transpose();
        block.write_register(cta.registers.modify(op.step->results[index]) + warp * Block::bytes);
      }
    });
    order_warps(cta, warps);
    cta.pace.progressed |= intent == Intent::write;
  }

  [[gnu::noinline]] void tell_of_loads(Cta& cta, const Op& op, std::uint32_t warps,
                                       const Request& pattern) const {
    cta.watch->access_each(op, addressing_lanes(warps), op.sources[0], pattern, address_mask(space));
  }

  Mask addressing_lanes(std::uint32_t warps) const {
    Mask threads;
    for_each_bit(warps, [&](std::uint32_t warp) {
      threads.add(warp, all_lanes >> (warp_size - blocks * lines_per_register));
    });
    return threads;
  }

  bool load_by_warps(Cta& cta, const Op& op, std::uint32_t warps, const Locator& chunk) const {
    Scatter plan;
    if (!chunk.plan(plan, op.sources[0], addressing_lanes(warps))) return false;
    for (std::size_t index = 0; index < blocks; ++index) {
      std::byte* const to = cta.registers.modify(op.step->results[index]);
      for_each_bit(warps, [&, base = plan.base](std::size_t warp) {
        Block block;
#pragma GCC unroll 8
        for (std::size_t line = 0; line < lines_per_register; ++line)
          block.read(line, base + plan.offsets[warp * warp_size + index * lines_per_register + line]);
        if (transposes) block.transpose();
        block.write_register(to + warp * Block::bytes);
      });
    }
    return true;
  }

  isa::Space space;
  std::uint32_t blocks;
  bool transposes;
};

// The forms whose elements end up as bytes. A transposed matrix has 16 bytes of each of 8 or 16 lines.
struct ByteMove {
  using Lines = std::array<semantics::matrix::Chunk, warp_size>;

  // The byte that a lane has at that place of a register.
  std::byte& byte_of(Lines& lines, unsigned index, unsigned lane, unsigned place) const {
    const unsigned line = lane / semantics::matrix::quad, member = lane % semantics::matrix::quad;
    if (!transposes) return lines[8 * index + line][4 * member + place];
    if (intent == Intent::read) return lines[index / 2 * 16 + 4 * member + place][line + index % 2 * 8];
    return lines[8 * index + 2 * member + place % 2][line + place / 2 * 8];
  }

  void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    order_warps(cta, warps);
    for_each_bit(warps, [&](std::uint32_t warp) {
      intent == Intent::read ? load(cta, op, warp) : store(cta, op, warp);
    });
    order_warps(cta, warps);
  }

  Bytes line_at(Cta& cta, const Op& op, std::uint32_t thread) const {
    return locate_shared(cta, op, thread,
                         {space, cta.registers.get(op.sources[0], thread), chunk_bytes, chunk_bytes, intent});
  }

  void load(Cta& cta, const Op& op, std::uint32_t warp) const {
    Lines lines;
    for (std::uint32_t line = 0; line < registers * lines_per_register; ++line) {
      const Bytes chunk = line_at(cta, op, warp * warp_size + line);
      if (cta.watch)
        cta.watch->access(op, warp * warp_size + line, chunk.part(0, std::uint64_t{2} * bits).request);
      lines[line] = semantics::matrix::unpack_chunk(chunk.host, bits);
    }
    for (unsigned index = 0; index < registers; ++index) {
      std::byte* const to = cta.registers.modify(op.step->results[index]) + warp * Block::bytes;
      for (unsigned at = 0; at < Block::bytes; ++at) to[at] = byte_of(lines, index, at / 4, at % 4);
    }
  }

  void store(Cta& cta, const Op& op, std::uint32_t warp) const {
    Lines lines;
    for (unsigned index = 0; index < registers; ++index) {
      const auto* const from = cta.registers.view(op.step->sources[1 + index]).warp<std::byte>(warp);
      for (unsigned at = 0; at < Block::bytes; ++at) byte_of(lines, index, at / 4, at % 4) = from[at];
    }
    for (std::uint32_t line = 0; line < registers * lines_per_register; ++line)
      Transfer{cta, op, warp * warp_size + line}.put(line_at(cta, op, warp * warp_size + line),
                                                     lines[line].data());
  }

  isa::Space space;
  Intent intent;
  std::uint32_t registers;
  unsigned bits;  // Of an element in memory.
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

Handler* bind_matrix_transpose(Op& op, Binding& /*binding*/) {
  return bind_whole_warps(op, BlockTranspose{});
}

Handler* bind_matrix_move(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  const bool loads = operation.effects.reads.has_value();
  binding.touches_memory(op);
  const auto blocks =
      static_cast<std::uint32_t>(loads ? op.step->results.size() : op.step->sources.size() - 1);
  if (!operation.has("m8n8")) {
    return bind_whole_warps(op, ByteMove{operation.space(), loads ? Intent::read : Intent::write, blocks,
                                         padded_bits(operation), operation.has("trans")});
  }
  if (loads)
    return bind_whole_warps(op, BlockMove<Intent::read>{operation.space(), blocks, operation.has("trans")});
  return bind_whole_warps(op, BlockMove<Intent::write>{operation.space(), blocks, operation.has("trans")});
}

}  // namespace ptxemu::engine
