// wgmma.mma_async. Each warp fetches its tiles as ldmatrix would, and multiplies its own 16 rows.
#include <optional>

#include "engine/access/locator.hpp"
#include "engine/ops/async/async.hpp"
#include "engine/ops/matrix/block.hpp"
#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/matrix/product.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Descriptor;

constexpr unsigned rows_per_warp = 16, bands_per_warp = rows_per_warp / lines_per_register;

class WarpgroupProduct {
 public:
  WarpgroupProduct(const Op& op, const Product& product, std::size_t scale_d_operand)
      : product_(product),
        a_(first_value(*op.step, 1)),
        b_(first_value(*op.step, 2)),
        scale_d_(first_value(*op.step, scale_d_operand)),
        a_in_registers_(b_ - a_ > 1) {
    // The literals that may follow: the signs of A and B, and then whether each in memory is transposed.
    const auto& operands = op.step->form->operands;
    const std::size_t literals = operands.size() - scale_d_operand - 1;
    const auto is_one = [&](std::size_t index) {
      return operands[scale_d_operand + 1 + index].values[0].bits == 1;
    };
    negates_ = literals >= 2 && is_one(0) != is_one(1);
    transposes_a_ = literals == 4 && is_one(2);
    transposes_b_ = literals >= 3 && is_one(literals - 1);
  }

  void run(Cta& cta, const Op& op, std::uint32_t warps) const {
    Product::Work work;
    Plane* const room = product_.prepare(cta, op, work, product_.a_registers() + product_.b_registers());
    boost::container::static_vector<View, most_accumulators + 4> views;
    for (std::size_t index = 0; index < product_.a_registers() + product_.b_registers(); ++index) {
      const bool is_register = a_in_registers_ && index < product_.a_registers();
      views.push_back(is_register ? cta.registers.view(op.step->sources[a_ + index])
                                  : View{reinterpret_cast<const std::byte*>(room + index), 0});
    }
    std::optional<std::uint64_t> fetched;  // The descriptor of the B that is in the work.
    std::optional<ChunkSet> of_a, of_b;    // For the observers.
    std::optional<std::uint32_t> told;     // The last warp of whose reads of that B they have heard.
    if (cta.watch) of_a = of_b.emplace();
    for_each_bit(warps, [&](std::uint32_t warp) {
      const auto tell = [&](const std::optional<ChunkSet>& chunks) {
        if (chunks) cta.watch->read_chunks(op, warp * warp_size, 0, *chunks, open_product_group(cta, warp));
      };
      const auto agreed = [&](std::size_t source, std::string_view what) {
        return agreed_value(cta, op, op.step->sources[source], warp, what);
      };
      order_warps(cta, 1U << warp);
      if (!a_in_registers_) {
        fetch_a(cta, op, warp, Descriptor(agreed(a_, "the descriptor of A")), room, of_a);
        tell(of_a);
      }
      product_.take_a(cta, op, work, views.data(), warp, negates_);
      if (const std::uint64_t b = agreed(b_, "the descriptor of B"); b != fetched) {
        fetch_b(cta, op, warp, Descriptor(b), room + product_.a_registers(), of_b);
        product_.take_b(work, views.data() + product_.a_registers(), warp);
        fetched = b;
        told.reset();
      }
      if (cta.watch &&
          !(told && open_product_group(cta, *told) == open_product_group(cta, warp) &&
            cta.watch->all_agree(&CtaObserver::can_spare_reads, warp * warp_size, *told * warp_size))) {
        tell(of_b);
        told = warp;
      }
      product_.accumulate(work, warp, agreed(scale_d_, "scale-d") != 0);
    });
  }

 private:
  // The register that holds a band of 8 lines, at a step of 16 bytes along k.
  static void fetch(Cta& cta, const Op& op, std::uint32_t warp, const Descriptor& tile, bool transposed,
                    std::uint32_t band, std::uint32_t step, Plane* to, std::optional<ChunkSet>& chunks) {
    Locator chunk(cta, op, isa::Space::shared, chunk_bytes, Intent::read);
    Block block;
    for (std::uint32_t line = 0; line < lines_per_register; ++line) {
      const std::uint32_t address = transposed
                                        ? tile.chunk_across_lines(band, step * lines_per_register + line)
                                        : tile.chunk_of_line(band * lines_per_register + line, step);
      block.read(line, chunk(warp * warp_size, address));
      if (chunks) chunks->add(address);
    }
    if (transposed) block.transpose();
    block.write_register(reinterpret_cast<std::byte*>(to));
  }

  void fetch_a(Cta& cta, const Op& op, std::uint32_t warp, const Descriptor& tile, Plane* to,
               std::optional<ChunkSet>& chunks) const {
    if (chunks) chunks->clear();
    for (std::uint32_t index = 0; index < product_.a_registers(); ++index) {
      fetch(cta, op, warp, tile, transposes_a_,
            warp % warps_per_warpgroup * bands_per_warp + index % bands_per_warp, index / bands_per_warp,
            to + index, chunks);
    }
  }

  void fetch_b(Cta& cta, const Op& op, std::uint32_t warp, const Descriptor& tile, Plane* to,
               std::optional<ChunkSet>& chunks) const {
    const std::uint32_t steps = product_.b_steps();
    if (chunks) chunks->clear();
    for (std::uint32_t index = 0; index < product_.b_registers(); ++index) {
      fetch(cta, op, warp, tile, transposes_b_, index / steps, index % steps, to + index, chunks);
    }
  }

  Product product_;
  std::size_t a_, b_, scale_d_;  // Among the sources.
  bool a_in_registers_, negates_ = false, transposes_a_ = false, transposes_b_ = false;
};

}  // namespace

Handler* bind_wgmma(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();

  const Product::Types types{operation.type(0), operation.type(1), operation.type(2), operation.type(0)};
  auto shape = semantics::matrix::shape_of(operation);
  shape.m = rows_per_warp;
  Product::Sources sources;
  if (operation.has("sp")) sources.metadata = first_value(*op.step, 3);
  binding.touches_memory(op);
  const Product product(op, shape, types, sources, binding);
  return bind_whole_warps(op, WarpgroupProduct(op, product, sources.metadata ? 5 : 3));
}

}  // namespace ptxemu::engine
