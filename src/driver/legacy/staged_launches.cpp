// The way to launch before CUDA 4.0: the block and each argument are set on the function, call by call.

#include <cstring>

#include "driver/modules/modules.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {

PTXEMU_ENTRY Status cuFuncSetBlockShape(Function* function, unsigned x, unsigned y, unsigned z) {
  return enter([&] { checked(function).staged.block = {x, y, z}; });
}

PTXEMU_ENTRY Status cuFuncSetSharedSize(Function* function, unsigned bytes) {
  return enter([&] { checked(function).staged.shared = bytes; });
}

PTXEMU_ENTRY Status cuParamSetv(Function* function, unsigned offset, const void* value, unsigned bytes) {
  return enter([&] {
    std::vector<std::byte>& parameters = checked(function).staged_parameters;
    const std::size_t end = std::size_t{offset} + bytes;
    require(value && end <= limits().parameter_bytes);
    parameters.resize(std::max(parameters.size(), end));
    std::copy_n(static_cast<const std::byte*>(value), bytes, parameters.begin() + offset);
  });
}

PTXEMU_ENTRY Status cuParamSeti(Function* function, unsigned offset, unsigned value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

PTXEMU_ENTRY Status cuParamSetf(Function* function, unsigned offset, float value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

PTXEMU_ENTRY Status cuParamSetSize(Function* function, unsigned bytes) {
  return cuParamSetv(function, bytes, &bytes, 0);
}

PTXEMU_ENTRY Status cuLaunchGridAsync(Function* function, unsigned width, unsigned height, Stream* handle) {
  return enter_stream(Act::launch, handle, [&](Stream& stream, const Caller& caller) {
    KernelNode request = checked(function).staged;
    std::size_t bytes = function->staged_parameters.size();
    std::array<void*, 5> extra{reinterpret_cast<void*>(1), function->staged_parameters.data(),
                               reinterpret_cast<void*>(2), &bytes, nullptr};
    request.function = function;
    request.grid = {width, height};
    request.extra = extra.data();
    submit(stream, caller, prepare_launch(stream.scope(), request));
  });
}

PTXEMU_ENTRY Status cuLaunchGrid(Function* function, unsigned width, unsigned height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

PTXEMU_ENTRY Status cuLaunch(Function* function) { return cuLaunchGrid(function, 1, 1); }

}  // namespace ptxemu::driver
