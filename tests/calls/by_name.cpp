#include "calls/by_name.hpp"

#include <mutex>

namespace ptxemu::driver {
namespace {

const int has_two_devices = setenv("PTXEMU_DEVICES", "2", 1);

void register_code() {
  using Register = void (*)(void*, const void*, const char*, const char*);
  void* binary =
      reinterpret_cast<void* (*)(const void*)>(function_named("__cudaRegisterFatBinary"))(Calls::ptx);
  reinterpret_cast<Register>(function_named("__cudaRegisterFunction"))(binary, &Calls::stub, "affine",
                                                                       "affine");
  reinterpret_cast<Register>(function_named("__cudaRegisterVar"))(binary, &Calls::table, "table", "table");
}

}  // namespace

const char* const Calls::ptx = R"(.version 8.1
.target sm_90
.address_size 64
.global .u32 table[2] = {7, 8};
.global .attribute(.managed) .u32 common = 9;
.visible .entry affine(.param .u64 data, .param .u32 a, .param .u32 b) {
  .reg .b32 %r<4>; .reg .b64 %p;
  ld.param.u64 %p, [data]; ld.param.u32 %r0, [a]; ld.param.u32 %r1, [b];
  mov.u32 %r2, %tid.x;
  mad.wide.u32 %p, %r2, 4, %p;
  ld.global.u32 %r3, [%p];
  mad.lo.u32 %r3, %r3, %r0, %r1;
  st.global.u32 [%p], %r3;
}
.visible .entry meet(.param .u64 counter) .maxnreg 16 {
  .reg .b32 %r<2>; .reg .b64 %p; .reg .pred %q;
  ld.param.u64 %p, [counter];
  mov.u32 %r0, %nctaid.x;
  red.global.add.u32 [%p], 1;
again:
  ld.relaxed.gpu.global.u32 %r1, [%p];
  setp.lt.u32 %q, %r1, %r0;
  @%q bra again;
}
.visible .entry count(.param .u64 counter) {
  .reg .b64 %p;
  ld.param.u64 %p, [counter];
  red.relaxed.sys.global.add.u32 [%p], 1;
}
.visible .entry pass(.param .u64 flag) {
  .reg .b32 %r; .reg .b64 %p; .reg .pred %q;
  ld.param.u64 %p, [flag];
again:
  ld.acquire.sys.global.u32 %r, [%p];
  setp.ne.u32 %q, %r, 1;
  @%q bra again;
  st.release.sys.global.u32 [%p], 2;
})";

void* function_named(const char* name) {
  void* const found = std::string_view(name).starts_with("12:")
                          ? dlvsym(dlopen(PTXEMU_BINARY_DIR "/lib/ptxemu/libcudart.so.12", RTLD_NOW),
                                   name + 3, "libcudart.so.12")
                          : dlsym(RTLD_DEFAULT, name);
  if (!found) throw std::invalid_argument(name);
  return found;
}

void expect_status(const Name& name, Status got, int wanted) {
  if (static_cast<int>(got) == wanted) return;
  ADD_FAILURE_AT(name.where.file_name(), static_cast<int>(name.where.line()))
      << name.text << " gives " << static_cast<int>(got) << ", and not " << wanted;
}

void expect_numbers(std::uint64_t got, std::uint64_t wanted, Where where) {
  if (got != wanted)
    ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << got << " is not " << wanted;
}

void same(const Ints& got, const Ints& wanted, Where where) {
  if (got == wanted) return;
  ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()))
      << testing::PrintToString(got) << " is not " << testing::PrintToString(wanted);
}

void holds(const std::string& text, const char* part, Where where) {
  if (text.find(part) == std::string::npos)
    ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << part << " is not in: " << text;
}

Handle Calls::kernel(const char* name, const char* code) {
  return first<Handle>("cuModuleGetFunction", first<Handle>("cuModuleLoadData", code), name);
}

Address Calls::upload(const Ints& values) {
  const auto buffer = first<Address>("cudaMalloc", 4 * values.size());
  succeed("cudaMemcpy", buffer, values.data(), 4 * values.size(), to_device);
  succeed("cudaStreamSynchronize", nullptr);
  return buffer;
}

Ints Calls::download(Address from, std::size_t count) {
  Ints values(count);
  succeed("cudaMemcpy", values.data(), from, 4 * count, to_host);
  return values;
}

void Calls::launch(Handle function, Dim3 grid, Dim3 block, Handle stream, Address address, int a, int b) {
  std::array<void*, 3> arguments{&address, &a, &b};
  succeed("cuLaunchKernel", function, grid.x, 1, 1, block.x, 1, 1, 0, stream, arguments.data(), nullptr);
}

Address Calls::hold(Handle stream) {
  int* const gate = first<int*>("cudaMallocHost", 4);
  *gate = 0;
  succeed("cuStreamWaitValue32_v2", stream, gate, 1, 1);
  return address_of(gate);
}

void Calls::open_gate(Address gate) { succeed("cuStreamWriteValue32_v2", new_stream(), gate, 1, 0); }

void Calls::SetUp() {
  static std::once_flag registered;
  std::call_once(registered, register_code);
  testing::internal::CaptureStderr();
  for (const int ordinal : {1, 0}) {
    succeed("cudaSetDevice", ordinal);
    succeed("cudaDeviceReset");
  }
  reinterpret_cast<Status (*)()>(function_named("cudaGetLastError"))();
  context = first<Handle>("cuCtxGetCurrent");
  affine = kernel("affine");
  data = upload({1, 2, 3, 4});
}

void Calls::TearDown() { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }

std::string Calls::said() {
  std::string text = testing::internal::GetCapturedStderr();
  testing::internal::CaptureStderr();
  return text;
}

}  // namespace ptxemu::driver
