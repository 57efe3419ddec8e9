struct Range { float low, high; int counts[2]; };
enum Mode { keep, clamp };
__device__ int calls = 5;

__device__ float limit(float value, const Range& range) {
  float result = value;
  if (value > range.high) {
    float excess = value - range.high;
    result = value - excess;
  }
  return result;
}

extern "C" __global__ void scale(float* data, int n) {
  __shared__ float tile[4];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Range range = {0, 5, {1, 2}};
  Mode mode = clamp;
  bool inside = i < n;
  if (inside) {
    tile[threadIdx.x] = 2 * data[i];
    data[i] = mode == clamp ? limit(tile[threadIdx.x], range) : calls;
  }
}
