// tcgen05.mma. It makes D a strip of 16 rows at a time, as a warp of wgmma does.
#include <fmt/core.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cmath>
#include <cstring>
#include <optional>

#include "engine/lanes/tensor_core.hpp"
#include "engine/ops/matrix/product.hpp"
#include "engine/ops/tensor_memory/operands.hpp"
#include "engine/state/fault.hpp"
#include "semantics/common/half.hpp"
#include "semantics/matrix/descriptor.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Cell;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;
using semantics::matrix::quadrant_lanes;
using semantics::matrix::strip_lanes;
using semantics::matrix::tensor_lanes;
using semantics::matrix::TensorProduct;

constexpr unsigned bands_of_a_strip = strip_lanes / lines_per_register, steps_of_a = 2;

// Where its operands are among the sources. D, A and B come first.
struct TensorSources {
  explicit TensorSources(const Op& op) : form(op.operation()), shifts_a(op.operation().has("ashift")) {
    const auto& operands = op.step->form->operands;
    std::size_t next = 3;
    const auto take = [&] { return lower::first_value(*op.step, next++); };
    a_is_in_tensor_memory = operands[1].kind == validate::Operand::Kind::address;
    if (form.is_sparse) metadata = take();
    descriptor = take();
    if (form.is_scaled()) {
      a_scales = take();
      b_scales = take();
    } else if (operands[next].kind == validate::Operand::Kind::vector) {
      idle_lanes = take();
    }
    accumulates = take();
    if (next < operands.size()) (form.keeps_weights ? zero_mask : d_shift) = take();
  }

  semantics::matrix::TensorForm form;
  bool shifts_a, a_is_in_tensor_memory = false;
  std::size_t metadata = 0, descriptor = 0, a_scales = 0, b_scales = 0, accumulates = 0;
  std::optional<std::size_t> idle_lanes, d_shift, zero_mask;
};

class TensorPass {
 public:
  TensorPass(const TensorIssue& issue, const TensorProduct& product, unsigned pass)
      : issue_(issue),
        sources_(issue.op.kept<TensorSources>()),
        product_(product),
        operands_(issue, product, pass),
        set_(issue.cta.launch->code.mode.instructions),
        packed_(32 / product.room_bits()),
        b_steps_(steps_of_a * (product.is_sparse ? 2 : 1)),
        depth_(b_steps_ * packed_),
        accumulates_(pass != 0 || issue.source(sources_.accumulates) != 0),
        d_shift_(sources_.d_shift ? static_cast<int>(issue.source(*sources_.d_shift)) : 0) {
    if (product.d != isa::Type::s32) {
      const semantics::matrix::ProductForm form{semantics::matrix::ProductForm::Family::asynchronous,
                                                product.d,
                                                product.a.type,
                                                product.b.type,
                                                product.d,
                                                depth_ * quad,
                                                product.is_sparse,
                                                product.scale};
      core_.emplace(summation_of(issue.cta.launch->gpu.sm, form), packed_, set_,
                    issue.cta.launch->code.mode.plain);
    }
    divide_room();
  }

  void run() {
    fetch_b();
    issue_.for_each_cta([&](Cta& owner, unsigned number) {
      if (!sources_.a_is_in_tensor_memory) {
        raw_a_.gaps.reset();
        operands_.fetch_tile(raw_a_, owner, issue_.source(1), product_.a, 0, product_.rows_of_a_cta(), 0);
      }
      for (unsigned quadrant = 0; quadrant < tensor_lanes / quadrant_lanes; ++quadrant) {
        const TensorProduct::Part part = product_.part(quadrant);
        take_b(owner, quadrant, part);
        for (unsigned row = 0; row < part.rows; row += strip_lanes) {
          const unsigned lane = quadrant * quadrant_lanes + row;
          take_a(owner, lane, part.first_row + row);
          make_strip(owner, number, cell_of(0, lane));
        }
      }
    });
  }

 private:
  Cell cell_of(std::size_t source, unsigned lane) const {
    return semantics::matrix::cell_at(issue_.source(source)) + Cell{lane, 0};
  }

