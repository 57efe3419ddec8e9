// opens_driver LIBRARY: opens the driver with dlopen, and goes on using it from an exit handler that is older
// than the driver, and so runs after the destructors of every library that came with it.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::string_view count_ptx = R"(.version 7.0 .target sm_75 .address_size 64
.entry count(.param .u64 total) {
  .reg .b32 %i;
  .reg .b64 %p;
  .reg .pred %more;
  mov.u32 %i, 0;
AGAIN:
  add.u32 %i, %i, 1;
  setp.lt.u32 %more, %i, 100;
  @%more bra AGAIN;
  ld.param.u64 %p, [total];
  red.global.add.u32 [%p], 1;
})";

void* driver = nullptr;
void* context = nullptr;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s failed\n", what);
  _exit(1);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  expect(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) == 0, name);
}

// The grid is long enough for several host threads.
void link_and_count() {
  constexpr unsigned blocks = 100'000;
  constexpr int ptx_input = 1;
  void *link = nullptr, *image = nullptr, *module = nullptr, *function = nullptr;
  std::uint64_t total = 0;
  void* argument = &total;
  unsigned counted = 0;
  call("cuLinkCreate_v2", 0, nullptr, nullptr, &link);
  call("cuLinkAddData_v2", link, ptx_input, count_ptx.data(), count_ptx.size(), nullptr, 0, nullptr, nullptr);
  call("cuLinkComplete", link, &image, nullptr);
  call("cuModuleLoadData", &module, image);
  call("cuModuleGetFunction", &function, module, "count");
  call("cuMemAlloc_v2", &total, sizeof counted);
  call("cuMemsetD32_v2", total, 0, std::size_t{1});
  call("cuLaunchKernel", function, blocks, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
  call("cuMemcpyDtoH_v2", &counted, total, sizeof counted);
  expect(counted == blocks, "counting");
}

// In the context of main, and then in a new one.
void at_exit() {
  link_and_count();
  call("cuCtxDestroy_v2", context);
  call("cuCtxCreate_v2", &context, 0, 0);
  link_and_count();
  call("cuCtxDestroy_v2", context);
}

}  // namespace

int main(int, char** words) {
  std::atexit(at_exit);
  driver = dlopen(words[1], RTLD_NOW);
  expect(driver != nullptr, "dlopen");
  call("cuInit", 0);
  call("cuCtxCreate_v2", &context, 0, 0);
  link_and_count();
}
