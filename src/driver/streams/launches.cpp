// Launching a kernel, and telling what came of it.

#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "driver/modules/modules.hpp"
#include "driver/saved/saved_launch.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/accounts.hpp"
#include "driver/telling/call_site.hpp"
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

void print_result(const LaunchResult& result) {
  if (!result.output.empty()) {
    std::fwrite(result.output.data(), 1, result.output.size(), stdout);
    std::fflush(stdout);
  }
  if (!result.warnings.empty()) std::fputs(result.warnings.c_str(), stderr);
  if (!result.error_output.empty()) std::fputs(printable(result.error_output).c_str(), stderr);
  for (const Finding& finding : result.findings) tell(finding);
  if (!result.report_failure.empty()) say(result.report_failure);
}

Event* event_in(const AttributeValue& value) {
  return reinterpret_cast<Event*>(std::uintptr_t{value[1]} << 32 | value[0]);
}

void run_launch(Context& context, const Launch& launch) {
  const std::string& name = launch.kernel.info().name;
  const RunningLaunch running(name);
  LaunchConfig config = launch.config;
  take_sample(name, config);
  ask_for_coverage(launch.module, config);
  config.recallable = may_save(launch);
  config.origin = [&] { return call_site(name); };
  LaunchResult result = launch.kernel.launch_packed(config, launch.parameters);
  if (!result.refusal.empty()) throw Error(result.status, std::move(result.refusal), {});
  context.error = result.status;
  account_for(name, config, result);
  if (!result.report_failure.empty()) ++tally().unsaved;
  print_result(result);
  if (config.recallable) save_if_wanted(launch, result);
}

}  // namespace

Launch prepare_launch(Context& context, const KernelNode& request) {
  const Function& function = function_in(context, request.function);
  return on_behalf_of(function.kernel.info().name, [&]() -> Launch {
    if (request.shared > 0) require_opt_in(function, request.shared);
    return {request.function,
            function.module,
            function.kernel,
            {.grid = request.grid,
             .block = request.block,
             .shared = request.shared,
             .cluster = cluster_set_on(function)},
            pack_arguments(function.kernel.info(), request.arguments, request.extra),
            &function};
  });
}

void apply_attribute(LaunchConfig& config, LaunchAttribute::Id id, const AttributeValue& value) {
  if (id == LaunchAttribute::Id::cooperative) config.cooperative = value[0] != 0;
  if (id == LaunchAttribute::Id::cluster && (value[0] | value[1] | value[2]) != 0) {
    config.cluster = Dim3{value[0], value[1], value[2]};
  }
}

void perform(Context& context, const Launch& launch) {
  on_behalf_of(launch.kernel.info().name, [&] { run_launch(context, launch); });
}

PTXEMU_ENTRY Status cuLaunchKernelEx(const LaunchRequest* request, Function* function, void** arguments,
                                     void** extra) {
  return enter(Act::launch, [&](Context& context) {
    require(request && (request->attributes || request->attribute_count == 0));
    const std::span attributes(request->attributes, request->attribute_count);
    Launch launch =
        prepare_launch(context, {function, request->grid, request->block, request->shared, arguments, extra});
    for (const auto& [id, value] : attributes) apply_attribute(launch.config, id, value);
    const Kernel kernel = launch.kernel;
    on_behalf_of(kernel.info().name, [&] { submit(context, request->stream, std::move(launch)); });
    for (const auto& [id, value] : attributes) {
      if (id == LaunchAttribute::Id::programmatic_event || id == LaunchAttribute::Id::completion_event) {
        record_event(checked(event_in(value)), stream_of(context, request->stream));
      }
    }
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
