// Answers a kernel's calls of the CUDA runtime. The work that it asks for starts when the kernel has ended,
// which is as late as CUDA allows, but is ordered only after what the kernel had done by then.
#pragma once

#include <map>
#include <tuple>
#include <variant>

#include "api/streams/account.hpp"
#include "engine/state/device_runtime.hpp"

namespace ptxemu::api {

class DeviceRuntime final : public engine::DeviceRuntime {
 public:
  // The last two have to outlive it.
  DeviceRuntime(std::shared_ptr<KernelState> kernel, const LaunchConfig& config, const Account& account)
      : kernel_(std::move(kernel)), config_(config), account_(account) {}

  void reset() override { made_ = {}; }
  std::uint64_t serve(engine::Cta& cta, const engine::Op& op, std::uint32_t thread) override;
  std::size_t requests() const override { return made_.requests.size(); }

  // The first `count` requests were made when the kernel had come this far.
  void place_requests(std::size_t count, const queue::Clock& clock);
  // Its job then waits for them.
  void submit_requests(queue::Job& job);
  std::vector<Finding> take_refusals() { return std::move(made_.refusals); }

 private:
  class Call;
  // A handle, and for a default stream the block and the thread that it belongs to.
  using StreamKey = std::tuple<std::uint64_t, std::uint64_t, std::uint32_t>;

  struct Request {
    StreamKey stream;
    std::unique_ptr<queue::Task> task{};
    std::uint64_t records = 0, awaits = 0;  // Events.
    std::shared_ptr<queue::Job> after{};
  };
  struct Buffer {
    Memory memory;
    std::shared_ptr<KernelState> kernel{};
    LaunchConfig config{};
  };
  struct Made {
    std::vector<Request> requests;
    std::size_t placed = 0;
    std::map<std::uint64_t, Buffer> buffers;  // Of parameters.
    std::uint64_t handles = 0;
    std::map<std::pair<std::uint64_t, std::uint32_t>, Status> errors;  // By block and thread.
    std::map<std::string, Memory> texts;
    std::vector<Finding> refusals;
  };

  std::shared_ptr<KernelState> kernel_;
  const LaunchConfig& config_;
  const Account& account_;
  Made made_;
};

}  // namespace ptxemu::api
