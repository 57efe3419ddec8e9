// Memory, pools and events that two processes share.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

// What both processes see.
struct Board {
  SharedName memory, event;
  int file;
  // The other's own:
  Address opened, gate;
  Handle handle;
};

// It is forked before CUDA is started, and runs the functions that it is sent.
class OtherProcess : public testing::Environment {
 public:
  using Task = void (*)();

  static void start(Task task) { same(write(line, &task, sizeof task), sizeof task); }
  static void finish() {
    int failures = -1;
    same(read(line, &failures, sizeof failures), sizeof failures);
    same(failures, 0);
  }

  static inline Board& board = *static_cast<Board*>(
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));

 private:
  void SetUp() override {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    std::fflush(nullptr);
    const bool is_other = fork() == 0;
    line = ends[is_other];
    close(ends[!is_other]);
    if (!is_other) return;
    const testing::TestResult& result = testing::UnitTest::GetInstance()->ad_hoc_test_result();
    for (Task task = nullptr; read(line, &task, sizeof task) == sizeof task;) {
      const int before = result.total_part_count();
      task();
      const int failures = result.total_part_count() - before;
      same(write(line, &failures, sizeof failures), sizeof failures);
    }
    _exit(0);
  }

  void TearDown() override {
    close(line);
    wait(nullptr);
  }

  static inline int line = -1;
};

const auto* const other_process = testing::AddGlobalTestEnvironment(new OtherProcess);
Board& board = OtherProcess::board;

void elsewhere(OtherProcess::Task task) {
  OtherProcess::start(task);
  OtherProcess::finish();
}

struct Sharing : Calls {
  using Calls::said;

  void SetUp() override {
    Calls::SetUp();
    elsewhere([] {
      testing::internal::CaptureStderr();
      succeed("cudaDeviceReset");
    });
  }
  void TearDown() override {
    elsewhere([] { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); });
    Calls::TearDown();
  }

  static constexpr int counted = 50 * 8 * 256;
  static void count_up(Address at) {
    Handle count = kernel("count");
    for (int i = 0; i < 50; ++i) launch(count, 8, 256, nullptr, at);
    succeed("cudaDeviceSynchronize");
  }

  // In the other process, from the first one's file.
  static Handle import_file(const Name& name) {
    const int file =
        open(("/proc/" + std::to_string(getppid()) + "/fd/" + std::to_string(board.file)).c_str(), O_RDWR);
    Handle imported = first<Handle>(name, file, 1, 0);
    close(file);
    return imported;
  }

  static void share(Address memory) {
    succeed("cudaIpcGetMemHandle", &board.memory, memory);
    elsewhere([] { board.opened = first<Address>("cudaIpcOpenMemHandle", board.memory, 1); });
  }
};

TEST_F(Sharing, EachProcessSeesWhatTheOtherWritesAndKeepsToTheBounds) {
  const auto memory = first<Address>("cudaMalloc", 16);
  succeed("cudaMemcpy", memory, data, 8, within_device);
  succeed("cudaDeviceSynchronize");
  share(memory);
  elsewhere([] {
    same(first<Address>("cudaIpcOpenMemHandle", board.memory, 1), board.opened);
    launch(kernel("affine"), 1, 4, nullptr, board.opened, 10, 5);
    succeed("cudaIpcCloseMemHandle", board.opened);
    succeed("cudaDeviceSynchronize");
  });
  launch(affine, 1, 4, nullptr, memory, 1, 1);
  same(download(memory), {16, 26, 6, 6});
  elsewhere([] {
    same(download(board.opened), {16, 26, 6, 6});
    gives(invalid, "cudaFree", board.opened);
    holds(said(), "must be closed");
    launch(kernel("affine"), 1, 5, nullptr, board.opened, 1, 0);
    gives(700, "cudaDeviceSynchronize");
    holds(said(), "16 bytes");
  });
}

TEST_F(Sharing, ALargeMemsetOfZerosReachesTheOtherProcess) {
  constexpr int bytes = 33 << 20;
  const auto memory = first<Address>("cudaMalloc", bytes);
  succeed("cudaMemset", memory + bytes / 2, 1, 4);
  share(memory);
  succeed("cudaMemset", memory, 0, bytes);
  succeed("cudaDeviceSynchronize");
  elsewhere([] { same(download(board.opened + bytes / 2, 1), Ints{0}); });
}

TEST_F(Sharing, AtomicsAreAtomicAndAKernelCanWaitForTheOtherProcess) {
  const Address counter = upload({0, 0});
  share(counter);
  OtherProcess::start([] { count_up(board.opened); });
  count_up(counter);
  OtherProcess::finish();
  launch(kernel("pass"), 1, 1, nullptr, counter + 4);
  gives(600, "cudaStreamQuery", nullptr);
  OtherProcess::start([] { succeed("cuStreamWriteValue32_v2", nullptr, board.opened + 4, 1, 0); });
  same(download(counter, 2), {2 * counted, 2});
  OtherProcess::finish();
}

TEST_F(Sharing, AtomicsOnPhysicalMemoryAreAtomicToo) {
  static constexpr int size = 2 << 20;
  static constexpr auto count_in = [](Handle memory) {
    const AccessRule rule{device0, 3};
    const auto start = first<Address>("cuMemAddressReserve", size, 0, 0, 0);
    succeed("cuMemMap", start, size, 0, memory, 0);
    succeed("cuMemSetAccess", start, size, &rule, 1);
    count_up(start);
    return start;
  };
  const PoolProperties shareable{AllocationType::pinned, 1, device0};
  Handle memory = first<Handle>("cuMemCreate", size, &shareable, 0);
  board.file = first("cuMemExportToShareableHandle", memory, 1, 0);
  elsewhere([] { board.handle = import_file("cuMemImportFromShareableHandle"); });
  OtherProcess::start([] { count_in(board.handle); });
  const Address counter = count_in(memory);
  OtherProcess::finish();
  same(download(counter, 1), Ints{2 * counted});
  close(board.file);
}

