#include "api/streams/launch_task.hpp"

#include <algorithm>
#include <iterator>
#include "api/limits/launch_limits.hpp"
#include "host/floating_point.hpp"

namespace ptxemu::api {
namespace {

constexpr std::size_t workspace_bytes = 64;  // Cooperative groups keep their grid's barrier in it.
// A kernel that polls may wait without ever being blocked, as when it counts its tries.
constexpr std::chrono::milliseconds first_turn{1000}, later_turn{20};

checkers::CheckedKernel& watched_kernel(KernelState& kernel, bool optimise) {
  auto& kept = optimise ? kernel.watched : kernel.unoptimised;
  if (!kept) {
    const host::DefaultFloatingPoint floating_point;
    const ModuleState& module = kernel.module;
    kept = std::make_unique<checkers::CheckedKernel>(
        lower::lower(kernel.checked, kernel.function, kernel.placement,
                     {.optimise = optimise, .preloads = optimise}),
        module.device->gpu.sm, module.device->mode);
  }
  return *kept;
}

// Null if no checker looks at the launch.
checkers::CheckedKernel* watched_kernel_for(KernelState& kernel, const LaunchConfig& config) {
  if (config.coverage || config.statistics || config.trace) return &watched_kernel(kernel, false);
  const bool is_watched = kernel.module.device->checks.any() ||
                          kernel.module.device->options.schedules != 0 || config.watch || config.recallable;
  return is_watched ? &watched_kernel(kernel, true) : nullptr;
}

// It is made when it is first needed.
const engine::Executable& unwatched_code(KernelState& kernel) {
  if (!kernel.code) {
    const host::DefaultFloatingPoint floating_point;
    const ModuleState& module = kernel.module;
    kernel.code = std::make_unique<engine::Executable>(
        lower::lower(kernel.checked, kernel.function, kernel.placement, {.preloads = true}),
        module.device->gpu.sm, module.device->mode);
  }
  return *kernel.code;
}

engine::Launch for_engine(const KernelState& kernel, const engine::Executable& code,
                          const LaunchConfig& config, std::span<const std::byte> parameters,
                          const std::optional<Memory>& workspace) {
  const ModuleState& module = kernel.module;
  DeviceState& device = *module.device;
  const std::optional<Dim3> cluster = config.cluster ? config.cluster : kernel.info.required_cluster;
  const std::uint64_t per_sm = resident_blocks(
      device.gpu, kernel.info, module.registers->known(kernel.function), config.block.count(), config.shared);
  return {.code = code,
          .config = config,
          .gpu = device.gpu,
          .memory = device.memory,
          .parameters = parameters,
          .constants = module.constants,
          .placement = kernel.placement,
          .cluster = cluster.value_or(Dim3{}),
          .explicit_cluster = cluster.has_value(),
          .resident_ctas = per_sm * config.sm_count.value_or(device.gpu.sm_count),
          .stack_bytes = device.stack_bytes,
          .serial = ++device.launches,
          .workspace = workspace ? static_cast<std::uint64_t>(workspace->address()) : 0,
          .timeout = device.options.timeout,
          .schedule = device.options.schedule};
}

std::optional<Memory> workspace_for(const KernelState& kernel, const LaunchConfig& config) {
  if (!config.cooperative) return std::nullopt;
  return make_memory(kernel.module.device, [](memory::AddressSpace& space) -> auto& {
    return space.allocate(memory::Allocation::Kind::variable, workspace_bytes, "the grid's workspace", {});
  });
}

void learn_of(KernelState& kernel, const engine::Executable& code) {
  if (kernel.conduct) return;
  kernel.conduct = checkers::conduct_of(code);
  ServicesUsed& used = kernel.module.device->services_used;
  for (const lower::Step& step : code.program.steps) {
    if (step.kind != lower::Step::Kind::service) continue;
    used.printf |= step.service == lower::Service::vprintf;
    used.malloc |= step.service == lower::Service::malloc || step.service == lower::Service::free;
  }
}

}  // namespace

LaunchResult lack_of_memory() {
  return {.status = Status::out_of_memory,
          .refusal = {{.message = "the host is out of memory for the launch"}}};
}

LaunchTask::LaunchTask(std::shared_ptr<KernelState> kernel, LaunchConfig config,
                       std::vector<std::byte> parameters, Account account)
    : kernel_(std::move(kernel)),
      config_(std::move(config)),
      parameters_(std::move(parameters)),
      account_(std::move(account)),
      workspace_(workspace_for(*kernel_, config_)),
      watched_(watched_kernel_for(*kernel_, config_)),
      launch_(for_engine(*kernel_, watched_ != nullptr ? watched_->code : unwatched_code(*kernel_), config_,
                         parameters_, workspace_)) {
  learn_of(*kernel_, launch_.code);
  if (launch_.code.calls_runtime)
    launch_.runtime = (runtime_ = std::make_unique<DeviceRuntime>(kernel_, config_, account_)).get();
}

LaunchTask::~LaunchTask() { end_run(); }

checkers::Actor LaunchTask::actor() const {
  const ModuleState& module = kernel_->module;
  return {.name = module.checked.functions[kernel_->function].name,
          .module = {module.code, &kernel_->checked},
          .stream = account_.stream,
          .origin = config_.origin,
          .device = device_.memory.number,
          .conduct = *kernel_->conduct};
}

bool LaunchTask::may_wait_for_host() const {
  return run_ && kernel_->conduct->may_be_answered && machine_.is_open();
}

void LaunchTask::give_up(std::vector<std::string> notes) {
  notes_ = std::move(notes);
  run_->give_up();
  is_given_up_ = true;
}

void LaunchTask::begin(queue::Job& job) {
  job.at_trigger = job.early && !kernel_->conduct->awaits_grids ? *job.early : job.clock;
  journal_ = device_.journal;
  checkers::Checking checking{machine_.engine, device_.checks, device_.suppressions, *journal_,
                              device_.options.schedules};
  checking.pools = &device_.pools;
  if (device_.checks.race &&
      (!account_.is_awaited || !machine_.timeline.empty() || machine_.scheduler.pending() > 1 || runtime_)) {
    checking.recording.emplace(checkers::Recording{machine_.timeline, !account_.handling.is_alone || runtime_,
                                                   job.early.has_value()});
  }
  run_.emplace(checking, watched_, launch_);
}

void LaunchTask::end_run() {
  run_.reset();
  if (!std::exchange(is_put_aside_, false)) return;
  device_.journal = journal_;
  machine_.take_up_launch();
}

void LaunchTask::note_segments(queue::Job& job) {
  for (checkers::Segment& segment : run_->take_segments()) {
    if (!course_)
      course_ = std::make_unique<checkers::Course>(job, std::make_shared<checkers::Actor>(actor()));
    std::ranges::move(machine_.timeline.add(*course_, std::move(segment.uses)), std::back_inserter(races_));
    if (runtime_) runtime_->place_requests(segment.requests, job.clock);
  }
}

bool LaunchTask::may_be_answered() const {
  return kernel_->conduct->may_be_answered &&
         (!account_.is_awaited || machine_.scheduler.pending() > 1 || machine_.is_open());
}

// To put it aside costs its later checks their speed, so one that seems to be getting on keeps its turn.
bool LaunchTask::has_had_its_turn() {
  if (!may_be_answered() || ((account_.handling.is_alone || config_.cooperative) && !machine_.is_open()))
    return false;
  const Clock::time_point now = Clock::now();
  const bool is_getting_on = std::exchange(blocks_done_, run_->blocks_done()) != run_->blocks_done();
  if (is_getting_on || turn_began_ == Clock::time_point()) turn_began_ = now;
  return now - turn_began_ > (is_put_aside_ ? later_turn : first_turn);
}

queue::Progress LaunchTask::put_aside(queue::Job& job, queue::Progress why) {
  if (!is_put_aside_) {
    if (!run_->commit()) return queue::Progress::working;
    device_.journal = device_.new_journal();
    machine_.put_aside_launch();
    is_put_aside_ = true;
  }
  turn_began_ = {};
  note_segments(job);
  return why;
}

queue::Progress LaunchTask::conclude(queue::Job& job) {
  note_segments(job);
  if (course_) job.clock.join(course_->seen);
  LaunchResult result = std::move(run_->result);
  const bool may_run_again = !is_put_aside_ && !runtime_;
  end_run();
  if (!result.findings.empty()) {
    Finding& last = result.findings.back();
    if (may_run_again && checkers::is_about_an_address(last))
      checkers::explain(machine_.engine, watched_kernel(*kernel_, false), launch_, device_.suppressions,
                        last);
    if (last.kind == Finding::Kind::deadlock) std::ranges::move(notes_, std::back_inserter(last.notes));
  }
  if (runtime_) std::ranges::move(runtime_->take_refusals(), std::back_inserter(races_));
  result.findings.insert(result.findings.begin(), races_.begin(), races_.end());
  has_ended_ = true;
  const bool is_sound = result.status == Status::success;
  account_.deliver(device_, std::move(result), config_.origin);
  if (!runtime_ || !is_sound) return queue::Progress::finished;
  runtime_->submit_requests(job);
  return queue::Progress::working;
}

queue::Progress LaunchTask::go_on(queue::Job& job, queue::Budget budget) {
  using enum queue::Progress;
  if (!run_) begin(job);
  if (is_put_aside_) machine_.timeline.open_all();
  const queue::Progress progress = run_->advance(budget);
  if (progress == finished) return conclude(job);
  if (progress == working) return !is_given_up_ && has_had_its_turn() ? put_aside(job, busy) : working;
  if (may_be_answered() && !is_given_up_) return put_aside(job, blocked);
  run_->give_up();
  return working;
}

queue::Progress LaunchTask::advance(queue::Job& job, queue::Budget budget) {
  if (has_ended_ || !account_.is_wanted()) return queue::Progress::finished;

  try {
    return go_on(job, budget);
  } catch (const std::bad_alloc&) {
    end_run();
    account_.deliver(device_, lack_of_memory(), config_.origin);
    return queue::Progress::finished;
  }
}

}  // namespace ptxemu::api
