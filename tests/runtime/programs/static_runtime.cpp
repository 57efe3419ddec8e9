// A program as nvcc would build it, with no need of nvcc. Its own copy of the "runtime" only fails, so it
// works only if `ptxemu exec` redirects that. Its kernel adds 1 to THREADS numbers, out of 4, which it finds
// through a pointer in device memory.
//
// Usage: static_runtime_program THREADS [free]

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

struct Size {
  unsigned x, y = 1, z = 1;
};

constexpr const char* ptx = R"(.version 7.0
.target sm_75
.address_size 64
.global .u32 step;
.visible .entry increment(.param .u64 table) {
  .reg .b32 %r<3>;
  .reg .b64 %p;
  ld.param.u64 %p, [table];
  ld.global.u64 %p, [%p];
  mov.u32 %r0, %tid.x;
  mad.wide.u32 %p, %r0, 4, %p;
  ld.global.u32 %r1, [%p];
  ld.global.u32 %r2, [step];
  add.u32 %r1, %r1, %r2;
  st.global.u32 [%p], %r1;
})";

char increment_stub;
int step_stand_in;

}  // namespace

#define RUNTIME extern "C" __attribute__((weak, aligned(16)))
RUNTIME void* __cudaRegisterFatBinary(const void*) { return nullptr; }
RUNTIME void __cudaRegisterFunction(void*, const void*, const char*, const char*) {}
RUNTIME void __cudaRegisterVar(void*, const void*, const char*, const char*) {}
RUNTIME int cudaMalloc(void**, std::size_t) { return 35; }
RUNTIME int cudaFree(void*) { return 35; }
RUNTIME int cudaMemcpy(void*, const void*, std::size_t, int) { return 35; }
RUNTIME int cudaMemcpyToSymbol(const void*, const void*, std::size_t, std::size_t, int) { return 35; }
RUNTIME int cudaLaunchKernel(const void*, Size, Size, void**, std::size_t, void*) { return 35; }

__attribute__((constructor)) static void register_code() {
  void* binary = __cudaRegisterFatBinary(ptx);
  __cudaRegisterFunction(binary, &increment_stub, "increment", "increment");
  __cudaRegisterVar(binary, &step_stand_in, "step", "step");
}

int main(int count, char** words) {
  std::array<int, 4> values{10, 20, 30, 40};
  const int step = 1;
  void* numbers = nullptr;
  void* table = nullptr;
#line 100
  cudaMalloc(&numbers, sizeof values);
  cudaMalloc(&table, sizeof numbers);
  cudaMemcpy(numbers, values.data(), sizeof values, 1);
  cudaMemcpy(table, static_cast<void*>(&numbers), sizeof numbers, 1);
  cudaMemcpyToSymbol(&step_stand_in, &step, sizeof step, 0, 1);
  if (count > 2) cudaFree(numbers);
  void* argument = static_cast<void*>(&table);
#line 200
  cudaLaunchKernel(&increment_stub, {1}, {unsigned(std::atoi(words[1]))}, &argument, 0, nullptr);
  const int status = cudaMemcpy(values.data(), numbers, sizeof values, 2);
  std::printf("status %d: %d %d %d %d\n", status, values[0], values[1], values[2], values[3]);
}
