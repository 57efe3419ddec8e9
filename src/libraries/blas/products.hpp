// D = alpha A B + beta C, which every product of cuBLAS and cuBLASLt becomes.
#pragma once

#include "libraries/blas/call.hpp"

namespace ptxemu::libraries::blas {

// The type of alpha and beta, for a cublasComputeType_t and those types of A, B and C. Rejects a mixture that
// cuBLAS does.
Type scale_type(int compute, Type a, Type b, Type c);

// Takes alpha and beta, and A, B and C first among the matrices, and D last.
void multiply_and_add(std::span<const Number> scalars, std::span<Dense> matrices);

}  // namespace ptxemu::libraries::blas
