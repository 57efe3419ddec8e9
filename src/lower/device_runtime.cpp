#include "lower/device_runtime.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace ptxemu::lower {

std::optional<RuntimeCall> find_runtime_call(std::string_view name,
                                             std::span<const std::uint64_t> parameters) {
  struct Row {
    std::string_view name;
    RuntimeCall call;
    std::string_view parameters;
  };
  using enum RuntimeCall;
  // clang-format off
  static constexpr auto rows = std::to_array<Row>({
      {"GetParameterBuffer",       parameter_buffer,  "8 8"},
      {"GetParameterBufferV2",     configure_launch,  "8 12 12 4"},
      {"LaunchDevice",             launch,            "8 8 12 12 4 8"},
      {"LaunchDeviceV2",           launch_configured, "8 8"},
      {"MemcpyAsync",              copy,              "8 8 8 4 8"},
      {"Memcpy2DAsync",            copy_rows,         "8 8 8 8 8 8 4 8"},
      {"MemsetAsync",              fill,              "8 4 8 8"},
      {"Memset2DAsync",            fill_rows,         "8 8 4 8 8 8"},
      {"StreamCreateWithFlags",    create_handle,     "8 4"},
      {"EventCreateWithFlags",     create_handle,     "8 4"},
      {"StreamDestroy",            destroy_handle,    "8"},
      {"EventDestroy",             destroy_handle,    "8"},
      {"EventRecord",              record_event,      "8 8"},
      {"EventRecordWithFlags",     record_event,      "8 8 4"},
      {"StreamWaitEvent",          wait_for_event,    "8 8 4"},
      {"Malloc",                   allocate,          "8 8"},
      {"Free",                     free,              "8"},
      {"GetLastError",             take_error,        ""},
      {"PeekAtLastError",          peek_at_error,     ""},
      {"GetErrorName",             error_name,        "4"},
      {"GetErrorString",           error_text,        "4"},
      {"GetDevice",                device,            "8"},
      {"GetDeviceCount",           device_count,      "8"},
      {"DeviceGetAttribute",       attribute,         "8 4 4"},
      {"DeviceGetLimit",           limit,             "8 4"},
      {"DeviceGetCacheConfig",     preference,        "8"},
      {"DeviceGetSharedMemConfig", preference,        "8"},
      {"RuntimeGetVersion",        version,           "8"},
  });
  // clang-format on
  const std::string sizes = fmt::format("{}", fmt::join(parameters, " "));
  if (name == "cudaGraphSetConditional" && sizes == "8 4") return set_condition;
  // PTX that is not from nvcc launches by the plain names.
  const std::string_view prefix = name.starts_with("cuda") ? "cuda" : "__cudaCDP2", per_thread = "_ptsz";
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (name.ends_with(per_thread)) name.remove_suffix(per_thread.size());
  const auto* const row = std::ranges::find(rows, name, &Row::name);
  return row != rows.end() && row->parameters == sizes ? std::optional(row->call) : std::nullopt;
}

}  // namespace ptxemu::lower
