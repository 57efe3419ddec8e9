// A launch that has passed the GPU's limits. It owns all that it needs, so it can wait in a queue.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "api/state.hpp"
#include "api/streams/account.hpp"
#include "api/streams/device_runtime.hpp"
#include "queue/task.hpp"

namespace ptxemu::api {

std::vector<std::byte> pack_arguments(const KernelState& kernel, std::span<const Argument> arguments);
// Passes its task to `submit`, or else gives the refusal. The caller holds the mutex.
std::optional<LaunchResult> make_launch(const std::shared_ptr<KernelState>& kernel, LaunchConfig config,
                                        std::vector<std::byte> parameters, Account account,
                                        const std::function<void(std::unique_ptr<queue::Task>)>& submit);
LaunchResult lack_of_memory();

// The caller of each member holds the mutex.
class LaunchTask final : public queue::Task {
 public:
  LaunchTask(std::shared_ptr<KernelState> kernel, LaunchConfig config, std::vector<std::byte> parameters,
             Account account);
  ~LaunchTask() override;

  const std::vector<Diagnostic>& unimplemented() const { return launch_.code.unimplemented; }
  const engine::Launch& launch() const { return launch_; }
  checkers::CheckedKernel* watched() const { return watched_; }

  queue::Progress advance(queue::Job& job, queue::Budget budget) override;
  bool may_wait_for_host() const override;
  void give_up(std::vector<std::string> notes) override;
  std::string describe() const override { return actor().describe(); }

 private:
  using Clock = std::chrono::steady_clock;

  checkers::Actor actor() const;
  void begin(queue::Job& job);
  queue::Progress go_on(queue::Job& job, queue::Budget budget);
  // Whether other work or the host could change what it polls.
  bool may_be_answered() const;
  bool has_had_its_turn();
  queue::Progress put_aside(queue::Job& job, queue::Progress why);
  void note_segments(queue::Job& job);
  queue::Progress conclude(queue::Job& job);
  void end_run();

  std::shared_ptr<KernelState> kernel_;
  DeviceState& device_ = *kernel_->module.device;
  Machine& machine_ = *device_.machine;
  LaunchConfig config_;
  std::vector<std::byte> parameters_;
  Account account_;
  std::optional<Memory> workspace_;   // Of a cooperative launch.
  checkers::CheckedKernel* watched_;  // Null if no checker looks on.
  engine::Launch launch_;
  std::unique_ptr<DeviceRuntime> runtime_;

  std::shared_ptr<memory::Journal> journal_;
  std::optional<checkers::CheckedRun> run_;
  std::unique_ptr<checkers::Course> course_;
  std::vector<Finding> races_;      // With other work.
  std::vector<std::string> notes_;  // For its deadlock.
  Clock::time_point turn_began_;
  std::uint64_t blocks_done_ = 0;
  bool is_put_aside_ = false, is_given_up_ = false;
  bool has_ended_ = false;  // Only the kernels that it has launched are left.
};

}  // namespace ptxemu::api
