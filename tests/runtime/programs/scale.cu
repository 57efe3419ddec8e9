// Doubles 1000 numbers with 1024 threads. With -DUNGUARDED the last 24 run past the end.

#include <cstddef>
#include <cstdio>

__managed__ int scaled;

__global__ void scale(float* x, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifndef UNGUARDED
  if (i >= count) return;
#endif
  x[i] *= 2;  // Line 13.
  atomicAdd(&scaled, 1);
}

int main() {
  static float x[1000] = {0.5f, 1.5f};
  float* on_device;
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  cudaMalloc(&on_device, sizeof x);
  cudaMemcpy(on_device, x, sizeof x, cudaMemcpyHostToDevice);
  scale<<<4, 256>>>(on_device, 1000);  // Line 24.
  const cudaError_t status = cudaMemcpy(x, on_device, sizeof x, cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) return std::puts(cudaGetErrorName(status)) < 0;
  std::printf("%g %g, %d scaled, on %d SMs with %zu and %d\n", x[0], x[1], scaled, device.multiProcessorCount,
              device.sharedMemPerBlockOptin, device.clusterLaunch);
}
