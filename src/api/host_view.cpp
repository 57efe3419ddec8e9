#include "ptxemu/host_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/state.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

// From the first byte to the last, or the most that there can be.
std::uint64_t extent_of(const ByteRows& rows) {
  if (rows.row_bytes == 0 || rows.rows == 0 || rows.slices == 0) return 0;
  std::uint64_t down = 0, across = 0, all = 0;
  const bool overflows = __builtin_mul_overflow(rows.rows - 1, rows.pitch, &down) ||
                         __builtin_mul_overflow(rows.slices - 1, rows.slice_pitch, &across) ||
                         __builtin_add_overflow(down, across, &all) ||
                         __builtin_add_overflow(all, rows.row_bytes, &all);
  return overflows ? UINT64_MAX : all;
}

// Calls `use(state, offset of the first byte)`, unless the allocation counts as written.
template <class Use>
void with_written_state(const Device& device, const ByteRows& rows, const Use& use) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  const auto address = static_cast<std::uint64_t>(rows.first);
  const memory::Allocation* const allocation = state.memory.find(address, extent_of(rows));
  if (allocation == nullptr) throw Error(Status::invalid_value, "the bytes lie in no allocation");
  state.machine->timeline.open(*allocation);
  if (allocation->written) use(*allocation->written, address - allocation->address);
}

// Until `visit(offset)` gives false.
template <class Visit>
void each_row(const ByteRows& rows, std::uint64_t start, const Visit& visit) {
  for (std::size_t slice = 0; slice < rows.slices; ++slice) {
    for (std::size_t row = 0; row < rows.rows; ++row) {
      if (!visit(start + slice * rows.slice_pitch + row * rows.pitch)) return;
    }
  }
}

std::optional<memory::Allocation> allocation_near(const Device& device, Address at) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  return state.memory.nearest(static_cast<std::uint64_t>(at));
}

void note_place(Finding& finding, const std::string& subject, Address at,
                const memory::Allocation& allocation) {
  const auto address = static_cast<std::uint64_t>(at);
  const bool is_before = address < allocation.address;
  finding.notes.push_back(fmt::format(
      "{} {} {} the allocation at {:#x} ({})", subject,
      counted(is_before ? allocation.address - address : address - allocation.address, "byte"),
      is_before ? "before" : "from the start of", allocation.address, counted(allocation.bytes, "byte")));
  note_allocation(finding.notes, allocation.origin);
}

}  // namespace

bool lies_in_allocation(const Device& device, const ByteRows& rows) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  return state.memory.find(static_cast<std::uint64_t>(rows.first), extent_of(rows)) != nullptr;
}

std::byte* host_view(const Device& device, const ByteRows& rows) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  const auto address = static_cast<std::uint64_t>(rows.first);
  const memory::Allocation* const allocation = state.memory.find(address, extent_of(rows));
  if (allocation == nullptr) return nullptr;
  state.machine->timeline.open(*allocation);
  return allocation->host + (address - allocation->address);
}

std::optional<Address> first_unwritten(const Device& device, const ByteRows& rows) {
  std::optional<Address> found;
  with_written_state(device, rows, [&](memory::Written& written, std::uint64_t start) {
    written.catch_up_with_host(start, extent_of(rows));
    if (written.all()) return;
    each_row(rows, start, [&](std::uint64_t offset) {
      if (written.all(offset, rows.row_bytes)) return true;
      while (written.all(offset, 1)) ++offset;
      found = rows.first + static_cast<std::int64_t>(offset - start);
      return false;
    });
  });
  return found;
}

void mark_written(const Device& device, const ByteRows& rows) {
  with_written_state(device, rows, [&](memory::Written& written, std::uint64_t start) {
    each_row(rows, start, [&](std::uint64_t offset) {
      written.set(offset, rows.row_bytes);
      return !written.all();
    });
  });
}

void get_unwritten(const Device& device, Address first, std::span<bool> flags) {
  std::ranges::fill(flags, false);
  with_written_state(device, {first, flags.size()}, [&](memory::Written& written, std::uint64_t start) {
    written.catch_up_with_host(start, flags.size());
    for (const ByteRange hole : written.holes()) {
      const std::uint64_t from = std::max(hole.offset, start);
      const std::uint64_t to = std::min(hole.offset + hole.bytes, start + flags.size());
      if (from < to) std::ranges::fill(flags.subspan(from - start, to - from), true);
    }
  });
}

void add_unwritten(const Device& device, Address first, std::span<const bool> flags) {
  with_written_state(device, {first, flags.size()}, [&](memory::Written& written, std::uint64_t start) {
    for (auto from = flags.begin(); (from = std::find(from, flags.end(), true)) != flags.end();) {
      const auto to = std::find(from, flags.end(), false);
      written.set(start + (from - flags.begin()), to - from, false);
      from = to;
    }
  });
}

Finding stray_rows_finding(const Device& device, const ByteRows& rows, bool writes,
                           std::string_view operand) {
  const auto address = static_cast<std::uint64_t>(rows.first);
  const std::optional<memory::Allocation> near = allocation_near(device, rows.first);
  const bool is_stale = near && near->freed() && near->holds(address, 1);
  Finding finding{.kind = is_stale ? Finding::Kind::use_after_free : Finding::Kind::out_of_bounds,
                  .status = Status::illegal_address,
                  .message = fmt::format("{} {} of `{}`", is_stale ? "use after free:" : "out-of-bounds",
                                         writes ? "write" : "read", operand)};
  const std::string subject = fmt::format("it spans {}, and starts", counted(extent_of(rows), "byte"));
  if (!near) {
    finding.notes.push_back(
        fmt::format("{} at {:#x}, which is near no memory of the device", subject, address));
    return finding;
  }
  note_place(finding, subject, rows.first, *near);
  if (near->freed()) finding.notes.emplace_back("it has been freed");
  return finding;
}

Finding unwritten_finding(const Device& device, Address at, std::string_view operand) {
  Finding finding{.kind = Finding::Kind::uninitialized,
                  .message = fmt::format("an uninitialised value of `{}` goes into the result", operand)};
  if (const auto allocation = allocation_near(device, at))
    note_place(finding, "the first is", at, *allocation);
  return finding;
}

}  // namespace ptxemu
