#include "driver/memory/transfer.hpp"

#include <fmt/core.h>

#include <cstring>

#include "driver/memory/allocations.hpp"
#include "driver/textures/arrays.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

using Place = Rows::Place;

void refuse_if_freed(Address start, std::string_view role) {
  const std::optional<AllocationInfo> found = device().nearest(start);
  if (!found || !found->freed || std::uint64_t(start) - std::uint64_t(found->address) >= found->bytes) return;
  fail(Status::invalid_value,
       fmt::format("the {}, {:#x}, is not in any live allocation: it has been freed{}", role,
                   std::uint64_t(start),
                   found->origin.empty() ? "" : ", and was allocated at " + found->origin));
}

// x + y * pitch + z * slice_pitch, which must not wrap.
std::size_t offset_of(std::size_t x, std::size_t y, std::size_t z, const Rows& rows) {
  const __uint128_t in_slice = __uint128_t{y} * rows.pitch + x;
  const __uint128_t slices = __uint128_t{z} * rows.slice_pitch;
  require(in_slice >> 62 == 0 && slices >> 62 == 0);
  return static_cast<std::size_t>(in_slice + slices);
}

void require_device_range(Address start, std::size_t bytes, std::string_view role) {
  const std::optional<AllocationInfo> found = device().find(start);
  if (!found || (found->freed && !allocation_at(start))) {
    refuse_if_freed(start, role);
    fail(Status::invalid_value, fmt::format("the {}, {:#x}, is not in any live allocation of the device",
                                            role, std::uint64_t(start)));
  }
  const auto offset = static_cast<std::size_t>(pointer_to(start) - pointer_to(found->address));
  if (bytes > found->bytes - offset) {
    fail(Status::invalid_value,
         fmt::format("the {} is too short: {} from offset {} in an allocation of {}", role,
                     counted(bytes, "byte"), with_commas(offset), counted(found->bytes, "byte")));
  }
}

Rows rows_of(const CopyEnd& end, const Copy& copy, std::string_view role) {
  if (end.type == MemoryType::array) return rows_of(as_device_memory(end, copy, role), copy, role);
  require(end.type >= MemoryType::host && end.type <= MemoryType::unified);
  if (copy.height > 1 || copy.depth > 1)
    require(end.pitch >= copy.width_bytes, Status::invalid_value,
            "the rows of the copy are wider than their pitch");
  if (copy.depth > 1) require(end.height >= copy.height);

  const Address base = end.type == MemoryType::host ? address_of(end.host) : end.device;
  if (base == Address{}) fail(Status::invalid_value, fmt::format("the {} is null", role));
  Rows rows{.pitch = end.pitch};
  rows.slice_pitch = offset_of(0, end.height, 0, rows);
  rows.first = base + static_cast<std::int64_t>(offset_of(end.x_bytes, end.y, end.z, rows));
  const std::size_t bytes = offset_of(copy.width_bytes, copy.height - 1, copy.depth - 1, rows);
  // Pinned and managed memory has bounds, and bytes that are not written, by whatever name it goes. A program
  // may register only a part of what it copies.
  const Allocation* const known = allocation_at(base);
  const std::optional<AllocationInfo> found = known ? std::nullopt : device().find(base);
  const bool is_partly_registered = known && known->kind == Allocation::Kind::registered &&
                                    rows.first + static_cast<std::int64_t>(bytes) > known->end();
  const bool is_shared = known ? known->reached_by_host() && !is_partly_registered : found && found->host;
  const bool is_on_device = end.type == MemoryType::device ||
                            (end.type == MemoryType::unified && (known || found) && !is_partly_registered);
  rows.place = is_shared ? Place::shared : is_on_device ? Place::device : Place::pageable;
  if (rows.place == Place::device && known) rows.owner = dynamic_cast<Context*>(known->owner());
  if (rows.place != Place::pageable) {
    require_device_range(rows.first, bytes, role);
    return rows;
  }
  refuse_if_freed(rows.first, role);
  if (!is_host_memory(pointer_to(rows.first), bytes)) {
    fail(Status::invalid_value, fmt::format("the {}, {} at {:#x}, is not memory of the host", role,
                                            counted(bytes, "byte"), std::uint64_t(rows.first)));
  }
  return rows;
}

