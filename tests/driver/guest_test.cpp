// What the library leaves alone in somebody's process, and what it survives there: fork, exit and lack of
// memory.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <new>

#include "driver/in_context.hpp"

#if !PTXEMU_SANITIZED  // A sanitizer has an operator new of its own.
namespace {

// How many more times `new` succeeds on this thread; negative for no limit.
thread_local long allocations_left = -1;
// Likewise for pthread_create, on any thread.
std::atomic<long> threads_left = -1;

}  // namespace

extern "C" __attribute__((visibility("default"))) int pthread_create(pthread_t* thread,
                                                                     const pthread_attr_t* attributes,
                                                                     void* (*run)(void*),
                                                                     void* argument) noexcept {
  if (threads_left == 0) return EAGAIN;
  if (threads_left > 0) --threads_left;
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, __func__))(thread, attributes, run,
                                                                                 argument);
}

void* operator new(std::size_t bytes) {
  void* const block = allocations_left == 0 ? nullptr : std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  if (allocations_left > 0) --allocations_left;
  return block;
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept { std::free(block); }
#endif

namespace ptxemu::driver {
namespace {

// The first block stores 1/3. Each does some work, so that a long grid is worth several host threads, and
// traps unless its decimal constants were rounded to nearest.
const std::string third_ptx = as_ptx(R"(
.visible .entry third(.param .u64 out) {
  .reg .b32 %i;
  .reg .f32 %x;
  .reg .b64 %p;
  .reg .pred %more;
  mov.u32 %i, 0;
AGAIN:
  add.u32 %i, %i, 1;
  setp.lt.u32 %more, %i, 100;
  @%more bra AGAIN;
  setp.ne.f64 %more, 0.1, 0d3FB999999999999A;
  setp.ne.or.f64 %more, 1.0 / 10.0, 0d3FB999999999999A, %more;
  setp.ne.or.f32 %more, 0.1, 0f3DCCCCCD, %more;
  @%more trap;
  div.rn.f32 %x, 1.0, 3.0;
  ld.param.u64 %p, [out];
    mov.u32 %i, %ctaid.x;
  setp.eq.u32 %more, %i, 0;
  @%more st.global.f32 [%p], %x;
})");
constexpr std::uint32_t nearest_to_a_third = 0x3eaaaaab;

// All that a small program does, in a context of its own. Gives the first error, and `unknown` for a wrong
// result.
Status run_third(unsigned blocks = 1, std::size_t bytes = 4) {
  Context* context = nullptr;
  LoadedModule* module = nullptr;
  Function* function = nullptr;
  Address buffer{};
  void* argument = &buffer;
  std::uint32_t bits = 0;
  Status first = cuInit(0);
  if (first == ok) first = cuCtxCreate_v2(&context, 0, 0);
  if (first == ok) first = cuModuleLoadData(&module, third_ptx.c_str());
  if (first == ok) first = cuModuleGetFunction(&function, module, "third");
  if (first == ok) first = cuMemAlloc_v2(&buffer, bytes);
  if (first == ok) first = cuLaunchKernel(function, blocks, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
  if (first == ok) first = cuMemcpyDtoHAsync_v2(&bits, buffer, sizeof bits, nullptr);
  if (first == ok) first = cuMemFree_v2(buffer);
  if (context && cuCtxDestroy_v2(context) != ok) return status::unknown;
  return first == ok && bits != nearest_to_a_third ? status::unknown : first;
}

// The child leaves by exit, and so runs the exit handlers of every library.
int in_forked_child(Status (*work)()) {
  const pid_t child = fork();
  if (child == 0) std::exit(static_cast<int>(work()));
  int ending = 0;
  waitpid(child, &ending, 0);
  return WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
}

void use_host_threads() {
  setenv("PTXEMU_THREADS", "4", 1);
  setenv("PTXEMU_CHECK", "none", 1);
  if (run_third(100'000) != ok) std::abort();
  if (std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) < 2) std::abort();
}

// Each statement runs in a new process, in which nothing has called CUDA.
class FreshProcess : public testing::Test {
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(FreshProcess, AChildThatIsForkedBeforeCuInitHasADriverOfItsOwn) {
  const auto program = [] {
    int version = 0;
    cuDriverGetVersion(&version);
    _exit(in_forked_child([] { return run_third(100'000); }) + static_cast<int>(run_third()));
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "");
}

TEST_F(FreshProcess, AChildThatIsForkedAmongHostThreadsIsRefusedAndCanExit) {
  const auto program = [] {
    use_host_threads();
    const int child = in_forked_child([] { return run_third(); });
    std::exit(run_third(100'000) == ok ? child : 0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(static_cast<int>(status::not_initialized)), "was forked");
}

TEST_F(FreshProcess, ExitHandlersAndStaticDestructorsCanLaunch) {
  struct LaunchesLast {
    ~LaunchesLast() { std::fprintf(stderr, "destructor %d\n", static_cast<int>(run_third(100'000))); }
  };
  const auto program = [] {
    static const LaunchesLast made_before_all_of_the_library;
    std::atexit([] { std::fprintf(stderr, "handler %d, ", static_cast<int>(run_third(100'000))); });
    use_host_threads();
    run_third(1, 2);  // With a finding, so that what explains one has been used too.
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "handler 0, destructor 0");
}

TEST_F(FreshProcess, SignalHandlersAndTheSignalMaskStayAsTheyWere) {
  const auto signal_state = [] {
    std::vector<std::pair<void (*)(int), bool>> all;
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      all.emplace_back(action.sa_handler, sigismember(&mask, number) == 1);
    }
    return all;
  };
  const auto program = [&] {
    const auto before = signal_state();
    use_host_threads();
    _exit(run_third(1, 2) == Status::illegal_address && signal_state() == before ? 0 : 1);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "out-of-bounds");
}

TEST_F(FreshProcess, TheFloatingPointModeNeitherReachesAKernelNorChanges) {
  const auto program = [] {
    std::fesetround(FE_DOWNWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    // With subnormal results flushed to zero.
#ifdef __aarch64__
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
    const auto mode = [] { return __builtin_aarch64_get_fpcr(); };
#else
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 1U << 15);
    const auto mode = [] { return __builtin_ia32_stmxcsr() & ~unsigned{FE_INEXACT}; };
#endif
    const unsigned before = mode();
    use_host_threads();
    _exit(run_third(1, 2) == Status::illegal_address && mode() == before && std::fegetround() == FE_DOWNWARD
              ? 0
              : 1);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "out-of-bounds");
}

#if !PTXEMU_SANITIZED
TEST_F(FreshProcess, ALaunchRunsOnTheThreadsThatTheHostAllows) {
  const auto program = [](long allowed) {
    setenv("PTXEMU_THREADS", "64", 1);
    setenv("PTXEMU_CHECK", "none", 1);
    threads_left = allowed;
    _exit(run_third(100'000) == ok && run_third(100'000) == ok ? 0 : 1);
  };
  for (const long allowed : {0, 1, 5}) EXPECT_EXIT(program(allowed), testing::ExitedWithCode(0), "^$");
}

TEST(OutOfMemory, IsAStatusWhereverItStrikes) {
  for (const auto& [bytes, outcome] : {std::pair(4, ok), std::pair(2, Status::illegal_address)}) {
    errors_of([&] {
      ASSERT_EQ(run_third(1, bytes), outcome);
      Status got = Status::out_of_memory;
      long allowed = 0;
      for (; got == Status::out_of_memory; ++allowed) {
        allocations_left = allowed;
        got = run_third(1, bytes);
        allocations_left = -1;
      }
      EXPECT_EQ(got, outcome) << "after " << allowed << " allocations";
      EXPECT_GT(allowed, 100);
    });
  }
}
#endif

}  // namespace
}  // namespace ptxemu::driver
