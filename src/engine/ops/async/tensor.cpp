// Copies of a tensor's box by a tensor map.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "engine/ops/async/maps.hpp"
#include "engine/ops/async/mbarrier.hpp"
#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"
#include "semantics/async/tensor_map.hpp"
#include "semantics/float_format.hpp"
#include "semantics/matrix/descriptor.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::chunk_bytes;

constexpr std::uint64_t box_alignment = 128;

std::span<std::uint32_t> words_of(const Bytes& bytes) {
  return {reinterpret_cast<std::uint32_t*>(bytes.host), bytes.request.bytes / sizeof(std::uint32_t)};
}

// The types that the manual lists for each reduction of a tensor.
bool can_reduce(const isa::Operation& operation, isa::Type type) {
  using isa::Type;
  if (type == Type::u8 || type == Type::u16) return false;
  if (operation.has("add")) return type != Type::s64;
  return !(operation.has("inc") || operation.has("dec")) || type == Type::u32;
}

struct BoxForm {
  explicit BoxForm(const Op& op)
      : loads(op.operation().space() == isa::Space::shared),
        coordinates(op.step->form->operands[loads ? 1 : 0].values.size() - 1),
        gathers(op.operation().has("tile::gather4") || op.operation().has("tile::scatter4")),
        multicasts(op.operation().has("multicast::cluster")),
        signals_pairs(op.operation().has("cta_group::2")) {
    const isa::Operation& operation = op.operation();
    if (operation.has("im2col") || operation.has("im2col_no_offs")) mode = TensorMap::Mode::im2col;
    if (operation.has("im2col::w")) mode = TensorMap::Mode::wide;
    if (operation.has("im2col::w::128")) mode = TensorMap::Mode::wide128;
    if (loads && mode != TensorMap::Mode::tile) offsets = op.step->form->operands[3].values.size();
  }

  // Among the sources. The coordinates follow the map; the offsets and the mask follow the mbarrier.
  std::size_t map() const { return loads ? 1 : 0; }
  std::size_t after_coordinates() const { return map() + 1 + coordinates; }

  bool loads;
  std::size_t coordinates, offsets = 0;
  bool gathers, multicasts, signals_pairs;
  TensorMap::Mode mode = TensorMap::Mode::tile;
};

class BoxCopy {
 public:
  explicit BoxCopy(const Transfer& transfer) : form_(transfer.op.kept<BoxForm>()), transfer_(transfer) {
    Cta& cta = transfer.cta;
    const Op& op = transfer.op;
    const std::uint32_t thread = transfer.thread;
    const std::uint64_t address = source(form_.map());
    const Bytes found =
        locate_bytes(cta, op, thread, map_request(isa::Space::generic, address, Intent::read));
    for (std::uint32_t lane = 0; cta.watch && lane < (transfer.is_joint ? warp_size : 1); ++lane)
      cta.watch->access(op, thread + lane, found.request);
    if (const isa::Space space = resolve(cta, isa::Space::generic, address).space;
        space == isa::Space::local || space == isa::Space::shared) {
      fail_map(
          fmt::format("it lies in {} memory: a tensor map must be a __grid_constant__ parameter, or in "
                      "constant or global memory",
                      isa::name(space)));
    }
    map_ = map_in(found);
    for (std::size_t index = 0; index < form_.coordinates; ++index)
      corner_[index] = static_cast<std::int32_t>(source(form_.map() + 1 + index));
    for (std::size_t index = 0; index < form_.offsets; ++index)
      offsets_[index] = static_cast<std::uint16_t>(source(form_.after_coordinates() + 1 + index));
    check_map();
    check_corner();
  }

  void load() {
    Cta& cta = transfer_.cta;
    const std::size_t after = form_.after_coordinates();
    const auto rank_of = [&](std::uint64_t address) {
      const Cta* const owner =
          resolve(cta, isa::Space::shared, address & address_mask(isa::Space::shared)).owner;
      return owner != nullptr ? owner->place.rank : UINT32_MAX;
    };
    multicast(form_.multicasts ? std::optional(source(after + 1 + form_.offsets)) : std::nullopt, source(0),
              source(after), [&](std::uint64_t target, std::uint64_t signal) {
                if (form_.multicasts && form_.signals_pairs)
                  signal = address_in_rank(signal, (rank_of(target) & ~1U) | (rank_of(source(after)) & 1));
                const MbarrierAt barrier(cta, transfer_.op, transfer_.thread, isa::Space::shared, signal,
                                         MbarrierAt::Reach::cluster);
                transfer_.until = barrier.phase();
                barrier.complete(copy_rows(target) * map_.packed_row_bytes());
              });
  }

