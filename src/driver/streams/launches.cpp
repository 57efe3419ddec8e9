// Launching a kernel, and telling what came of it.

#include <fmt/core.h>

#include <cstring>

#include "driver/host_work/faults.hpp"
#include "driver/modules/modules.hpp"
#include "driver/saved/saved_launch.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/accounts.hpp"
#include "driver/telling/tally.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

// `extra` holds pairs of a key and a value, and ends with a null key.
std::span<const std::byte> packed_arguments(void** extra) {
  enum Key : std::uintptr_t { buffer_key = 1, size_key };
  const std::byte* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; extra[0]; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    require(key == buffer_key || key == size_key);
    if (key == buffer_key) buffer = static_cast<const std::byte*>(extra[1]);
    if (key == size_key) size = static_cast<const std::size_t*>(extra[1]);
  }
  return {buffer, buffer && size ? *size : 0};
}

std::vector<std::byte> pack_arguments(const KernelInfo& info, void** arguments, void** extra) {
  require(!arguments || !extra);
  std::vector<std::byte> block(info.parameter_bytes);
  if (arguments) {
    for (const Parameter& parameter : info.parameters) {
      std::memcpy(block.data() + parameter.offset, &in(static_cast<std::byte*>(*arguments++)),
                  parameter.bytes);
    }
    return block;
  }
  const std::span<const std::byte> given = extra ? packed_arguments(extra) : std::span<const std::byte>();
  const std::size_t needed =
      info.parameters.empty() ? 0 : info.parameters.back().offset + info.parameters.back().bytes;
  if (given.size() < needed) {
    fail(Status::invalid_value, fmt::format("`{}` takes {} of arguments, and was given {}",
                                            demangle(info.name), counted(needed, "byte"), given.size()));
  }
  std::copy_n(given.begin(), needed, block.begin());
  return block;
}

// Beyond what can be opted in to, the device has the better words.
void require_opt_in(const Function& function, std::size_t shared) {
  const KernelInfo& info = function.kernel.info();
  if (shared <= function.max_dynamic_shared() || info.shared_bytes + shared > limits().shared_opt_in) return;
  fail(Status::invalid_value,
       fmt::format("`{}` is launched with {} of dynamic shared memory, and may have {}: raise its attribute "
                   "MAX_DYNAMIC_SHARED_SIZE_BYTES first",
                   demangle(info.name), counted(shared, "byte"), with_commas(function.max_dynamic_shared())));
}

std::optional<Dim3> cluster_set_on(const Function& function) {
  const auto along = [&](FunctionAttribute axis) {
    return static_cast<std::uint32_t>(function.setting(axis).value_or(0));
  };
  using enum FunctionAttribute;
  if (along(cluster_width) == 0) return std::nullopt;
  return Dim3{along(cluster_width), std::max(along(cluster_height), 1u), std::max(along(cluster_depth), 1u)};
}

Event* event_in(const AttributeValue& value) {
  return reinterpret_cast<Event*>(std::uintptr_t{value[1]} << 32 | value[0]);
}

void require_cluster_allowed(const Launch& launch) {
  const KernelInfo& info = launch.kernel.info();
  const std::uint64_t size = launch.config.cluster.value_or(info.required_cluster.value_or(1)).count();
  // Beyond what can be allowed, the device has the better words.
  if (!launch.loaded || size <= launch.loaded->largest_cluster() || size > 2 * limits().cluster_blocks ||
      limits().cluster_blocks == 1)
    return;
  fail(Status::invalid_cluster_size, fmt::format("clusters of {} are not portable: set the attribute "
                                                 "NON_PORTABLE_CLUSTER_SIZE_ALLOWED of `{}` first",
                                                 counted(size, "block"), demangle(info.name)));
}

// Hears what has come of a kernel, and then of the work that it has launched.
struct Follower {
  Follower(Context& its_context, const Launch& launch, const LaunchConfig& config)
      : context(its_context),
        kernel(launch.kernel),
        shape{.grid = config.grid, .blocks = config.blocks},
        running(kernel.info().name) {
    if (config.recallable) to_save = std::make_unique<Launch>(launch);
  }

  void take(LaunchResult result) {
    const std::string& name = kernel.info().name;
    if (!result.refusal.empty())
      on_behalf_of(name, [&] { throw Error(result.status, std::move(result.refusal), {}); });
    if (context.error == Status::success) context.error = fault_to_keep(result.status);
    if (std::exchange(is_first, false) || result.counters.blocks != 0)
      account_for(name, std::exchange(shape, {}), result);
    tell(result);
    if (!to_save) return;
    const Visiting visiting(context);
    save_if_wanted(*std::exchange(to_save, {}), result);
  }

  Context& context;
  Kernel kernel;
  LaunchConfig shape;
  RunningLaunch running;
  std::unique_ptr<Launch> to_save;
  bool is_first = true;
};

}  // namespace

