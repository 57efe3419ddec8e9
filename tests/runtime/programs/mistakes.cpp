// mistakes_program STEP...: takes each step, ignores every status, and ends with 0.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "driver/abi/api.hpp"

namespace {

using namespace ptxemu;
using namespace ptxemu::driver;

constexpr const char* kernels = R"(.version 8.0 .target sm_90 .address_size 64
.global .u32 table[2];
.entry idle() { ret; }
.entry stop() { trap; }
.entry racy() { .shared .u32 cell; .reg .b32 %r; mov.u32 %r, %tid.x; st.shared.u32 [cell], %r; }
.entry mark(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p], 1; }
.entry endless(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; AGAIN: red.add.u32 [%p], 1; bra AGAIN; })";

template <class Result = Status, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// With one entry, of PTX.
const void* fat_binary(std::uint32_t sm, std::string text) {
  struct {
    std::uint32_t magic = 0xba55ed50;
    std::uint16_t version = 1, header_bytes = 16;
    std::uint64_t bytes;
    std::uint16_t kind = 1, entry_version = 0x101;
    std::uint32_t entry_header_bytes = 64;
    std::uint64_t payload_bytes;
    std::uint32_t unused[3]{}, sm, more_unused[8]{};
  } head{.bytes = 64 + 1024, .payload_bytes = 1024, .sm = sm};
  static std::map<std::uint32_t, std::string> kept;
  text.resize(head.payload_bytes);
  return (kept[sm] = std::string(reinterpret_cast<const char*>(&head), sizeof head) + text).data();
}

std::string idle_for(int sm) {
  return ".version 8.8 .target sm_" + std::to_string(sm) + " .address_size 64 .entry idle() { ret; }";
}

// Gives what stands for the kernel on the host.
const void* register_kernel(const void* image, const char* name) {
  static std::map<std::pair<const void*, std::string>, char> stubs;
  const void* stub = &stubs[{image, name}];
  call<void>("__cudaRegisterFunction", call<void*>("__cudaRegisterFatBinary", image), stub, name, name);
  return stub;
}

void launch(const void* stub, unsigned threads = 1, Stream* stream = nullptr) {
  const Status status =
      call("cudaLaunchKernel", stub, Dim3{1}, Dim3{threads}, nullptr, std::size_t{0}, stream);
  if (status != Status::success) std::printf("launch %d\n", static_cast<int>(status));
}

const void* kernel(const char* name) { return register_kernel(kernels, name); }

int* allocate() {
  int* numbers = nullptr;
  call("cudaMalloc", &numbers, std::size_t{64});
  return numbers;
}

Stream* destroyed_stream() {
  Stream* stream = nullptr;
  call("cudaStreamCreate", &stream);
  call("cudaStreamDestroy", stream);
  return stream;
}

void load(const std::string& text) {
  Context* context = nullptr;
  LoadedModule* module = nullptr;
  cuInit(0);
  cuCtxCreate_v2(&context, 0, 0);
  std::printf("load %d\n", static_cast<int>(cuModuleLoadData(&module, text.c_str())));
}

void ask_in_vain() {
  void* pointer = nullptr;
  std::array<char, 1024> answer{};
  call("cudaMalloc", &pointer, std::size_t{1} << 50);
  call("cudaSetDevice", 7);
  call("cudaDeviceGetAttribute", answer.data(), 9999, 0);
  call("cudaGetSymbolAddress", &pointer, answer.data());
  call("cudaStreamQuery", destroyed_stream());
  call("cudaFuncGetAttributes", answer.data(), register_kernel(".version 7.0 frob", "never_launched"));
  for (const char* name :
       {"cudaFree", "cudaFreeHost", "cudaStreamDestroy", "cudaEventDestroy", "cudaGraphDestroy"})
    call(name, nullptr);
}

__attribute__((no_sanitize("address", "thread", "undefined"))) void store(int* place) {
#line 1000
  *static_cast<volatile int*>(place) = 1;
}

void store_and_recover() {
  static sigjmp_buf before;
  allocate();
  std::signal(SIGSEGV, [](int) { siglongjmp(before, 1); });
  int* const numbers = allocate();
  if (sigsetjmp(before, 1) == 0) store(numbers);
  std::puts("recovered");
}

// The first half of it is being copied to.
int* busy_buffer() {
  int* pinned = nullptr;
  int* const numbers = allocate();
  call("cudaMemset", numbers, 0, std::size_t{64});
  call("cudaMallocHost", &pinned, std::size_t{128});
  call("cudaMemcpyAsync", pinned, numbers, std::size_t{64}, 2, nullptr);
  return pinned;
}

