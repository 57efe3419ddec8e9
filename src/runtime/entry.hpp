// The way into the runtime. It keeps no state of the device: each call becomes calls of the driver API,
// in the thread's context, or else the primary one.
#pragma once

#include <new>

#include "driver/abi/api.hpp"
#include "driver/abi/calls.hpp"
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
// For a call that tells of its own failure.
inline void check_told(Status result) {
  if (result != Status::success) throw Failure{.status = result, .told = true};
}

enum class Needs { driver, context };
void provide(Needs needs);

// cudaGraphAddNode, whose forms differ between the releases.
Status add_any_node(Node** node, Graph* graph, Node* const* after, const EdgeData* edges, std::size_t count,
                    NodeParameters* given);

// Ends a call that the runtime itself refuses.
inline Status refuse(Act act, Status status, const char* why) {
  return remember(ptxemu_refuse(act, status, why));
}

// Runs the body of an entry point. It returns the status of the driver's call that does the work, or fails
// with one of its own, which the driver is then told of.
template <class Body>
Status enter(Act act, const Body& body, Needs needs = Needs::context) noexcept {
  Failure failure{Status::out_of_memory};
  try {
    provide(needs);
    return remember(body());
  } catch (const Failure& thrown) {
    failure = thrown;
  } catch (const std::bad_alloc&) {
    failure.why = "the host is out of memory";
  }
  return failure.told || act == Act::query ? remember(failure.status)
                                           : refuse(act, failure.status, failure.why);
}

// For one whose own failures are no errors.
template <class Body>
Status enter(const Body& body, Needs needs = Needs::context) noexcept {
  return enter(Act::query, body, needs);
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
