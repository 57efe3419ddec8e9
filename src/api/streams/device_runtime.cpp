#include "api/streams/device_runtime.hpp"

#include <fmt/core.h>

#include <cstring>

#include "api/streams/launch_task.hpp"
#include "api/streams/stream_state.hpp"
#include "api/streams/work_task.hpp"
#include "engine/access/locate.hpp"
#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"
#include "lower/device_runtime.hpp"

namespace ptxemu::api {
namespace {

enum Handle : std::uint64_t { of_block = 1, of_thread, tail, fire_and_forget, first_made = 0x100 };

constexpr std::size_t most_requests = 1 << 18;
constexpr unsigned deepest_launch = 1 << 14;
constexpr Status invalid_configuration{9}, too_deep{65}, too_many_pending{69}, invalid_function{98},
    invalid_handle{400};

const std::shared_ptr<const StreamLabel>& label_of_children() {
  static const auto label = std::make_shared<const StreamLabel>(
      StreamLabel{"a stream of the device",
                  "an order between them: a kernel that is launched from the device runs beside its parent "
                  "and the work of other "
                  "streams, unless it is in cudaStreamTailLaunch"});
  return label;
}

}  // namespace

// One thread's. What fails throws Error.
class DeviceRuntime::Call {
 public:
  Call(DeviceRuntime& runtime, engine::Cta& cta, const engine::Op& op, std::uint32_t thread)
      : runtime_(runtime), cta_(cta), op_(op), thread_(thread) {}

  std::uint64_t answer() {
    const validate::Module& module = cta_.launch->module();
    const validate::Function& callee = module.functions[op_.step->origin->operands[1].values[0].index];
    const lower::RuntimeCall call =
        *lower::find_runtime_call(callee.name, lower::prototype_of(module, callee).parameters);
    is_per_thread_ = callee.name.ends_with("_ptsz");
    try {
      return perform(call);
    } catch (const Error& error) {
      made_.errors[{block(), thread_}] = error.status();
      if (made_.refusals.empty()) {
        made_.refusals.push_back(engine::make_finding(
            cta_, op_, thread_, Finding::Kind::trap,
            "a call of the device's runtime is refused: " + error.diagnostics().at(0).message));
        made_.refusals.back().status = Status::success;
      }
      const bool gives_pointer =
          call == lower::RuntimeCall::parameter_buffer || call == lower::RuntimeCall::configure_launch;
      return gives_pointer ? 0 : static_cast<std::uint64_t>(error.status());
    }
  }

 private:
  std::uint64_t block() const { return engine::index_of(cta_.place.position, cta_.launch->config.grid); }
  std::uint64_t argument(std::size_t index) const {
    return cta_.registers.get(op_.step->sources[index], thread_);
  }
  std::uint32_t word(std::size_t index) const { return static_cast<std::uint32_t>(argument(index)); }
  Dim3 extent(std::size_t index) const { return {word(index), word(index + 1), word(index + 2)}; }

  // Through the first argument.
  template <class T>
  std::uint64_t give(T value) const {
    const engine::Request request{.address = argument(0),
                                  .bytes = sizeof value,
                                  .alignment = sizeof value,
                                  .intent = engine::Intent::write};
    std::byte* const place = engine::locate(cta_, op_, thread_, request);
    if (cta_.watch) cta_.watch->access(op_, thread_, request, {}, std::as_bytes(std::span(&value, 1)).data());
    std::memcpy(place, &value, sizeof value);
    return 0;
  }

  const DriverServices& driver() const {
    if (runtime_.config_.driver == nullptr) throw Error(Status::not_supported, "it needs the drop-in driver");
    return *runtime_.config_.driver;
  }

  Memory allocate(std::size_t bytes, const char* name) const {
    return make_memory(device_, [&](memory::AddressSpace& space) -> auto& {
      return space.allocate(memory::Allocation::Kind::variable, std::max<std::size_t>(bytes, 1), name, {});
    });
  }

  std::uint64_t add_buffer(Buffer buffer) const {
    const auto address = static_cast<std::uint64_t>(buffer.memory.address());
    made_.buffers.emplace(address, std::move(buffer));
    return address;
  }

  std::shared_ptr<KernelState> kernel_at(std::uint64_t address) const {
    ModuleState& module = runtime_.kernel_->module;
    const auto index = module.placement.function_at(address, module.checked.functions.size());
    if (!index || !module.checked.functions[*index].entry || !module.checked.functions[*index].defined)
      throw Error(invalid_function, fmt::format("{:#x} is no kernel of this module", address));
    return kernel_state({runtime_.kernel_, &module}, *index);
  }