  void divide_room() {
    const unsigned all_bands = product_.shape.n / lines_per_register,
                   bands = product_.part(0).columns / lines_per_register;
    const std::size_t a = std::size_t{bands_of_a_strip} * depth_;
    const std::initializer_list<std::pair<Plane**, std::size_t>> needs{
        {&raw_a_.planes, tensor_lanes / lines_per_register * steps_of_a},
        {&raw_b_.planes, all_bands * b_steps_},
        {&stored_a_, a},
        {&a_.planes, a},
        {&all_of_b_, all_bands * depth_},
        {&a_.arranged, core_ ? core_->room_for_a(bands_of_a_strip) : 0},
        {&b_.arranged, core_ ? core_->room_for_b(bands) : 0},
        {&a_scales_, bands_of_a_strip},
        {&b_scales_, bands},
        {&staged_, 2 * bands_of_a_strip * bands}};
    std::vector<Plane>& room = issue_.cta.planes;
    std::size_t all = 0;
    for (const auto& [planes, count] : needs) all += count;
    room.resize(std::max(room.size(), all));
    Plane* next = room.data();
    for (const auto& [planes, count] : needs) *planes = std::exchange(next, next + count);
    raw_a_.steps = steps_of_a;
    raw_b_.steps = b_steps_;
    a_.bands = bands_of_a_strip;
    b_.bands = bands;
    if (!product_.is_scaled()) return;
    a_.scales = a_scales_;
    b_.scales = b_scales_;
  }

  void widen(Plane* to, const Plane* raw, std::size_t count, isa::Type type) const {
    boost::container::static_vector<View, most_accumulators> views;
    for (std::size_t index = 0; index < count; ++index)
      views.push_back({reinterpret_cast<const std::byte*>(raw + index), 0});
    widener(type)[set_](to, views.data(), count, 0, product_.room_bits());
  }

  // Each CTA has its share of the columns.
  void fetch_b() {
    const std::uint64_t mask = sources_.zero_mask ? issue_.source(*sources_.zero_mask) : 0;
    const unsigned share = product_.shape.n / product_.ctas;
    issue_.for_each_cta([&](const Cta& owner, unsigned number) {
      operands_.fetch_tile(raw_b_, owner, issue_.source(2), product_.b, TensorProduct::column_shift(mask),
                           share, number * share);
    });
    for (unsigned column = 0; mask != 0 && column < product_.shape.n; ++column) {
      if (!product_.is_zeroed(mask, column)) continue;
      raw_b_.gaps.reset(column);
      for (unsigned step = 0; step < b_steps_; ++step)
        std::memset(raw_b_.at(column, step), 0, semantics::matrix::chunk_bytes);
    }
    widen(all_of_b_, raw_b_.planes, std::size_t{product_.shape.n} / lines_per_register * b_steps_,
          product_.b.type);
  }

  void take_b(Cta& owner, unsigned quadrant, const TensorProduct::Part& part) {
    Plane* const planes = all_of_b_ + std::size_t{part.first_column} / lines_per_register * depth_;
    bool is_new = std::exchange(b_.planes, planes) != planes;
    if (owner.watch) column_gaps_ = raw_b_.gaps >> part.first_column;
    if (product_.is_scaled()) {
      is_new |= operands_.fetch_scales(b_scales_, column_gaps_, owner,
                                       cell_of(sources_.b_scales, quadrant * quadrant_lanes), product_.b, 0,
                                       part.columns);
    }
    if (is_new && core_) core_->arrange_b(b_);
  }

  void take_a(Cta& owner, unsigned lane, unsigned row) {
    if (sources_.a_is_in_tensor_memory) operands_.fetch_rows(raw_a_, owner, cell_of(1, lane), row);
    if (owner.watch) row_gaps_ = raw_a_.gaps >> row;
    Plane* const stored = product_.is_sparse ? stored_a_ : a_.planes;
    constexpr unsigned registers = bands_of_a_strip * steps_of_a;
    widen(stored, raw_a_.planes + std::size_t{row} / strip_lanes * registers, registers, product_.a.type);
    for (unsigned index = 0; product_.negates && index < registers * packed_; ++index) {
      for (float& value : stored[index].lanes) value = -value;
    }
    if (product_.is_sparse) {
      const auto metadata = operands_.fetch_metadata(row_gaps_, owner, cell_of(sources_.metadata, lane));
      semantics::matrix::spread_sparse(a_.planes, stored, depth_ * quad, packed_, metadata.data(), 0,
                                       core_ ? std::bit_cast<float>(semantics::matrix::hole) : 0);
    }
    if (product_.is_scaled()) {
      operands_.fetch_scales(a_scales_, row_gaps_, owner,
                             cell_of(sources_.a_scales, lane - lane % quadrant_lanes), product_.a, row,
                             strip_lanes);
    }
    if (core_) core_->arrange_a(a_);
  }