  void store() {
    if (const isa::Operation& operation = transfer_.op.operation(); operation.has("reduce")) {
      transfer_.reduction = {semantics::atomic_function(operation, map_.type(), false),
                             isa::bytes(map_.type())};
      if (transfer_.reduction.function == nullptr || !can_reduce(operation, map_.type())) {
        fail_map(fmt::format("this reduction is not defined for its elements of {}", isa::name(map_.type())));
      }
    }
    transfer_.join_bulk_group();
    copy_rows(source(form_.after_coordinates()));
  }

 private:
  std::uint64_t source(std::size_t index) const {
    return transfer_.cta.registers.get(transfer_.op.step->sources[index], transfer_.thread);
  }

  [[noreturn]] void fail_map(std::string why) const {
    fail(transfer_.cta, transfer_.op, transfer_.thread, Finding::Kind::trap, "copy by an invalid tensor map",
         {std::move(why)});
  }

  void check_map() const {
    if (std::string defect = map_.defect(); !defect.empty()) fail_map(std::move(defect));
    if (const std::size_t rank = form_.gathers ? 2 : form_.coordinates; map_.rank() != rank)
      fail_map(fmt::format("its rank is {}, and the instruction's is {}", map_.rank(), rank));
    if (map_.mode != form_.mode) {
      constexpr std::array names{"tile", "im2col", "im2col::w", "im2col::w::128"};
      fail_map(fmt::format("it is encoded for .{}, and the instruction needs one for .{}",
                           names[static_cast<std::size_t>(map_.mode)],
                           names[static_cast<std::size_t>(form_.mode)]));
    }
    if (form_.gathers && map_.box[1] != 1)
      fail_map(
          fmt::format("to gather or scatter, the box of dimension 1 must be 1, and it is {}", map_.box[1]));
    if (!form_.loads && map_.element == TensorMap::Element::padded_b4)
      fail_map("padded elements of 4 bits can only be loaded");
    if (const std::string what = map_.unimplemented(); !what.empty()) refuse(what);
    if (map_.mode == TensorMap::Mode::wide128 && offsets_[0] != 0)
      refuse("the mode .im2col::w::128, for a halo,");
  }

  void check_corner() const {
    const std::int64_t multiple =
        map_.is_padded() ? map_.box[0] : std::max(8 * chunk_bytes / map_.unit_bits(), 1U);
    if (corner_[0] % multiple == 0) return;
    Finding finding = make_finding(transfer_.cta, transfer_.op, transfer_.thread, Finding::Kind::misaligned,
                                   "misaligned box of a tensor");
    finding.status = Status::illegal_instruction;  // The copy engine refuses it, and no access is made.
    finding.notes = {fmt::format("its first coordinate is {}, which makes {} bytes and no multiple of {}",
                                 corner_[0], corner_[0] * map_.unit_bits() / 8,
                                 multiple * map_.unit_bits() / 8)};
    throw Fault{std::move(finding)};
  }

  [[noreturn]] void refuse(std::string_view what) const {
    throw Error(Status::not_supported,
                fmt::format("{}:{}: a tensor map with {} is not implemented",
                            transfer_.cta.launch->module().name, transfer_.op.step->origin->line, what));
  }

  // Gives their number.
  std::uint64_t copy_rows(std::uint64_t address) {
    semantics::BoxRows rows(map_, form_.gathers, corner_, offsets_);
    const std::uint32_t row_bytes = map_.row_bytes(), packed_bytes = map_.packed_row_bytes();
    box_ = locate_bytes(transfer_.cta, transfer_.op, transfer_.thread,
                        {isa::Space::shared, address, rows.count() * row_bytes, box_alignment,
                         form_.loads ? Intent::write : Intent::read});
    const bool permutes_rows = map_.swizzle != 0 && row_bytes == map_.swizzle_span() &&
                               map_.swizzled_bytes() == chunk_bytes && !map_.is_padded() && !map_.flushes();
    for (std::uint32_t offset = 0; offset < box_.request.bytes; offset += row_bytes) {
      const TensorMap::Row row = rows.next();
      const Bytes in_tensor = row.inside == 0
                                  ? Bytes{}
                                  : locate_bytes(transfer_.cta, transfer_.op, transfer_.thread,
                                                 {isa::Space::global, row.address, row.inside, 1,
                                                  form_.loads ? Intent::read : transfer_.reduction.intent()});
      if (!permutes_rows || row.inside != packed_bytes || !copy_whole_row(offset, in_tensor))
        copy_pieces(offset, row, in_tensor);
    }
    return rows.count();
  }

  std::uint32_t swizzled(std::uint32_t offset) const {
    const auto base = static_cast<std::uint32_t>(box_.request.address);
    return map_.swizzled(base + offset) - base;
  }