  Request& request(std::uint64_t handle) const {
    if (made_.requests.size() == most_requests)
      throw Error(too_many_pending, "too many launches are pending");
    if (handle == 0) handle = is_per_thread_ ? of_thread : of_block;
    if (handle > fire_and_forget && handle - first_made >= made_.handles)
      throw Error(invalid_handle, "the stream is none that this kernel has made");
    return made_.requests.emplace_back(
        Request{{handle, handle <= of_thread ? block() : 0, handle == of_thread ? thread_ : 0}});
  }

  Account account() const {
    Account child = runtime_.account_;
    child.stream = label_of_children();
    child.handling.is_alone = child.is_awaited = false;
    if (++child.depth > deepest_launch) throw Error(too_deep, "launches are nested too deeply");
    return child;
  }

  Buffer& buffer_at(std::uint64_t address) const {
    const auto found = made_.buffers.find(address);
    if (found == made_.buffers.end())
      throw Error(Status::invalid_value, "the parameters are in no buffer that it has given");
    return found->second;
  }

  std::uint64_t launch(const std::shared_ptr<KernelState>& kernel, LaunchConfig config, std::uint64_t buffer,
                       std::uint64_t stream) const {
    const LaunchConfig& parent = runtime_.config_;
    config.progress = parent.progress;
    config.coverage = parent.coverage;
    config.coverage_of_reachable = parent.coverage_of_reachable;
    config.origin = parent.origin;
    config.driver = parent.driver;
    std::vector<std::byte> parameters(kernel->info.parameter_bytes);
    if (!parameters.empty()) buffer_at(buffer).memory.read(parameters);
    auto refusal = make_launch(kernel, std::move(config), std::move(parameters), account(),
                               [&](auto task) { request(stream).task = std::move(task); });
    if (!refusal) return 0;
    throw Error(refusal->status == Status::invalid_value ? invalid_configuration : refusal->status,
                std::move(refusal->refusal), {});
  }

  std::uint64_t submit(Work work, std::uint64_t stream) const {
    work.origin = runtime_.config_.origin;
    auto task = std::make_unique<WorkTask>(device_, std::move(work), account());
    request(stream).task = std::move(task);
    return 0;
  }

  MemoryUse rows(MemoryUse::Kind kind, std::size_t first, std::uint64_t width, std::uint64_t height = 1,
                 std::uint64_t pitch = 0) const {
    return {kind, Address{argument(first)}, width, height, pitch};
  }

  std::uint64_t text(bool as_name) const {
    const std::string words = driver().error_text(Status{static_cast<int>(word(0))}, as_name);
    auto known = made_.texts.find(words);
    if (known == made_.texts.end()) {
      known = made_.texts.emplace(words, allocate(words.size() + 1, "the text of an error")).first;
      known->second.write(std::as_bytes(std::span(words)));
    }
    return static_cast<std::uint64_t>(known->second.address());
  }

  int attribute(int which, int ordinal) const {
    const std::optional<int> value = driver().attribute(which, ordinal);
    if (!value) throw Error(Status::invalid_value, "there is no such attribute or device");
    return *value;
  }

  std::uint64_t limit(int which) const {
    const std::optional<std::size_t> value = driver().limit(which, static_cast<int>(device_->memory.number));
    if (!value) throw Error(Status::invalid_value, "there is no such limit");
    return give(*value);
  }