  void make_strip(Cta& owner, unsigned number, Cell first) {
    issue_.reach(owner, first, strip_lanes, b_.bands * lines_per_register, Intent::write);
    const std::size_t mask = (number * tensor_lanes + first.row) / quadrant_lanes;
    const auto idle = static_cast<std::uint16_t>(
        sources_.idle_lanes ? issue_.source(*sources_.idle_lanes + mask) >> first.row % quadrant_lanes : 0);
    if (product_.d == isa::Type::f32 && idle == 0 && d_shift_ == 0 &&
        first.column % lines_per_register == 0) {
      multiply_in_place(reinterpret_cast<Plane*>(&owner.tensor[{0, first.column}]), first.row / strip_lanes);
    } else {
      multiply_in_stages(owner.tensor, first, idle);
    }
    if (owner.watch) spread_gaps(owner.tensor, first, idle);
  }

  // `sums` are those of strip 0.
  void multiply_in_place(Plane* sums, unsigned strip) {
    static constexpr Plane zeros{};
    constexpr std::size_t stride = semantics::matrix::index_of_lane(strip_lanes) * sizeof(float);
    const bool is_new = std::exchange(sums_, sums) != sums;
    for (unsigned index = 0; is_new && index < 2 * bands_of_a_strip * b_.bands; ++index) {
      d_[index] = {reinterpret_cast<std::byte*>(sums + index), stride};
      c_[index] =
          accumulates_ ? View{d_[index].data, stride} : View{reinterpret_cast<const std::byte*>(&zeros), 0};
    }
    core_->multiply(a_, b_, c_.data(), d_.data(), strip);
  }

  void multiply_in_stages(const TensorMemory& memory, Cell first, std::uint16_t idle) {
    using semantics::half::F16;
    const auto for_each_sum = [&](auto visit) {
      for (unsigned row = 0; row < strip_lanes; ++row) {
        for (unsigned column = 0; (idle >> row & 1) == 0 && column < b_.bands * lines_per_register;
             ++column) {
          const std::size_t index =
              semantics::matrix::index_of_lane(row) + semantics::matrix::index_of_column(column);
          visit(memory[first + Cell{row, column}], staged_[index / warp_size].lanes[index % warp_size]);
        }
      }
    };
    if (!core_) {
      exact_multiplier()[set_](staged_, a_, b_, depth_);
      return for_each_sum([&](std::uint32_t& cell, float sum) {
        const std::int64_t total =
            static_cast<std::int64_t>(sum) + (accumulates_ ? static_cast<std::int32_t>(cell) : 0);
        cell = static_cast<std::uint32_t>(
            product_.saturates ? std::clamp<std::int64_t>(total, INT32_MIN, INT32_MAX) : total);
      });
    }
    const bool in_halves = product_.d == isa::Type::f16;
    const float factor = std::ldexp(1.0F, -d_shift_);
    for_each_sum([&](std::uint32_t cell, float& sum) {
      sum = in_halves ? F16::round(F16::widen(cell) * factor) : std::bit_cast<float>(cell) * factor;
    });
    multiply_in_place(staged_, 0);
    for_each_sum([&](std::uint32_t& cell, float sum) {
      cell = in_halves ? F16::narrow(sum) : std::bit_cast<std::uint32_t>(sum);
    });
  }

