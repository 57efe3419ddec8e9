// The runtime API, called by name as a program that nvcc has built calls it.

#include <thread>

#include "driver/in_context.hpp"

extern "C" int ptxemu_runtime_release();

namespace ptxemu::driver {
namespace {

constexpr int to_device = 1;
constexpr int to_host = 2;

class Runtime : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    static const std::string ptx = affine_ptx + "\n.global .u32 table[2] = {7, 8};";
    void* binary =
        reinterpret_cast<void* (*)(const void*)>(dlsym(RTLD_DEFAULT, "__cudaRegisterFatBinary"))(ptx.c_str());
    using Register = void (*)(void*, const void*, const char*, const char*);
    reinterpret_cast<Register>(dlsym(RTLD_DEFAULT, "__cudaRegisterFunction"))(binary, &stub, "affine",
                                                                              "affine");
    reinterpret_cast<Register>(dlsym(RTLD_DEFAULT, "__cudaRegisterVar"))(binary, &table, "table", "table");
  }

  void SetUp() override {
    EXPECT_OK(call("cudaDeviceReset"));
    call("cudaGetLastError");
    EXPECT_OK(call("cudaMalloc", &data, sizeof values));
    EXPECT_OK(call("cudaMemcpy", data, &values, sizeof values, to_device));
  }

  Status launch(Dim3 block, int a) {
    std::array<void*, 3> arguments{&data, &a, &a};
    return call("cudaLaunchKernel", &stub, Dim3{1}, block, arguments.data(), std::size_t{0}, nullptr);
  }

  static inline char stub, table;
  std::array<int, 4> values{1, 2, 3, 4};
  Address data{};
};

TEST_F(Runtime, AKernelIsLaunchedByTheAddressOfItsStub) {
  EXPECT_OK(launch(3, 10));
  EXPECT_OK(call("cudaMemcpy", &values, data, sizeof values, to_host));
  EXPECT_EQ(values, (std::array{20, 30, 40, 4}));
}

TEST_F(Runtime, TheLastErrorIsEachThreadsOwnAndIsClearedByReading) {
  const Status invalid_configuration{9};
  errors_of([&] { EXPECT_EQ(launch(2000, 1), invalid_configuration); });
  EXPECT_OK(call("cudaDeviceSynchronize"));
  std::jthread([] { EXPECT_OK(call("cudaGetLastError")); }).join();
  EXPECT_EQ(call("cudaGetLastError"), invalid_configuration);
  EXPECT_OK(call("cudaGetLastError"));
}

TEST_F(Runtime, AFaultStaysUntilTheDeviceIsReset) {
  errors_of([&] { EXPECT_OK(launch(5, 1)); });
  for (const char* name : {"cudaDeviceSynchronize", "cudaGetLastError", "cudaGetLastError"}) {
    EXPECT_EQ(call(name), Status::illegal_address) << name;
  }
  EXPECT_OK(call("cudaDeviceReset"));
  EXPECT_OK(call("cudaDeviceSynchronize"));
}

TEST_F(Runtime, ASymbolIsBoundedAndAResetRestoresIt) {
  const auto read = [&] {
    EXPECT_OK(call("cudaMemcpyFromSymbol", &values, &table, std::size_t{8}, std::size_t{0}, to_host));
    return Ints{values[0], values[1]};
  };
  EXPECT_OK(call("cudaMemcpyToSymbol", &table, &values, std::size_t{4}, std::size_t{4}, to_device));
  EXPECT_EQ(call("cudaMemcpyToSymbol", &table, &values, std::size_t{8}, std::size_t{4}, to_device),
            Status::invalid_value);
  EXPECT_EQ(read(), (Ints{7, 1}));
  EXPECT_OK(call("cudaDeviceReset"));
  EXPECT_EQ(read(), (Ints{7, 8}));
}

TEST_F(Runtime, ACallThatIsNotWrittenBecomesTheLastError) {
  EXPECT_HOLDS(errors_of([] { call("cudaGLGetDevices"); }), "cudaGLGetDevices is not implemented");
  EXPECT_EQ(call("cudaGetLastError"), Status::not_supported);
}

// The sizes and offsets are those that the headers of CUDA 12.9 and 13.0 give.
TEST_F(Runtime, EachReleaseHasItsOwnLayoutOfProperties) {
  struct Layout {
    const char* library;
    const char* version;
    std::size_t size, sm_count, shared_opt_in, cluster_launch;
  };
  EXPECT_EQ(ptxemu_runtime_release(), 13000);
  for (const Layout& layout :
       {Layout{PTXEMU_BINARY_DIR "/lib/ptxemu/libcudart.so.12", "libcudart.so.12", 1032, 388, 696, 772},
        Layout{PTXEMU_BINARY_DIR "/lib/ptxemu/libcudart.so.13", "libcudart.so.13", 1008, 384, 672, 748}}) {
    void* function = dlvsym(dlopen(layout.library, RTLD_NOW), "cudaGetDeviceProperties", layout.version);
    ASSERT_NE(function, nullptr) << layout.version;
    Ints words(300, -1);
    EXPECT_OK(reinterpret_cast<Status (*)(void*, int)>(function)(words.data(), 0));
    EXPECT_EQ((Ints{words[layout.sm_count / 4], words[layout.shared_opt_in / 4],
                    words[layout.cluster_launch / 4], words[layout.size / 4 - 1], words[layout.size / 4]}),
              (Ints{132, 232448, 1, 0, -1}));
  }
}

}  // namespace
}  // namespace ptxemu::driver