void use_other_device() {
  call("cudaSetDevice", 1);
  int* numbers = allocate();
  void* argument = static_cast<void*>(&numbers);
  call("cudaSetDevice", 0);
  call("cudaLaunchKernel", kernel("mark"), Dim3{1}, Dim3{1}, &argument, std::size_t{0}, nullptr);
}

char table_stand_in;
std::array<char, 1024> on_host;

const std::map<std::string, void (*)()> steps{
    {"clean", [] { launch(kernel("idle")); }},
    {"trap", [] { launch(kernel("stop")), launch(kernel("idle")), call("cudaFree", nullptr); }},
    {"race", [] { launch(kernel("racy"), 64); }},
    {"killed",
     [] {
       int* flag = nullptr;
       call("cudaMallocHost", &flag, sizeof *flag);
       *flag = 0;
       std::thread([flag] {
         while (std::atomic_ref(*flag) == 0) std::this_thread::yield();
         std::raise(SIGKILL);
       }).detach();
       void* argument = static_cast<void*>(&flag);
       call("cudaLaunchKernel", kernel("endless"), Dim3{1}, Dim3{1}, &argument, std::size_t{0}, nullptr);
     }},
    {"read-early",
     [] {
       int* const pinned = busy_buffer();
       store(pinned + 16);
       std::printf("%d\n", pinned[15]);
     }},
    {"save-early", [] { std::fwrite(busy_buffer(), 1, 128, std::tmpfile()); }},
    {"read-beside",
     [] {
       int* const pinned = busy_buffer();
       store(pinned + 16);
       call("cudaDeviceSynchronize");
       std::printf("%d\n", pinned[15]);
     }},
    {"peers", [] { call("cudaDeviceEnablePeerAccess", 1, 0); }},
    {"use-other", use_other_device},
    {"count",
     [] {
       int count = 0;
       call("cudaGetDeviceCount", &count);
       std::printf("%d devices\n", count);
     }},
    {"leak", [] { allocate(); }},
    {"block", [] { launch(kernel("idle"), 2048); }},
    {"stream", [] { launch(kernel("idle"), 1, destroyed_stream()); }},
    {"no-kernel", [] { launch(&on_host); }},
    {"bad-kernel", [] { launch(register_kernel(".version 7.0 frob", "broken")); }},
    {"forked",
     [] {
       int* const numbers = allocate();
       if (fork() == 0) call("cudaFree", numbers), launch(kernel("idle")), _exit(0);
       wait(nullptr);
     }},
    {"module", [] { load(".version 7.0 frob"); }},
    {"copy", [] { call("cudaMemcpy", allocate(), on_host.data(), on_host.size(), 1); }},
    {"direction", [] { call("cudaMemcpy", allocate(), on_host.data(), std::size_t{4}, 77); }},
    {"memset", [] { call("cudaMemset", allocate(), 0, std::size_t{65}); }},
    {"symbol",
     [] {
       call<void>("__cudaRegisterVar", call<void*>("__cudaRegisterFatBinary", kernels), &table_stand_in, "",
                  "table");
       call("cudaMemcpyToSymbol", &table_stand_in, on_host.data(), std::size_t{9}, std::size_t{0}, 1);
     }},
    {"free", [] { call("cudaFree", allocate() + 1); }},
    {"free-host", [] { call("cudaFreeHost", on_host.data()); }},
    {"destroy", [] { call("cudaStreamDestroy", destroyed_stream()); }},
    {"wait", [] { call("cudaStreamSynchronize", destroyed_stream()); }},
    {"unwritten", [] { call("cudaGLGetDevices"); }},
    {"private", [] { call("cuGetExportTable", nullptr, nullptr); }},
    {"queries", ask_in_vain},
    {"store", [] { store(allocate() + 3); }},
    {"memcpy", [] { call<void*>("memcpy", on_host.data(), allocate(), std::size_t{64}); }},
    {"wild", [] { allocate(), store(reinterpret_cast<int*>(0x7777'7777'7777'7770)); }},
    {"recover", store_and_recover},
    {"for-120", [] { launch(register_kernel(fat_binary(120, idle_for(120)), "idle")); }},
    {"holds-120", [] { register_kernel(fat_binary(120, idle_for(120)), "idle"); }},
    {"load-100", [] { load(idle_for(100)); }},
    {"gpu", [] { cuInit(0), cuDeviceGetName(on_host.data(), 100, 0), std::puts(on_host.data()); }},
};

}  // namespace

int main(int count, char** words) {
  for (int i = 1; i < count; ++i) steps.at(words[i])();
}
