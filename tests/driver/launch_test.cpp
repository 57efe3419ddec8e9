// Modules, libraries, launches and their faults.

#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

using Launches = InContext;

TEST_F(Launches, AFaultIsReportedByTheNextCallAndSticks) {
  const std::string text = errors_of([&] { EXPECT_OK(launch(affine, 5, nullptr, data, 1, 1)); });
  EXPECT_HOLDS(text, "out-of-bounds read of 4 bytes");
  EXPECT_HOLDS(text, "launched from ");
  EXPECT_HOLDS(text, "InContext::upload");
  Address another{};
  EXPECT_EQ(cuCtxSynchronize(), Status::illegal_address);
  EXPECT_EQ(cuMemAlloc_v2(&another, 4), Status::illegal_address);
  EXPECT_EQ(launch(affine, 1, nullptr, data, 1, 1), Status::illegal_address);
}

TEST_F(Launches, ARefusedLaunchIsReportedAtOnceAndDoesNotStick) {
  EXPECT_HOLDS(
      errors_of([&] { EXPECT_EQ(launch(affine, 1025, nullptr, data, 1, 1), Status::invalid_value); }), "024");
  EXPECT_OK(cuCtxSynchronize());
}

TEST_F(Launches, MuchSharedMemoryMustBeOptedInTo) {
  int a = 1;
  std::array<void*, 3> arguments{&data, &a, &a};
  const auto with_64k = [&] {
    return cuLaunchKernel(affine, 1, 1, 1, 1, 1, 1, 65536, nullptr, arguments.data(), nullptr);
  };
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(with_64k(), Status::invalid_value); }),
               "MAX_DYNAMIC_SHARED_SIZE_BYTES");
  EXPECT_OK(cuFuncSetAttribute(affine, FunctionAttribute::max_dynamic_shared, 65536));
  EXPECT_OK(with_64k());
}

TEST_F(Launches, ArgumentsMayBeSetOneByOneAsInCuda3) {
  EXPECT_OK(cuFuncSetBlockShape(affine, 2, 1, 1));
  EXPECT_OK(cuParamSetv(affine, 0, &data, 8));
  EXPECT_OK(cuParamSeti(affine, 8, 10));
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(cuLaunch(affine), Status::invalid_value); }), "takes 16 bytes");
  EXPECT_OK(cuParamSeti(affine, 12, 7));
  EXPECT_OK(cuLaunch(affine));
  EXPECT_EQ(download(data), (Ints{17, 27, 3, 4}));
}

TEST_F(Launches, OccupancyFollowsTheLimitsOfAnH100) {
  for (const auto& [threads, shared, expected] :
       {std::array{32, 0, 32}, {225, 0, 8}, {32, 31 * 1024, 7}, {1025, 0, 0}}) {
    int blocks = -1;
    EXPECT_OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, threads, shared));
    EXPECT_EQ(blocks, expected) << threads << " threads";
  }
  int grid = 0;
  int block = 0;
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, affine, nullptr, 0, 0));
  EXPECT_EQ((Ints{grid, block}), (Ints{2 * 132, 1024}));
}

TEST_F(Launches, TheLogOfARefusedModuleIsCutToItsBuffer) {
  std::string log(12, '#');
  const std::array keys{5, 6};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(6)};
  LoadedModule* module = nullptr;
  const std::string text = errors_of([&] {
    EXPECT_EQ(
        cuModuleLoadDataEx(&module, as_ptx(".entry k() { frob; }").c_str(), 2, keys.data(), values.data()),
        Status::invalid_ptx);
  });
  EXPECT_HOLDS(text, "frob");
  EXPECT_EQ(log, std::string("ptxas\0######", 12));
  EXPECT_EQ(values[1], reinterpret_cast<void*>(5));
}

TEST_F(Launches, EachContextHasItsOwnCopyOfALibrarysVariables) {
  const std::string ptx = as_ptx(".global .u32 total = 5;\n.entry bump() { red.global.add.u32 [total], 1; }");
  Library* library = nullptr;
  Function* bump = nullptr;
  EXPECT_OK(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_OK(cuLibraryGetKernel(&bump, library, "bump"));
  const auto total_after = [&](unsigned threads) {
    Address total{};
    EXPECT_OK(launch(bump, threads, nullptr));
    EXPECT_OK(cuLibraryGetGlobal(&total, nullptr, library, "total"));
    return download(total, 1)[0];
  };
  Context* other = nullptr;
  EXPECT_EQ(total_after(10), 15);
  EXPECT_OK(cuCtxCreate_v2(&other, 0, 0));
  EXPECT_EQ(total_after(1), 6);
  EXPECT_OK(cuCtxDestroy_v2(other));
  EXPECT_EQ(total_after(1), 16);
  EXPECT_OK(cuLibraryUnload(library));
}

TEST_F(Launches, ALinkedImageOutlivesItsLinker) {
  Link* link = nullptr;
  EXPECT_OK(cuLinkCreate_v2(0, nullptr, nullptr, &link));
  for (const char* body :
       {".visible .global .u32 value = 42;",
        ".extern .global .u32 value;\n.visible .entry get(.param .u64 p) { .reg .b64 %p; .reg .b32 %r;"
        "ld.param.u64 %p, [p]; ld.global.u32 %r, [value]; st.global.u32 [%p], %r; }"}) {
    const std::string ptx = as_ptx(body);
    EXPECT_OK(cuLinkAddData_v2(link, 1, ptx.c_str(), ptx.size() + 1, nullptr, 0, nullptr, nullptr));
  }
  void* image = nullptr;
  std::size_t bytes = 0;
  ASSERT_EQ(cuLinkComplete(link, &image, &bytes), ok);
  const std::string copy(static_cast<char*>(image), bytes);
  EXPECT_OK(cuLinkDestroy(link));
  EXPECT_OK(launch(load(copy.data(), "get"), 1, nullptr, data));
  EXPECT_EQ(download(data), (Ints{42, 2, 3, 4}));
}

TEST_F(Launches, AnImageThatRelease01LinkedStillLoadsFromAProgramsCache) {
  using namespace std::string_literals;
  const std::string image = "\x7fptxemu link\x43\0\0\0\0\0\0\0"s +
                            ".version 7.0 .target sm_75 .address_size 64 .entry stop() { trap; }" +
                            "\0\0\0\0\0\0\0\0"s;
  EXPECT_HOLDS(errors_of([&] { EXPECT_OK(launch(load(image.data(), "stop"), 1, nullptr)); }), "trap");
}

TEST_F(Launches, TheTextOfAnAssertionCannotCommandTheTerminal) {
  const std::string ptx = as_ptx(R"(
.global .b8 clear[5] = {27, 91, 50, 74, 0};
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.entry k() {
  .reg .b64 %text;
  cvta.global.u64 %text, clear;
  call __assertfail, (%text, %text, 7, %text, 1);
})");
  const std::string text = errors_of([&] { EXPECT_OK(launch(load(ptx.c_str(), "k"), 1, nullptr)); });
  EXPECT_HOLDS(text, R"(Assertion `\x1b[2J` failed)");
  EXPECT_EQ(text.find('\033'), std::string::npos);
}

}  // namespace
}  // namespace ptxemu::driver
