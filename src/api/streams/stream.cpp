#include "ptxemu/stream.hpp"

#include <algorithm>

#include "api/streams/launch_task.hpp"
#include "api/streams/stream_state.hpp"
#include "api/streams/work_task.hpp"
#include "ptxemu/host_guard.hpp"

namespace ptxemu {
namespace {

constexpr std::size_t widest_frontier = 16;

api::Machine& machine_of(const Device& device) { return *api::state_of(device)->machine; }

api::Account account_for(const api::StreamState& stream, Handling handling) {
  return {stream.label, stream.gathered, std::move(handling)};
}

// With no task, it only joins what the stream waits for.
void add(api::StreamState& stream, std::unique_ptr<queue::Task> task) {
  stream.frontier = {{stream.device->machine->scheduler.submit(std::move(task), stream.dependencies())}};
}

// Work that nobody has waited for must still run, and holds the machine until it has.
void end_stream(api::StreamState* state) noexcept {
  const std::unique_ptr<api::StreamState> stream(state);
  api::Machine& machine = *stream->device->machine;
  std::unique_lock lock(machine.mutex);
  if (std::ranges::all_of(stream->frontier,
                          [](const queue::Dependency& each) { return each.job->is_finished(); }))
    return;
  try {
    add(*stream, nullptr);
    machine.wait_for(lock, stream->frontier[0].job.get(), {});
  } catch (const std::exception&) {
    return;  // There is nobody left to tell.
  }
}

}  // namespace

bool Event::query() const {
  if (!job_) return true;
  const api::HostAccess access(*machine_);
  machine_->run();
  if (job_->is_finished()) machine_->timeline.tell_host(job_->clock);
  return job_->is_finished();
}

void Event::synchronize(const Waiting& waiting) const {
  if (!job_) return;
  const Event kept = *this;  // Other threads run while it sleeps.
  std::unique_lock lock(kept.machine_->mutex);
  kept.machine_->wait_for(lock, kept.job_.get(), waiting);
}

Event Event::at_trigger() const {
  Event early = *this;
  early.is_at_trigger_ = true;
  return early;
}

Stream::Stream(const Device& device, StreamLabel label)
    : state_(new api::StreamState{api::state_of(device), std::make_shared<StreamLabel>(std::move(label)),
                                  std::make_shared<LaunchResult>()},
             end_stream) {}

Stream Stream::branch(std::span<const Event> after, std::shared_ptr<const StreamLabel> label) const {
  Stream made(std::make_shared<api::StreamState>(
      api::StreamState{state_->device, label ? std::move(label) : state_->label, state_->gathered}));
  for (const Event& event : after) made.wait(event);
  return made;
}

void Stream::launch_with(const Kernel& kernel, const LaunchConfig& config,
                         std::span<const Argument> arguments) const {
  launch_packed(kernel, config, api::pack_arguments(*kernel.state_, arguments));
}

void Stream::launch_packed(const Kernel& kernel, LaunchConfig config, std::vector<std::byte> parameters,
                           Handling handling) const {
  api::Machine& machine = *state_->device->machine;
  if (kernel.state_->module.device->machine.get() != &machine)
    throw Error(Status::invalid_value, "the kernel is of a Device that is no sibling of the stream's");
  const std::lock_guard lock(machine.mutex);
  if (auto refusal = api::make_launch(kernel.state_, std::move(config), std::move(parameters),
                                      account_for(*state_, std::move(handling)),
                                      [&](auto task) { add(*state_, std::move(task)); }))
    throw Error(refusal->status, std::move(refusal->refusal), {});
  machine.run_soon();
}

void Stream::copy(Address to, Address from, std::size_t bytes) const {
  const std::lock_guard lock(state_->device->mutex);
  submit(api::copy_work(state_->device, {MemoryUse::Kind::write, to, bytes},
                        {MemoryUse::Kind::read, from, bytes}));
}

void Stream::fill(Address to, std::byte value, std::size_t bytes) const {
  const std::lock_guard lock(state_->device->mutex);
  submit(api::fill_work(state_->device, {MemoryUse::Kind::write, to, bytes}, value));
}

void Stream::submit(Work work, Handling handling) const {
  api::Machine& machine = *state_->device->machine;
  const bool is_seen_by_host = work.tells_host;
  const std::lock_guard lock(machine.mutex);
  add(*state_, std::make_unique<api::WorkTask>(state_->device, std::move(work),
                                               account_for(*state_, std::move(handling))));
  is_seen_by_host ? void(machine.run()) : machine.run_soon();
}

Event Stream::record() const {
  const std::lock_guard lock(state_->device->mutex);
  Event event;
  if (state_->frontier.empty()) return event;
  if (state_->frontier.size() > 1) add(*state_, nullptr);
  event.machine_ = state_->device->machine;
  event.job_ = state_->frontier[0].job;
  return event;
}

void Stream::wait(const Event& event) const {
  if (!event.job_) return;
  if (event.machine_ != state_->device->machine)
    throw Error(Status::invalid_value, "the event is of a Device that is no sibling of the stream's");
  const std::lock_guard lock(state_->device->mutex);
  auto& frontier = state_->frontier;
  if (std::ranges::count(frontier, event.job_, &queue::Dependency::job) != 0) return;
  if (frontier.size() == widest_frontier) add(*state_, nullptr);
  frontier.push_back({event.job_, event.is_at_trigger_});
}

LaunchResult Stream::synchronize() const {
  record().synchronize();
  const std::lock_guard lock(state_->device->mutex);
  return std::exchange(*state_->gathered, {});
}

bool advance_work(const Device& device) {
  api::Machine& machine = machine_of(device);
  const std::lock_guard lock(machine.mutex);
  return machine.run() != queue::Progress::finished;
}

bool has_waiting_work(const Device& device) {
  api::Machine& machine = machine_of(device);
  const std::lock_guard lock(machine.mutex);
  return machine.has_waiting_work();
}

void finish_work(const Device& device) {
  api::Machine& machine = machine_of(device);
  std::unique_lock lock(machine.mutex);
  machine.wait_for(lock, nullptr, {}, false);
}

void set_host_guard(const Device& device, HostGuard& guard) {
  api::Machine& machine = machine_of(device);
  const std::lock_guard lock(machine.mutex);
  machine.timeline.guard = &guard;
}

}  // namespace ptxemu