  std::uint64_t perform(lower::RuntimeCall call) const {
    using enum lower::RuntimeCall;
    using Kind = MemoryUse::Kind;
    constexpr const char* buffer_name = "a buffer of parameters";
    memory::Heap& heap = device_->memory.heap();
    switch (call) {
      case parameter_buffer:
        return add_buffer({this->allocate(argument(1), buffer_name)});
      case configure_launch: {
        const auto kernel = kernel_at(argument(0));
        return add_buffer({this->allocate(kernel->info.parameter_bytes, buffer_name),
                           kernel,
                           {extent(1), extent(4), word(7)}});
      }
      case launch:
        return this->launch(kernel_at(argument(0)), {extent(2), extent(5), word(8)}, argument(1),
                            argument(9));
      case launch_configured: {
        const Buffer& buffer = buffer_at(argument(0));
        if (!buffer.kernel) throw Error(Status::invalid_value, "the buffer of parameters names no kernel");
        return this->launch(buffer.kernel, buffer.config, argument(0), argument(1));
      }
      case copy:
        return submit(copy_work(device_, rows(Kind::write, 0, argument(2)), rows(Kind::read, 1, argument(2))),
                      argument(4));
      case copy_rows:
        return submit(copy_work(device_, rows(Kind::write, 0, argument(4), argument(5), argument(1)),
                                rows(Kind::read, 2, argument(4), argument(5), argument(3))),
                      argument(7));
      case fill:
        return submit(fill_work(device_, rows(Kind::write, 0, argument(2)), std::byte(word(1))), argument(3));
      case fill_rows:
        return submit(fill_work(device_, rows(Kind::write, 0, argument(3), argument(4), argument(1)),
                                std::byte(word(2))),
                      argument(5));
      case create_handle:
        return give(first_made + made_.handles++);
      case destroy_handle:
        if (argument(0) - first_made >= made_.handles)
          throw Error(invalid_handle, "this kernel has made no such stream or event");
        return 0;
      case record_event:
        request(argument(1)).records = argument(0);
        return 0;
      case wait_for_event:
        request(argument(0)).awaits = argument(1);
        return 0;
      case allocate: {
        const std::uint64_t address = heap.allocate(argument(1), cta_.launch->module().address_bits, {});
        give(address);
        return address != 0
                   ? 0
                   : static_cast<std::uint64_t>(made_.errors[{block(), thread_}] = Status::out_of_memory);
      }
      case free:
        if (argument(0) != 0 && !heap.free(argument(0)))
          throw Error(Status::invalid_value, "no block that a kernel has allocated starts there");
        return 0;
      case take_error:
      case peek_at_error: {
        const auto known = made_.errors.find({block(), thread_});
        if (known == made_.errors.end()) return 0;
        return static_cast<std::uint64_t>(call == take_error ? std::exchange(known->second, Status::success)
                                                             : known->second);
      }
      case error_name:
      case error_text:
        return text(call == error_name);
      case device:
        return give(device_->memory.number);
      case device_count:
        return give(static_cast<int>(device_->machine->space.devices.size()));
      case attribute:
        return give(this->attribute(static_cast<int>(word(1)), static_cast<int>(word(2))));
      case limit:
        return this->limit(static_cast<int>(word(1)));
      case preference:
        return give(0);
      case version:
        return give(device_->driver.cuda.major * 1000 + device_->driver.cuda.minor * 10);
      case set_condition:
        break;
    }
    if (!driver().set_condition(argument(0), word(1)))
      throw Error(Status::invalid_value, "the handle is that of no condition");
    return 0;
  }

  DeviceRuntime& runtime_;
  Made& made_ = runtime_.made_;
  const std::shared_ptr<DeviceState>& device_ = runtime_.kernel_->module.device;
  engine::Cta& cta_;
  const engine::Op& op_;
  std::uint32_t thread_;
  bool is_per_thread_ = false;
};

std::uint64_t DeviceRuntime::serve(engine::Cta& cta, const engine::Op& op, std::uint32_t thread) {
  return Call(*this, cta, op, thread).answer();
}

void DeviceRuntime::place_requests(std::size_t count, const queue::Clock& clock) {
  if (made_.placed >= count) return;
  const auto point = point_after(clock);
  while (made_.placed < count) made_.requests[made_.placed++].after = point;
}

void DeviceRuntime::submit_requests(queue::Job& job) {
  queue::Scheduler& scheduler = kernel_->module.device->machine->scheduler;
  place_requests(requests(), job.clock);
  std::map<StreamKey, std::shared_ptr<queue::Job>> streams;
  std::map<std::uint64_t, std::shared_ptr<queue::Job>> events;
  std::vector<queue::Dependency> all{{point_after(job.clock)}};
  for (Request& request : made_.requests) {
    const std::uint64_t handle = std::get<0>(request.stream);
    if (handle == tail) continue;
    std::shared_ptr<queue::Job>& last = streams[request.stream];
    std::vector<queue::Dependency> before{{request.after}};
    if (last && handle != fire_and_forget) before.push_back({last});
    if (events.contains(request.awaits)) before.push_back({events[request.awaits]});
    all.push_back({last = scheduler.submit(std::move(request.task), before)});
    if (request.records != 0) events[request.records] = last;
  }
  for (Request& request : made_.requests) {
    if (request.task) all = {{scheduler.submit(std::move(request.task), all)}};
  }
  reset();
  scheduler.suspend(job, all);
}

}  // namespace ptxemu::api
