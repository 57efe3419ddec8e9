// Calls by name, with checks that cost the compiler little. Statuses and constants are the numbers of the
// reference.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include "driver/abi/abi.hpp"

namespace ptxemu::driver {

using Ints = std::vector<int>;
using Handle = void*;
using Where = std::source_location;

inline constexpr int invalid = 1, to_device = 1, to_host = 2, within_device = 3;
inline constexpr MemoryLocation device0{1, 0}, device1{1, 1}, on_host{2, 0};

// One that starts with "12:" is of that release's runtime.
struct Name {
  Name(const char* its_text, Where here = Where::current()) : text(its_text), where(here) {}

  const char* text;
  Where where;
};

void* function_named(const char* name);
void expect_status(const Name& name, Status got, int wanted);
void expect_numbers(std::uint64_t got, std::uint64_t wanted, Where where);

// An integer goes as 64 bits, which serves a parameter of any width.
template <class T>
auto widened(T value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<std::int64_t>(value);
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<std::int64_t>(value);
  } else {
    return value;
  }
}

template <class... Arguments>
void gives(int status, const Name& name, Arguments... arguments) {
  using Called = Status (*)(decltype(widened(arguments))...);
  expect_status(name, reinterpret_cast<Called>(function_named(name.text))(widened(arguments)...), status);
}

template <class... Arguments>
void succeed(const Name& name, Arguments... arguments) {
  gives(0, name, arguments...);
}

// The answer of a call, which it gives in its first parameter; or in its last.
template <class T = int, class... Arguments>
T first(const Name& name, Arguments... arguments) {
  T answer{};
  gives(0, name, &answer, arguments...);
  return answer;
}
template <class T = int, class... Arguments>
T last(const Name& name, Arguments... arguments) {
  T answer{};
  gives(0, name, arguments..., &answer);
  return answer;
}

template <class Got, class Wanted>
void same(Got got, Wanted wanted, Where where = Where::current()) {
  expect_numbers(widened(got), widened(wanted), where);
}
void same(const Ints& got, const Ints& wanted, Where where = Where::current());
void holds(const std::string& text, const char* part, Where where = Where::current());

// Each test has fresh primary contexts, and that of device 0 is current. It must not get a finding or a
// refusal that it does not look for.
class Calls : public testing::Test {
 public:
  // Kernels: `affine(data, a, b)` makes data[tid] * a + b; `meet(counter)` waits for all of its grid;
  // `count(counter)` adds 1; `pass(flag)` waits for a 1 and makes it 2. Variables: `table`, which is {7, 8},
  // and the managed `common`.
  static const char* const ptx;
  // What stands for `affine` and `table` in the runtime.
  static inline char stub, table;

  static Handle kernel(const char* name, const char* code = ptx);
  static Address upload(const Ints& values);
  static Ints download(Address from, std::size_t count = 4);
  static void launch(Handle function, Dim3 grid, Dim3 block, Handle stream, Address address, int a = 0,
                     int b = 0);
  static Handle new_stream() { return first<Handle>("cudaStreamCreateWithFlags", 1); }
  static Handle new_event() { return first<Handle>("cudaEventCreate"); }
  // Its later work waits until the gate is opened.
  static Address hold(Handle stream);
  static void open_gate(Address gate);

 protected:
  void SetUp() override;
  void TearDown() override;

  // What has been written on standard error since the last time. A process says nothing twice.
  static std::string said();
  void step(int a, int b, Handle stream = nullptr) const { launch(affine, 1, 4, stream, data, a, b); }

  Handle context = nullptr, affine = nullptr;
  Address data{};  // {1, 2, 3, 4}
};

}  // namespace ptxemu::driver
