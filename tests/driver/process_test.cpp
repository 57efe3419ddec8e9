// The library's names and handles, and calls from several threads and processes.

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

using Process = InContext;

TEST_F(Process, ACallThatIsNotWrittenNamesItselfOnce) {
  const auto twice = [] {
    for (int i = 0; i < 2; ++i) EXPECT_EQ(call("cuGLInit"), Status::not_supported);
  };
  const std::string text = errors_of(twice), words = "cuGLInit is not implemented";
  EXPECT_HOLDS(text, words);
  EXPECT_EQ(text.find(words), text.rfind(words));
}

TEST_F(Process, EveryListedNameIsExported) {
  const std::vector<const char*> names{
#define X(name, since) #name,
#define Z(name, since) #name, (#name "_ptsz"),
#define D(name, since) #name, (#name "_ptds"),
#include "driver/abi/symbols.def"
#undef X
#undef Z
#undef D
  };
  for (const char* name : names) EXPECT_NE(dlsym(RTLD_DEFAULT, name), nullptr) << name;
}

TEST_F(Process, ANameAndAReleaseChooseAVersionedSymbol) {
  struct Row {
    const char* name;
    int version;
    unsigned flags;
    const char* symbol;
    Lookup lookup;
  };
  for (const Row& row : {Row{"cuCtxCreate", 11040, 0, "cuCtxCreate_v3", Lookup::found},
                         Row{"cuCtxCreate", 11030, 0, "cuCtxCreate_v2", Lookup::found},
                         Row{"cuMemcpyHtoD", 12000, 2, "cuMemcpyHtoD_v2_ptds", Lookup::found},
                         Row{"cuLibraryUnload", 11080, 0, nullptr, Lookup::version_too_low},
                         Row{"", 13000, 0, nullptr, Lookup::no_such_symbol}}) {
    void* found = &found;
    Lookup lookup{};
    EXPECT_OK(cuGetProcAddress_v2(row.name, &found, row.version, row.flags, &lookup));
    EXPECT_EQ(found, row.symbol ? dlsym(RTLD_DEFAULT, row.symbol) : nullptr) << row.name;
    EXPECT_EQ(lookup, row.lookup) << row.name;
  }
}

TEST_F(Process, AWildOrStaleHandleIsRefused) {
  Stream* stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, 0));
  EXPECT_EQ(launch(reinterpret_cast<Function*>(stream), 1, nullptr), status::invalid_handle);
  EXPECT_OK(cuStreamDestroy_v2(stream));
  EXPECT_EQ(cuStreamSynchronize(stream), status::invalid_handle);
  EXPECT_EQ(cuEventSynchronize(reinterpret_cast<Event*>(0x1234)), status::invalid_handle);
}

TEST_F(Process, ManyThreadsLaunchAtOnce) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      EXPECT_EQ(cuCtxSynchronize(), status::invalid_context);
      EXPECT_OK(cuCtxSetCurrent(context));
      for (int i = 0; i < 50; ++i) EXPECT_OK(launch(affine, 4, nullptr, data, 1, 1));
    });
  }
  threads.clear();
  EXPECT_EQ(download(data), (Ints{401, 402, 403, 404}));
}

TEST_F(Process, AForkedChildIsRefusedAndItsParentGoesOn) {
  const pid_t child = fork();
  if (child == 0) _exit(static_cast<int>(launch(affine, 4, nullptr, data, 0, 0)));
  int ending = 0;
  waitpid(child, &ending, 0);
  EXPECT_EQ(WEXITSTATUS(ending), static_cast<int>(status::not_initialized));
  EXPECT_OK(launch(affine, 4, nullptr, data, 2, 0));
  EXPECT_EQ(download(data), (Ints{2, 4, 6, 8}));
}

TEST_F(Process, PtxRunWorksOnPlainHostMemory) {
  Ints values{1, 2, 3, 4};
  const std::array<void*, 3> arguments{values.data(), reinterpret_cast<void*>(10),
                                       reinterpret_cast<void*>(5)};
  using PtxRun = void (*)(const char*, int, void* const*, int, int, int, int, int, int, int);
  reinterpret_cast<PtxRun>(dlsym(RTLD_DEFAULT, "ptx_run"))(affine_ptx.c_str(), 3, arguments.data(), 3, 1, 1,
                                                           1, 1, 1, 0);
  EXPECT_EQ(values, (Ints{15, 25, 35, 4}));
}

}  // namespace
}  // namespace ptxemu::driver
