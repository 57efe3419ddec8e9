// One call of cuBLAS: its operands, and what it computes of them in its stream's order.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "libraries/blas/matrix.hpp"
#include "libraries/entry.hpp"

namespace ptxemu::libraries::blas {

inline constexpr Codes codes{{{0, "CUBLAS_STATUS_SUCCESS"},
                              {1, "CUBLAS_STATUS_NOT_INITIALIZED"},
                              {3, "CUBLAS_STATUS_ALLOC_FAILED"},
                              {7, "CUBLAS_STATUS_INVALID_VALUE"},
                              {7, "CUBLAS_STATUS_INVALID_VALUE"},
                              {13, "CUBLAS_STATUS_EXECUTION_FAILED"},
                              {15, "CUBLAS_STATUS_NOT_SUPPORTED"}}};

struct Handle {
  driver::Stream* stream = nullptr;
  int pointer_mode = 0;  // 1: scalars and results are on the device.
  // These choose among algorithms, and change nothing here.
  int math_mode = 0, atomics_mode = 0, sm_count = 0;
};

// What the name of a function says.
struct Variant {
  const char* name;
  Type type;
  bool is_64;
};

struct Operand {
  enum class Role {
    read,
    factor,  // Read unless the first scalar is 0.
    addend,  // Read unless the second is.
    written,
    updated,
    result,  // Written, and on the host or the device as the scalars are.
  };

  const char* name;
  Role role;
  const void* at;
  Layout layout;
  bool is_list = false;  // `at` holds a pointer for each batch.
};

struct Scalar {
  const char* name;
  const void* at;
  Type type;
};

struct Call {
  const char* name;
  Handle handle;
  std::vector<Scalar> scalars;
  std::vector<Operand> operands;
  // For each batch. It changes the matrices that are to be written. One that is not read holds zeros.
  std::function<void(std::span<const Number> scalars, std::span<Dense> matrices)> compute;
  Count batches = 1;
};

// Does nothing if nothing would be written.
void submit(Call call);

template <class Parameter, bool is_64>
using Passed = std::conditional_t<std::is_same_v<Parameter, Count> && !is_64, int, Parameter>;

template <Name name, Type type, bool is_64, auto function>
struct Entry;
template <Name name, Type type, bool is_64, class... Parameters,
          void (*function)(const Variant&, Parameters...)>
struct Entry<name, type, is_64, function> {
  static int call(Passed<Parameters, is_64>... arguments) {
    return run_entry(codes, name.letters.data(),
                     [&] { function({name.letters.data(), type, is_64}, arguments...); });
  }
};

}  // namespace ptxemu::libraries::blas

// `function` takes the Variant, and then the parameters of the C function.
#define PTXEMU_BLAS_ONLY(name, function) \
  PTXEMU_EXPORT_AS(name, Entry<#name, Type::f32, false, function>::call)
// With its twin for 64-bit sizes. `tail` is _v2, or empty.
#define PTXEMU_BLAS(name, tail, type, function)                                  \
  PTXEMU_EXPORT_AS(name##tail, Entry<#name, Type::type, false, function>::call); \
  PTXEMU_EXPORT_AS(name##tail##_64, Entry<#name, Type::type, true, function>::call)
#define PTXEMU_BLAS_ALL_TYPES(stem, tail, function) \
  PTXEMU_BLAS(cublasS##stem, tail, f32, function);  \
  PTXEMU_BLAS(cublasD##stem, tail, f64, function);  \
  PTXEMU_BLAS(cublasC##stem, tail, c32, function);  \
  PTXEMU_BLAS(cublasZ##stem, tail, c64, function)
