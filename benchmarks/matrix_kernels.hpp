// One product, C = A B^T, as Triton lays it out for Ampere, Hopper and Blackwell, and with plain fma. Then
// fused attention.
#pragma once

#include <cstddef>
#include <string>

namespace matrix_kernels {

// The kernels have these sizes built in.
constexpr std::size_t side = 512, head_size = 64, heads = 4;
// Of an element. A row has the same bytes in each, so one of nvfp4 is four times as long. Its scales are 1.
constexpr unsigned f16 = 16, nvfp4 = 4;

// It goes before each of the others.
std::string header(int sm);

std::string product_by_fma(unsigned bits);
std::string product_by_mma(unsigned bits);
std::string product_by_wgmma(unsigned bits);
std::string product_by_tcgen05(unsigned bits);
std::string attention_by_mma();

}  // namespace matrix_kernels
