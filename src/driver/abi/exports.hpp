// How the drop-in libraries give their functions C names.
//
// To add a call, define it with PTXEMU_ENTRY in any file of src/driver or src/runtime: it then takes the
// place of the one that unimplemented.cpp exports. If it takes a stream, add its twin with
// PTXEMU_EXPORT_PTSZ. Its body goes through `enter` or `query`, which say whether its failure fails a run:
// see Act. Declare it in driver/api.hpp if the runtime or a test calls it.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "driver/abi/abi.hpp"

#define PTXEMU_ENTRY extern "C" PTXEMU_API

#ifdef __aarch64__
#define PTXEMU_JUMP_THROUGH(pointer) "adrp x16, " pointer "; ldr x16, [x16, :lo12:" pointer "]; br x16"
#else
#define PTXEMU_JUMP_THROUGH(pointer) "jmp *" pointer "(%rip)"
#endif

// Exports a function under the given name, as a jump: C++ has no way to give a template's instance a C name.
// An indirect function would do too, but gdb dies of a breakpoint on one.
// clang-format off
#define PTXEMU_EXPORT_AS(name, ...)                                                                      \
  extern "C" __attribute__((visibility("hidden"), used)) decltype(&__VA_ARGS__) const target_of_##name = &__VA_ARGS__; \
  asm(".pushsection .text; .p2align 4; .globl " #name "; .type " #name ", %function\n"                   \
      #name ": .cfi_startproc; " PTXEMU_JUMP_THROUGH("target_of_" #name) "; .cfi_endproc\n"              \
      ".size " #name ", . - " #name "; .popsection");                                                    \
  PTXEMU_ENTRY std::remove_pointer_t<decltype(&__VA_ARGS__)> name
// clang-format on

// The twin that programs built with --default-stream per-thread call.
#define PTXEMU_EXPORT_PTSZ(name) PTXEMU_EXPORT_AS(name##_ptsz, ::ptxemu::driver::PerThread<name>::call)

// Given a function whose last parameter is a stream: `name` and its twin, which take none.
#define PTXEMU_EXPORT_STREAMLESS(name, function)                             \
  PTXEMU_EXPORT_AS(name, ::ptxemu::driver::Blocking<function, false>::call); \
  PTXEMU_EXPORT_AS(name##_ptds, ::ptxemu::driver::Blocking<function, true>::call)

// The same for a function that is exported itself, and so has a twin too.
#define PTXEMU_EXPORT_BLOCKING(name, function) \
  PTXEMU_EXPORT_PTSZ(function);                \
  PTXEMU_EXPORT_STREAMLESS(name, function)

namespace ptxemu::driver {

template <class Argument>
Argument on_own_stream(Argument argument) {
  return argument;
}
inline Stream* on_own_stream(Stream* stream) { return stream ? stream : per_thread_stream(); }

// `function`, with the null stream taken as the thread's own.
template <auto function>
struct PerThread;
template <class... Parameters, Status (*function)(Parameters...)>
struct PerThread<function> {
  static Status call(Parameters... arguments) { return function(on_own_stream(arguments)...); }
};

template <class Function>
struct Signature;
template <class... Parameters>
struct Signature<Status (*)(Parameters...)> {
  using AllButLast = std::make_index_sequence<sizeof...(Parameters) - 1>;
  template <std::size_t index>
  using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;
};

// `function` on a default stream.
template <auto function, bool per_thread, class = typename Signature<decltype(function)>::AllButLast>
struct Blocking;
template <auto function, bool per_thread, std::size_t... index>
struct Blocking<function, per_thread, std::index_sequence<index...>> {
  static Status call(typename Signature<decltype(function)>::template Parameter<index>... arguments) {
    return function(arguments..., implied_stream(per_thread));
  }
};

}  // namespace ptxemu::driver
