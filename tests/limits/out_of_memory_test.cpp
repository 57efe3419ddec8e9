// Whichever of the host's allocations fails, a call ends with a status and can be made again.
#include <cstdint>
#include <cstdlib>
#include <new>

#include "driver/in_context.hpp"
#include "ptxemu/ptxemu.hpp"

namespace {

thread_local std::int64_t allocations_before_failure = -1;

}  // namespace

void* operator new(std::size_t bytes) {
  void* const memory = allocations_before_failure-- == 0 ? nullptr : std::malloc(bytes);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
// What can do without, such as a stable sort, would end the search early.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace ptxemu::driver {
namespace {

// Repeats the call, with each allocation in turn failing, until it succeeds.
template <class Call>
void starve(const Call& attempt) {
  for (std::int64_t granted = 0;; ++granted) {
    allocations_before_failure = granted;
    Status status = ok;
    try {
      status = attempt();
    } catch (const Error& error) {
      status = error.status();
    }
    allocations_before_failure = -1;
    if (status == ok) {
      EXPECT_GT(granted, 0);
      return;
    }
    ASSERT_EQ(status, Status::out_of_memory) << "after " << granted << " allocations";
  }
}

const std::string with_variable = affine_ptx + "\n.global .u32 table[2] = {7, 8};";

TEST(OutOfMemory, IsAnErrorOrAResultOfTheLibrary) {
  for (const char* check : {"none", "all"}) {
    const Device device({.check = check, .threads = 1});
    std::optional<Module> module;
    std::optional<Kernel> kernel;
    starve([&] { return module = device.load(with_variable), ok; });
    starve([&] { return kernel = module->kernel("affine"), ok; });
    const auto data = device.upload(Ints{1, 2, 3, 4});
    const std::vector<Argument> arguments{data, 0, 5};
    starve([&] { return kernel->launch_with({.block = 3}, arguments).status; });
    EXPECT_EQ(data.download(), (Ints{5, 5, 5, 4}));
  }
}

using OutOfMemoryInDriver = InContext;

TEST_F(OutOfMemoryInDriver, IsAStatus) {
  LoadedModule* module = nullptr;
  Function* function = nullptr;
  Address buffer{};
  starve([&] { return cuModuleLoadData(&module, with_variable.c_str()); });
  starve([&] { return cuModuleGetFunction(&function, module, "affine"); });
  starve([&] { return cuMemAlloc_v2(&buffer, 100); });
  starve([&] { return launch(function, 3, nullptr, data, 0, 5); });
  EXPECT_EQ(download(data), (Ints{5, 5, 5, 4}));
}

TEST(OutOfMemory, IsAStatusOfTheRuntime) {
  static const char stub = 0;
  using RegisterBinary = void* (*)(const void*);
  using RegisterFunction = void (*)(void*, const void*, const char*, const char*);
  void* const binary =
      reinterpret_cast<RegisterBinary>(dlsym(RTLD_DEFAULT, "__cudaRegisterFatBinary"))(with_variable.c_str());
  reinterpret_cast<RegisterFunction>(dlsym(RTLD_DEFAULT, "__cudaRegisterFunction"))(binary, &stub, "affine",
                                                                                    "affine");
  ASSERT_EQ(cuInit(0), ok);  // The runtime would try that twice, and so hide a failure.
  Address data{};
  int zero = 0, five = 5;
  std::array<void*, 3> arguments{&data, &zero, &five};
  starve([&] { return call("cudaMalloc", &data, sizeof(int)); });
  starve([&] {
    return call("cudaLaunchKernel", &stub, Dim3{1}, Dim3{1}, arguments.data(), std::size_t{0}, nullptr);
  });
  int value = 0;
  EXPECT_OK(cuMemcpyDtoHAsync_v2(&value, data, sizeof value, nullptr));
  EXPECT_EQ(value, 5);
}

}  // namespace
}  // namespace ptxemu::driver
