// Every public name is exported, so that any program loads. Each is weak, and gives way to a definition
// elsewhere.

#include "libraries/blas/call.hpp"
#include "libraries/random/codes.hpp"

#define PTXEMU_REFUSED(name, library)                              \
  extern "C" PTXEMU_API __attribute__((weak)) int name() {         \
    return refuse_entry(ptxemu::libraries::library::codes, #name); \
  }
#define X(name) PTXEMU_REFUSED(cublas##name, blas)
#define PTXEMU_ALSO(name, tail) \
  extern "C" PTXEMU_API __attribute__((weak, alias("refuse_cublas" #name))) int cublas##name##tail();
#define B(name)                                                          \
  extern "C" int refuse_cublas##name() {                                 \
    return refuse_entry(ptxemu::libraries::blas::codes, "cublas" #name); \
  }                                                                      \
  PTXEMU_ALSO(name, ) PTXEMU_ALSO(name, _64) PTXEMU_ALSO(name, _v2) PTXEMU_ALSO(name, _v2_64)
#define T(stem) B(S##stem) B(D##stem) B(C##stem) B(Z##stem)
#define R(name) PTXEMU_REFUSED(curand##name, random)
#include "libraries/symbols.def"