  // False if it matters where each chunk goes, since some are unwritten.
  bool copy_whole_row(std::uint32_t offset, const Bytes& in_tensor) const {
    const Bytes in_box = box_.part(offset, in_tensor.request.bytes);
    const Bytes &to = form_.loads ? in_box : in_tensor, &from = form_.loads ? in_tensor : in_box;
    if (transfer_.cta.watch && !transfer_.cta.watch->is_written(transfer_.op, from.request)) return false;
    std::array<std::byte, box_alignment> data;
    const bool is_direct = !transfer_.tells && transfer_.reduction.function == nullptr;
    std::byte* const target = is_direct ? to.host : data.data();
    const std::uint32_t change = swizzled(offset) ^ offset;
    for (std::uint32_t at = 0; at < from.request.bytes; at += chunk_bytes)
      std::memcpy(target + (at ^ change), from.host + at, chunk_bytes);
    if (!is_direct) transfer_.move(to, from, target);
    round(to);
    transfer_.cta.pace.progressed = true;
    return true;
  }

  // Cuts the row into pieces that lie together in both memories, and those that lie outside the tensor.
  void copy_pieces(std::uint32_t offset, const TensorMap::Row& row, const Bytes& in_tensor) const {
    const std::uint32_t piece = map_.is_padded() ? chunk_bytes : map_.swizzled_bytes(),
                        packed = map_.is_padded() ? 2 * map_.unit_bits() : piece;
    for (std::uint32_t at = 0, start = 0; at < map_.row_bytes(); at += piece, start += packed) {
      const Bytes in_box = piece_of_box(offset + at, piece);
      const std::uint32_t first = std::clamp(row.before, start, start + packed) - start;
      const std::uint32_t end = std::clamp(row.before + row.inside, start, start + packed) - start;
      if (form_.loads) fill(in_box.part(0, first));
      if (end > first) {
        const Bytes there = in_tensor.part(start + first - row.before, end - first);
        if (form_.loads) {
          move(in_box.part(first, end - first), there);
        } else if (map_.is_padded()) {
          transfer_.move(there, in_box, semantics::matrix::pack_chunk(in_box.host, map_.unit_bits()).data());
        } else {
          move(there, in_box.part(first, end - first));
        }
      }
      if (form_.loads) fill(in_box.part(end, packed - end));
    }
  }

  // In a last line that the box does not fill, the swizzle may lead past its end.
  Bytes piece_of_box(std::uint32_t offset, std::uint32_t bytes) const {
    const Bytes piece = box_.part(swizzled(offset), bytes);
    if (swizzled(offset) + bytes <= box_.request.bytes) return piece;
    return locate_bytes(transfer_.cta, transfer_.op, transfer_.thread, piece.request);
  }

  // The manual does not say whether a plain copy flushes, which matters only if it meets a subnormal.
  void move(const Bytes& to, const Bytes& from) const {
    const auto is_subnormal = [](std::uint32_t bits) {
      return semantics::flush_bits(semantics::formats::binary32, bits) != bits;
    };
    if (map_.flushes() && transfer_.reduction.function == nullptr &&
        std::ranges::any_of(words_of(from), is_subnormal)) {
      refuse("elements that flush to zero, for a subnormal one,");
    }
    transfer_.move(to, from);
    round(to);
  }

  void round(const Bytes& to) const {
    if (form_.loads && map_.rounds())
      std::ranges::transform(words_of(to), words_of(to).begin(), semantics::round_to_tf32);
  }

  void fill(const Bytes& outside) const {
    for (std::uint64_t done = 0; done < outside.request.bytes; done += chunk_bytes) {
      std::array<std::uint16_t, chunk_bytes / 2> filling;
      filling.fill(map_.fills_with_nan != 0 ? semantics::outside_nan : 0);
      transfer_.put(outside.part(done, std::min<std::uint64_t>(chunk_bytes, outside.request.bytes - done)),
                    reinterpret_cast<const std::byte*>(filling.data()));
    }
  }

  const BoxForm& form_;
  Transfer transfer_;
  TensorMap map_;
  semantics::Position corner_{};
  std::array<std::uint16_t, 3> offsets_{};
  Bytes box_;
};

template <void (BoxCopy::*Copy)()>
const Op* copy_boxes(Cta& cta, const Op* op) {
  for_each_transfer(cta, *op, [](const Transfer& transfer) { (BoxCopy(transfer).*Copy)(); });
  return op + 1;
}

}  // namespace

Handler* bind_tensor_copy(Op& op, Binding& binding) {
  binding.touches_memory(op);
  op.keep(BoxForm(op));
  return op.kept<BoxForm>().loads ? copy_boxes<&BoxCopy::load> : copy_boxes<&BoxCopy::store>;
}

}  // namespace ptxemu::engine
