// The way into the runtime. It keeps no state of the device: each call becomes calls of the driver API,
// in the thread's context, or else the primary one.
#pragma once

#include <new>

#include "driver/api.hpp"
#include "driver/calls.hpp"
#include "runtime/last_error.hpp"

// A function that is the driver's under another name, and its twin.
#define PTXEMU_FORWARD(name, function) PTXEMU_EXPORT_AS(name, ::ptxemu::runtime::Forward<function>::call)
#define PTXEMU_FORWARD_PTSZ(name, function) \
  PTXEMU_FORWARD(name, function);           \
  PTXEMU_EXPORT_PTSZ(name)

namespace ptxemu::runtime {

// The two APIs share their handles, and most of their structures and codes.
using namespace driver;

// The codes that only the runtime has.
inline constexpr Status invalid_configuration{9};
inline constexpr Status invalid_pitch{12};
inline constexpr Status invalid_symbol{13};
inline constexpr Status invalid_direction{21};
inline constexpr Status invalid_device_function{98};

// The CUDA release that this library stands for, such as 13000. It is exported, so that the redirection
// can tell our runtime from NVIDIA's.
PTXEMU_ENTRY int ptxemu_runtime_release();

inline void check(Status result) { require(result == Status::success, result); }

enum class Needs { driver, context };
void provide(Needs needs);

// Runs the body of an entry point, which returns a status or fails with one.
template <class Body>
Status enter(const Body& body, Needs needs = Needs::context) noexcept {
  try {
    provide(needs);
    return remember(body());
  } catch (const Failure& failure) {
    return remember(failure.status);
  } catch (const std::bad_alloc&) {
    return remember(Status::out_of_memory);
  }
}

template <auto function, Needs needs = Needs::context>
struct Forward;
template <class... Parameters, Status (*function)(Parameters...), Needs needs>
struct Forward<function, needs> {
  static Status call(Parameters... arguments) {
    return enter([&] { return function(arguments...); }, needs);
  }
};

}  // namespace ptxemu::runtime
