// Arrays of any type on the device, and calls that give a library's own codes.
#pragma once

#include "driver/in_context.hpp"

namespace ptxemu::driver {

using Floats = std::vector<float>;

template <class... Arguments>
int library(const char* name, Arguments... arguments) {
  return static_cast<int>(call(name, arguments...));
}

class InLibrary : public InContext {
 protected:
  static Address unwritten(std::size_t bytes) {
    Address buffer{};
    EXPECT_OK(cuMemAlloc_v2(&buffer, bytes));
    return buffer;
  }

  template <class T = float>
  static Address put(const std::vector<T>& values) {
    const Address buffer = unwritten(values.size() * sizeof(T));
    EXPECT_OK(cuMemcpyHtoDAsync_v2(buffer, values.data(), values.size() * sizeof(T), nullptr));
    return buffer;
  }

  template <class T = float>
  static std::vector<T> got(Address buffer, std::size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(cuMemcpyDtoHAsync_v2(values.data(), buffer, count * sizeof(T), nullptr));
    EXPECT_OK(cuStreamSynchronize(nullptr));
    return values;
  }
};

}  // namespace ptxemu::driver
