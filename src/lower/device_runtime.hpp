// The calls of the CUDA runtime that a kernel can make. A step gets a structure as one source for each
// member.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ptxemu::lower {

enum class RuntimeCall : std::uint8_t {
  parameter_buffer,
  configure_launch,
  launch,
  launch_configured,
  copy,
  copy_rows,
  fill,
  fill_rows,
  create_handle,
  destroy_handle,
  record_event,
  wait_for_event,
  allocate,
  free,
  take_error,
  peek_at_error,
  error_name,
  error_text,
  device,
  device_count,
  attribute,
  limit,
  preference,
  version,
  set_condition,
};

// Given the bytes of each parameter. None if it is not implemented.
std::optional<RuntimeCall> find_runtime_call(std::string_view name,
                                             std::span<const std::uint64_t> parameters);

}  // namespace ptxemu::lower