  void spread_gaps(TensorMemory& memory, Cell first, std::uint16_t idle) const {
    if (accumulates_ && row_gaps_.none() && column_gaps_.none()) return;
    const std::uint8_t own = product_.d == isa::Type::f16 ? 3 : TensorMemory::whole_cell;
    std::array<std::uint8_t, strip_lanes> kept, active, spoilt;
    for (unsigned row = 0; row < strip_lanes; ++row) {
      active[row] = (idle >> row & 1) == 0 ? TensorMemory::whole_cell : 0;
      kept[row] = accumulates_ ? own : 0;
      spoilt[row] = row_gaps_[row] ? own : 0;
    }
    for (unsigned column = 0; column < b_.bands * lines_per_register; ++column) {
      std::uint8_t* const gaps = &memory.gaps(first + Cell{0, column});
      const std::uint8_t of_column = column_gaps_[column] ? own : 0;
      for (unsigned row = 0; row < strip_lanes; ++row) {
        const std::uint8_t old = (gaps[row] & kept[row]) != 0 ? own : 0;
        gaps[row] = (gaps[row] & ~active[row]) | ((old | spoilt[row] | of_column) & active[row]);
      }
    }
  }

  const TensorIssue& issue_;
  const TensorSources& sources_;
  const TensorProduct& product_;
  const TensorOperands operands_;
  const InstructionSet set_;
  const unsigned packed_, b_steps_, depth_;  // The last counts planes.
  const bool accumulates_;
  const int d_shift_;
  std::optional<TensorCore> core_;  // For floating-point types.
  RawLines raw_a_, raw_b_;
  Factors a_, b_;  // Of the strip that is being made.
  LineGaps row_gaps_, column_gaps_;
  Plane *stored_a_ = nullptr, *all_of_b_ = nullptr, *a_scales_ = nullptr, *b_scales_ = nullptr,
        *staged_ = nullptr;
  const Plane* sums_ = nullptr;  // What these two point at.
  std::array<View, most_accumulators> c_;
  std::array<Target, most_accumulators> d_;
};

void check_product(const TensorIssue& issue, const TensorProduct& product) {
  const auto& sources = issue.op.kept<TensorSources>();
  std::string defect = product.defect(issue.cta.launch->gpu.sm);
  if (defect.empty() && sources.a_is_in_tensor_memory && product.a.is_transposed)
    defect = "an A in tensor memory cannot be transposed";
  if (defect.empty() && sources.shifts_a && product.shape.m < tensor_lanes)
    defect = ".ashift needs an M of 128 or 256";
  if (!defect.empty())
    issue.refuse("invalid instruction descriptor", fmt::format("it is {:#010x}: {}", product.bits, defect));

  const auto lane_of = [&](std::size_t source) {
    return semantics::matrix::cell_at(issue.source(source)).row;
  };
  const auto require_lane = [&](std::size_t source, unsigned lane, std::string_view name) {
    if (lane_of(source) == lane) return;
    fail(issue.cta, issue.op, issue.thread, Finding::Kind::misaligned,
         fmt::format("misaligned {} in tensor memory", name),
         {fmt::format("its first lane is {}, and must be {}", lane_of(source), lane)});
  };
  const unsigned lane = product.part(0).rows == strip_lanes ? lane_of(0) & strip_lanes : 0;
  require_lane(0, lane, "D");
  if (sources.a_is_in_tensor_memory) require_lane(1, lane, "A");
  if (product.is_sparse) require_lane(sources.metadata, lane, "metadata");
}

const Op* multiply_in_tensor_memory(Cta& cta, const Op* op) {
  const auto& sources = op->kept<TensorSources>();
  cta.active().for_each([&](std::uint32_t thread) {
    const TensorIssue issue = issue_to_tensor_core(cta, *op, thread);
    const TensorProduct product(sources.form, issue.source(sources.descriptor));
    check_product(issue, product);
    TensorPass(issue, product, 0).run();
    if (!std::has_single_bit(product.shape.k)) TensorPass(issue, product, 1).run();
    for (unsigned lane = 0; sources.shifts_a && lane < tensor_lanes; lane += quadrant_lanes) {
      issue.for_each_cta([&](Cta& owner, unsigned /*number*/) {
        shift_down(issue, owner, {lane, semantics::matrix::cell_at(issue.source(1)).column});
      });
    }
  });
  return op + 1;
}

}  // namespace

Handler* bind_tensor_product(Op& op, Binding& binding) {
  binding.touches_memory(op);
  op.keep(TensorSources(op));
  return multiply_in_tensor_memory;
}

}  // namespace ptxemu::engine