// Rows lie in order of address.
bool overlap(const Rows& one, const Rows& other, const Copy& copy) {
  const std::size_t rows = copy.height * copy.depth;
  const auto start = [&](const Rows& of, std::size_t row) {
    return static_cast<std::uint64_t>(of.at(row % copy.height, row / copy.height));
  };
  for (std::size_t row = 0, other_row = 0; row < rows && other_row < rows;) {
    const std::uint64_t first = start(one, row), other_first = start(other, other_row);
    if (std::max(first, other_first) - std::min(first, other_first) < copy.width_bytes) return true;
    ++(first < other_first ? row : other_row);
  }
  return false;
}

}  // namespace

Transfer::Transfer(const Copy& copy)
    : from(rows_of(copy.from, copy, "source of the copy")),
      to(rows_of(copy.to, copy, "destination of the copy")),
      width_(copy.width_bytes),
      height_(copy.height),
      depth_(copy.depth) {
  const bool changes_nothing =
      from.first == to.first && from.at(height_ - 1, depth_ - 1) == to.at(height_ - 1, depth_ - 1);
  require(changes_nothing || !overlap(from, to, copy), Status::invalid_value,
          "the source and the destination of the copy overlap");
}

void Transfer::perform() {
  for (std::size_t z = 0; z < depth_; ++z) {
    for (std::size_t y = 0; y < height_; ++y) {
      const Address source = from.at(y, z), destination = to.at(y, z);
      if (from.place != Place::pageable && to.place != Place::pageable) {
        device_.copy(destination, source, width_);
      } else if (from.place != Place::pageable) {
        device_.read({pointer_to(destination), width_}, source);
      } else if (to.place != Place::pageable) {
        device_.write(destination, {pointer_to(source), width_});
      } else {
        std::memmove(pointer_to(destination), pointer_to(source), width_);
      }
    }
  }
  is_done_ = true;
}

void Transfer::stage_if_pending() {
  if (is_done_ || from.place != Place::pageable) return;
  staged_.resize(width_ * height_ * depth_);
  for (std::size_t row = 0; row < height_ * depth_; ++row)
    std::memcpy(&staged_[row * width_], pointer_to(from.at(row % height_, row / height_)), width_);
  from = {Place::pageable, address_of(staged_.data()), width_, width_ * height_};
}

void Transfer::enqueue(const Turn& turn, const std::shared_ptr<Transfer>& transfer) {
  Chore chore{.name = "a copy", .run = [transfer](const Queue&) {
                transfer->perform();
                return Chore::Next::end;
              }};
  for (const auto& [kind, rows] :
       {std::pair(MemoryUse::Kind::read, transfer->from), {MemoryUse::Kind::write, transfer->to}}) {
    if (rows.place != Place::pageable)
      chore.uses.push_back({kind, rows.first, transfer->width_, transfer->height_, rows.pitch,
                            transfer->depth_, rows.slice_pitch});
  }
  turn.submit(std::move(chore));
}

void enqueue(const Turn& turn, const Copy& copy) {
  if (!is_empty(copy)) Transfer::enqueue(turn, std::make_shared<Transfer>(copy));
}

void enqueue(const Turn& turn, const Fill& fill) {
  const std::size_t size = fill.element_bytes;
  require(size == 1 || size == 2 || size == 4);
  if (fill.width == 0 || fill.height == 0) return;
  const Rows rows{Place::device, fill.to, fill.pitch, size};
  require(static_cast<std::uint64_t>(fill.to) % size == 0);
  require(fill.height == 1 || (fill.pitch % size == 0 && fill.pitch / size >= fill.width));
  require_device_range(fill.to, offset_of(0, fill.height - 1, fill.width, rows), "destination of the memset");
  turn.submit({.name = "a memset",
               .uses = {{MemoryUse::Kind::write, fill.to, fill.width * size, fill.height, fill.pitch}},
               .run = [fill, rows, on = device()](const Queue&) {
                 const auto pattern = std::as_bytes(std::span(&fill.value, 1)).first(fill.element_bytes);
                 for (std::size_t y = 0; y < fill.height; ++y) on.fill(rows.at(y, 0), pattern, fill.width);
                 return Chore::Next::end;
               }});
}

}  // namespace ptxemu::driver
