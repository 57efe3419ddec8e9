// Whatever call is given nothing but zeros, it ends with a status.
#include <utility>

#include "driver/abi/error_names.hpp"
#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

const std::vector<std::string> every_call{
#define X(name, ...) #name,
#define Z(name, ...) #name, (#name "_ptsz"),
#define D(name, ...) #name, (#name "_ptds"),
#include "driver/abi/symbols.def"
#include "runtime/symbols.def"
#undef X
#undef Z
#undef D
};

// It calls each through a pointer of the wrong type.
template <std::size_t... index>
__attribute__((no_sanitize("undefined"))) Status call_with_zeros(void* function,
                                                                 std::index_sequence<index...>) {
  return reinterpret_cast<Status (*)(decltype(index)...)>(function)((index * 0)...);
}

void call_all() {
  Context* context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  for (const std::string& name : every_call) {
    const bool gives_status =
        name.starts_with("cu") && !name.starts_with("cudaGetError") && name != "cudaCreateChannelDesc";
    void* const function = dlsym(RTLD_DEFAULT, name.c_str());
    if (!gives_status || !function) continue;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    std::fprintf(stderr, "%s\n", name.c_str());
    const Status result = call_with_zeros(function, std::make_index_sequence<24>());
    if (result == status::unknown || (!error_name(result).in_driver && !error_name(result).in_runtime))
      _exit(1);
  }
  _exit(0);
}

TEST(EveryCall, SurvivesArgumentsThatAreAllZero) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(call_all(), testing::ExitedWithCode(0), "cudaWaitExternalSemaphoresAsync");
}

}  // namespace
}  // namespace ptxemu::driver
