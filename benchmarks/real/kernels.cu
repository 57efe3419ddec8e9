// Kernels in the styles of libraries and frameworks. After a change, make the PTX again:
//
//   nvcc -ptx -arch=compute_80 kernels.cu -o kernels.ptx
extern "C" {

static __device__ float block_sum(float x, float* partial) {
  const auto warp_sum = [](float sum) {
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return sum;
  };
  const unsigned lane = threadIdx.x % 32;
  x = warp_sum(x);
  if (lane == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0);
}

// A block for each row of 512.
__global__ void rms_norm(float4* out, const float4* in) {
  __shared__ float partial[32];
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = in[at];
  const float scale = rsqrtf(block_sum(v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w, partial) / 512);
  out[at] = {v.x * scale, v.y * scale, v.z * scale, v.w * scale};
}

// A warp for each row of 128, which it keeps in registers.
__global__ void softmax(float* out, const float* in) {
  const unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 128 + threadIdx.x % 32;
  float x[4], top = 0, sum = 0;
  for (int i = 0; i < 4; ++i) top = fmaxf(top, x[i] = in[first + i * 32]);
  for (int distance = 16; distance > 0; distance /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, distance));
  for (int i = 0; i < 4; ++i) sum += x[i] = __expf(x[i] - top);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  for (int i = 0; i < 4; ++i) out[first + i * 32] = x[i] / sum;
}

// relu(x * x - 1/4) in pairs of f16.
__global__ void half_epilogue(float4* out, const float4* in) {
  const auto pair = [](float& low, float& high) {
    asm("{ .reg .b32 x, c; .reg .b16 l, h; cvt.rn.f16x2.f32 x, %1, %0; mov.b32 c, 0xb400b400;"
        "fma.rn.relu.f16x2 x, x, x, c; mov.b32 {l, h}, x; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
        : "+f"(low), "+f"(high));
  };
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = in[at];
  pair(v.x, v.y), pair(v.z, v.w);
  out[at] = v;
}

// Each warp scans 128 numbers, which it turns from stripes into runs of four through shared memory.
__global__ void warp_scan(float* out, const float* in) {
  __shared__ float tiles[512];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32 * 128, first = blockIdx.x * 512 + warp;
  float* const tile = tiles + warp;
  for (int i = 0; i < 4; ++i) tile[i * 32 + lane] = in[first + i * 32 + lane];
  __syncwarp();
  float x[4], own = 0;
  for (int i = 0; i < 4; ++i) x[i] = own += tile[lane * 4 + i];
  float total = own;
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const float earlier = __shfl_up_sync(~0u, total, distance);
    if (lane >= distance) total += earlier;
  }
  for (int i = 0; i < 4; ++i) tile[lane * 4 + i] = x[i] + (total - own);
  __syncwarp();
  for (int i = 0; i < 4; ++i) out[first + i * 32 + lane] = tile[i * 32 + lane];
}

// The gradient of an embedding: each row of 128 is added to the row of its token.
__global__ void scatter_add(float* out, const float* in) {
  const unsigned row = blockIdx.x * 4 + threadIdx.x / 32, token = row * 7 % 1024;
  for (unsigned i = threadIdx.x % 32; i < 128; i += 32) atomicAdd(&out[token * 128 + i], in[row * 128 + i]);
}
}
