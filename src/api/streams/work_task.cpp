#include "api/streams/work_task.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/streams/stream_state.hpp"
#include "report/text.hpp"

namespace ptxemu::api {
namespace {

using checkers::Reach;
using UseKind = checkers::UseManner::Kind;

constexpr std::size_t longest_flag = 8;

checkers::UseManner manner_of(const MemoryUse& use) {
  const bool is_word = use.row_bytes <= longest_flag && use.rows == 1 && use.slices == 1;
  const UseKind plain = is_word ? UseKind::word : UseKind::ordinary;
  switch (use.kind) {
    using enum MemoryUse::Kind;
      // clang-format off
    case read:     return {.reads = true, .kind = plain};
    case write:    return {.writes = true, .kind = plain};
    case poll:     return {.reads = true, .reach = Reach::system, .kind = UseKind::poll};
    case signal:   return {.writes = true, .reach = Reach::system, .kind = UseKind::flag};
    case allocate: return {.writes = true, .kind = UseKind::allocation};
    case free:     break;
      // clang-format on
  }
  return {.writes = true, .kind = UseKind::release};
}

std::vector<checkers::Use> uses_of(const Work& work, const memory::AddressSpace& memory) {
  std::vector<checkers::Use> uses;
  for (const MemoryUse& given : work.uses) {
    const auto address = static_cast<std::uint64_t>(given.first);
    const memory::Allocation* const allocation = memory.find(address, 1);
    if (allocation == nullptr || given.row_bytes == 0) continue;
    checkers::Use& use = uses.emplace_back(checkers::Use{allocation->address, manner_of(given)});
    for (std::size_t slice = 0; slice < given.slices; ++slice) {
      for (std::size_t row = 0; row < given.rows; ++row) {
        const std::uint64_t first =
            address - allocation->address + slice * given.slice_pitch + row * given.pitch;
        use.bytes.add(first, std::min(first + given.row_bytes, allocation->bytes));
      }
    }
  }
  return uses;
}

Address row_of(const MemoryUse& use, std::size_t row) {
  return use.first + static_cast<std::int64_t>(row * use.pitch);
}

void require_range(const DeviceState& device, const MemoryUse& use) {
  const auto address = static_cast<std::uint64_t>(use.first);
  const __uint128_t bytes = __uint128_t{use.rows - 1} * use.pitch + use.row_bytes;
  if (use.rows == 0 || use.row_bytes == 0) return;
  if (bytes <= UINT64_MAX && device.memory.find(address, static_cast<std::uint64_t>(bytes)) != nullptr)
    return;
  throw Error(Status::invalid_value,
              fmt::format("the {} at {:#x} lie in no allocation",
                          counted(static_cast<std::uint64_t>(bytes), "byte"), address));
}

}  // namespace

checkers::Actor WorkTask::actor() const {
  return {.name = work_.name,
          .stream = account_.stream,
          .origin = work_.origin,
          .device = device_->memory.number,
          .conduct = {.acquires = Reach::system, .releases = Reach::system, .may_be_answered = true}};
}

bool WorkTask::may_wait_for_host() const {
  return std::ranges::any_of(work_.uses, [&](const MemoryUse& use) {
    const memory::Allocation* const allocation =
        device_->memory.find(static_cast<std::uint64_t>(use.first), 1);
    return use.kind == MemoryUse::Kind::poll && allocation != nullptr && allocation->is_open();
  });
}

void WorkTask::give_up(std::vector<std::string> notes) {
  has_ended_ = true;
  notes.insert(notes.begin(), fmt::format("{} in {} can never end", work_.name, account_.stream->name));
  const Finding finding{.kind = Finding::Kind::deadlock,
                        .status = Status::launch_timeout,
                        .message = "deadlock",
                        .notes = std::move(notes),
                        .has_thread = false};
  account_.deliver(*device_, {.status = finding.status, .findings = {finding}}, work_.origin);
}

void WorkTask::begin(queue::Job& job) {
  checkers::Timeline& timeline = device_->machine->timeline;
  has_begun_ = true;
  if (device_->checks.race && !work_.uses.empty()) {
    checkers::Course course(job, std::make_shared<checkers::Actor>(actor()));
    std::vector<Finding> races = timeline.add(course, uses_of(work_, device_->memory));
    if (!races.empty()) account_.deliver(*device_, {.findings = std::move(races)}, work_.origin);
  }
  if (!work_.tells_host) return;
  timeline.tell_host(job.clock);
  timeline.close_all();
}

queue::Progress WorkTask::advance(queue::Job& job, queue::Budget /*budget*/) {
  if (has_ended_ || !account_.is_wanted()) return queue::Progress::finished;
  if (!has_begun_) {
    if (work_.is_ready && !work_.is_ready()) return queue::Progress::blocked;
    begin(job);
  }
  if (!work_.run) return queue::Progress::finished;
  const auto inner = std::make_shared<StreamState>(
      StreamState{device_, account_.stream, account_.gathered, {{point_after(job.clock)}}});
  const Work::Next next = work_.run(Stream(inner));
  if (next == Work::Next::ask_soon) return queue::Progress::busy;
  has_ended_ = next == Work::Next::end;
  device_->machine->scheduler.suspend(job, inner->dependencies());
  return queue::Progress::working;
}

Work copy_work(const std::shared_ptr<DeviceState>& device, const MemoryUse& to, const MemoryUse& from) {
  require_range(*device, to);
  require_range(*device, from);
  return {.name = "a copy", .uses = {to, from}, .run = [to, from, on = handle_of(device)](const Stream&) {
            for (std::size_t row = 0; row < to.rows; ++row)
              on.copy(row_of(to, row), row_of(from, row), to.row_bytes);
            return Work::Next::end;
          }};
}

Work fill_work(const std::shared_ptr<DeviceState>& device, const MemoryUse& to, std::byte value) {
  require_range(*device, to);
  return {.name = "a memset", .uses = {to}, .run = [to, value, on = handle_of(device)](const Stream&) {
            for (std::size_t row = 0; row < to.rows; ++row)
              on.fill(row_of(to, row), {&value, 1}, to.row_bytes);
            return Work::Next::end;
          }};
}

}  // namespace ptxemu::api