TEST_F(Sharing, AnEventOrdersWorkInBothDirections) {
  Handle event = first<Handle>("cudaEventCreateWithFlags", 6), stream = new_stream();
  share(data);
  const Address gate = hold(stream);
  step(2, 0, stream);
  succeed("cudaEventRecord", event, stream);
  succeed("cudaIpcGetEventHandle", &board.event, event);
  elsewhere([] {
    board.handle = first<Handle>("cudaIpcOpenEventHandle", board.event);
    gives(600, "cudaEventQuery", board.handle);
    succeed("cudaStreamWaitEvent", nullptr, board.handle, 0);
    board.gate = hold(nullptr);
    launch(kernel("affine"), 1, 4, nullptr, board.opened, 1, 1);
    succeed("cudaEventRecord", board.handle, nullptr);
  });
  Handle later = new_stream();
  succeed("cudaStreamWaitEvent", later, event, 0);
  step(10, 0, later);
  open_gate(gate);
  gives(600, "cudaEventQuery", event);
  elsewhere([] { open_gate(board.gate); });
  succeed("cudaStreamSynchronize", later);
  same(download(data), {30, 50, 70, 90});
}

TEST_F(Sharing, AHandleThatIsStaleChangedOrOfAnotherKindOpensNothing) {
  Handle event = first<Handle>("cudaEventCreateWithFlags", 6), opened = nullptr;
  gives(invalid, "cudaIpcGetEventHandle", &board.event, new_event());
  gives(invalid, "cudaIpcGetMemHandle", &board.memory, data + 4);
  gives(invalid, "cudaIpcGetMemHandle", &board.memory, first<Address>("cudaMallocManaged", 4, 1));
  succeed("cudaIpcGetEventHandle", &board.event, event);
  succeed("cudaIpcGetMemHandle", &board.memory, data);
  gives(201, "cudaIpcOpenMemHandle", &opened, board.memory, 1);
  holds(said(), "its own handle");
  elsewhere([] {
    for (std::size_t byte = 0; byte < 48; ++byte) {
      SharedName changed = board.memory;
      changed.bytes[byte] ^= std::byte{0x40};
      gives(400, "cudaIpcOpenMemHandle", &board.opened, changed, 1);
    }
    gives(400, "cudaIpcOpenMemHandle", &board.opened, board.event, 1);
    gives(400, "cudaIpcOpenEventHandle", &board.handle, board.memory);
    succeed("cudaIpcCloseMemHandle", board.opened = first<Address>("cudaIpcOpenMemHandle", board.memory, 1));
    gives(invalid, "cudaIpcCloseMemHandle", board.opened);
  });
  succeed("cudaFree", data);
  succeed("cudaEventDestroy", event);
  first<SharedName>("cudaIpcGetMemHandle", upload({1}));  // It may get the same descriptor.
  elsewhere([] {
    gives(400, "cudaIpcOpenMemHandle", &board.opened, board.memory, 1);
    gives(400, "cudaIpcOpenEventHandle", &board.handle, board.event);
    holds(said(), "the handle names no memory");
  });
}

TEST_F(Sharing, APoolIsSharedAsAFileAndThenEachOfItsAllocations) {
  same(first("cudaDeviceGetAttribute", 119, 0), 1);
  const std::array<int, 22> properties{1, 1, 1, 0};
  Handle pool = first<Handle>("cudaMemPoolCreate", &properties),
         other = first<Handle>("cudaMemPoolCreate", &properties);
  const auto memory = first<Address>("cudaMallocFromPoolAsync", 16, pool, nullptr);
  succeed("cudaMemcpyAsync", memory, data, 16, within_device, nullptr);
  succeed("cudaMemPoolExportToShareableHandle", &board.file, pool, 1, 0);
  gives(invalid, "cuMemPoolExportToShareableHandle", &board.file, first<Handle>("cudaDeviceGetMemPool", 0), 1,
        0);
  succeed("cudaMemPoolExportPointer", &board.memory, memory);
  succeed("cudaMemPoolExportPointer", &board.event,
          first<Address>("cudaMallocFromPoolAsync", 16, other, nullptr));
  gives(invalid, "cudaMemPoolExportPointer", &board.event, first<Address>("cudaMallocAsync", 16, nullptr));
  succeed("cudaDeviceSynchronize");
  elsewhere([] {
    Handle imported = import_file("cudaMemPoolImportFromShareableHandle");
    gives(invalid, "cuMemPoolImportFromShareableHandle", &board.handle, 1, 1, 0);
    gives(invalid, "cudaMemPoolImportPointer", &board.opened, imported, &board.event);
    gives(invalid, "cudaMallocFromPoolAsync", &board.opened, 4, imported, nullptr);
    gives(invalid, "cudaDeviceSetMemPool", 0, imported);
    holds(said(), "imported pool");
    succeed("cudaMemPoolImportPointer", &board.opened, imported, &board.memory);
    launch(kernel("affine"), 1, 4, nullptr, board.opened, 3, 0);
    succeed("cudaFreeAsync", board.opened, nullptr);
    succeed("cudaDeviceSynchronize");
  });
  same(download(memory), {3, 6, 9, 12});
  close(board.file);
}

}  // namespace
}  // namespace ptxemu::driver