Launch prepare_launch(Context& scope, const KernelNode& request) {
  Context& context = scope.whole();
  const Function& function = function_in(context, request.function);
  return on_behalf_of(function.kernel.info().name, [&]() -> Launch {
    require(function.owner()->owner() == &context, status::invalid_handle,
            "the kernel's module is of another context or device than the stream");
    if (request.shared > 0) require_opt_in(function, request.shared);
    return {request.function,
            function.module,
            function.kernel,
            {.grid = request.grid,
             .block = request.block,
             .shared = request.shared,
             .cluster = cluster_set_on(function),
             .sm_count = scope.green ? std::optional(scope.sm_count()) : std::nullopt},
            pack_arguments(function.kernel.info(), request.arguments, request.extra),
            &function};
  });
}

void apply_attribute(LaunchConfig& config, LaunchAttribute::Id id, const AttributeValue& value) {
  require(id >= LaunchAttribute::Id{} && id <= LaunchAttribute::Id::last);
  require(id != LaunchAttribute::Id::updatable_by_device || value[0] == 0, Status::not_supported,
          "a node that kernels can update is not implemented");
  if (id == LaunchAttribute::Id::cooperative) config.cooperative = value[0] != 0;
  if (id == LaunchAttribute::Id::cluster && (value[0] | value[1] | value[2]) != 0) {
    config.cluster = Dim3{value[0], value[1], value[2]};
  }
}

void enqueue(const Turn& turn, const Launch& launch) {
  const std::string& name = launch.kernel.info().name;
  on_behalf_of(name, [&] {
    require(!launch.loaded || Object::at(launch.loaded), status::invalid_handle,
            "the kernel's module has been unloaded, or its context has been destroyed");
    require_cluster_allowed(launch);
    LaunchConfig config = launch.config;
    take_sample(name, config);
    ask_for_coverage(launch.module, config);
    config.recallable = may_save(launch);
    config.origin = turn.caller.origin(launch.loaded ? launch.loaded->lasting_name : "");
    config.progress = until_interrupted();
    config.driver = &services_for_kernels();
    Handling handling = turn.handling();
    handling.take = [follower = std::make_shared<Follower>(turn.context, launch, config)](
                        LaunchResult result) { follower->take(std::move(result)); };
    turn.queue.launch_packed(launch.kernel, std::move(config), launch.parameters, std::move(handling));
  });
}

PTXEMU_ENTRY Status cuLaunchKernelEx(const LaunchRequest* request, Function* function, void** arguments,
                                     void** extra) {
  using enum LaunchAttribute::Id;
  return enter_stream(
      Act::launch, request ? request->stream : nullptr, [&](Stream& stream, const Caller& caller) {
        require(request && (request->attributes || request->attribute_count == 0));
        const std::span attributes(request->attributes, request->attribute_count);
        Launch launch = prepare_launch(
            stream.scope(), {function, request->grid, request->block, request->shared, arguments, extra});
        bool may_start_early = false;
        for (const auto& [id, value] : attributes) {
          apply_attribute(launch.config, id, value);
          if (stream.capture) launch.attributes[id] = value;
          may_start_early |= id == starts_early && value[0] != 0 && gpu().sm >= 90;
        }
        on_behalf_of(launch.loaded->lasting_name,
                     [&] { submit(stream, caller, std::move(launch), may_start_early); });
        for (const auto& [id, value] : attributes) {
          if (id != programmatic_event && id != completion_event) continue;
          Event& event = checked(event_in(value));
          record_event(event, stream, caller);
          if (id == programmatic_event && !event.timed) event.point = event.point.at_trigger();
        }
        if (state().launches_block && !stream.capture) synchronize(stream);
      });
}

PTXEMU_ENTRY Status cuLaunchKernelEx_ptsz(const LaunchRequest* request, Function* function, void** arguments,
                                          void** extra) {
  if (!request) return cuLaunchKernelEx(request, function, arguments, extra);
  LaunchRequest own = *request;
  own.stream = on_own_stream(own.stream);
  return cuLaunchKernelEx(&own, function, arguments, extra);
}

PTXEMU_ENTRY Status cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                   Stream* stream, void** arguments, void** extra) {
  const LaunchRequest request{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream};
  return cuLaunchKernelEx(&request, function, arguments, extra);
}
PTXEMU_EXPORT_PTSZ(cuLaunchKernel);

PTXEMU_ENTRY Status cuLaunchCooperativeKernel(Function* function, unsigned grid_x, unsigned grid_y,
                                              unsigned grid_z, unsigned block_x, unsigned block_y,
                                              unsigned block_z, unsigned shared, Stream* stream,
                                              void** arguments) {
  const LaunchAttribute cooperative{LaunchAttribute::Id::cooperative, {1}};
  const LaunchRequest request{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, &cooperative, 1};
  return cuLaunchKernelEx(&request, function, arguments, nullptr);
}
PTXEMU_EXPORT_PTSZ(cuLaunchCooperativeKernel);

}  // namespace ptxemu::driver
