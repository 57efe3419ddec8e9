// Devices, contexts, streams, events and logs. The GPU is an H100.
#include <fstream>
#include <thread>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

using Devices = Calls;
using Streams = Calls;
using Text = std::array<char, 1024>;

std::string text_of_file(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_F(Devices, EachSaysWhatItIs) {
  int minor = -1;
  same(first("cuDeviceComputeCapability", &minor, first("cuDeviceGet", 1)) * 10 + minor, 90);
  const auto old = first<std::array<int, 14>>("cuDeviceGetProperties", 0);
  same(Ints(old.begin(), old.begin() + 10),
       {1024, 1024, 1024, 64, INT32_MAX, 65535, 65535, 49152, 65536, 32});
  std::size_t total = 0;
  const auto available = first<std::size_t>("cudaMemGetInfo", &total);
  same(total, first<std::size_t>("cuDeviceTotalMem_v2", 0));
  first<Address>("cudaMalloc", 1 << 20);
  same(first<std::size_t>("cudaMemGetInfo", &total), available - (1 << 20));
  EXPECT_NE(first<Uuid>("cuDeviceGetUuid_v2", 0), first<Uuid>("cuDeviceGetUuid_v2", 1));
  same(first("cudaDeviceGetByPCIBusId", first<Text>("cudaDeviceGetPCIBusId", 13, 1).data()), 1);
  gives(101, "cudaDeviceGetByPCIBusId", &minor, "0000:7f:00.0");
  same(reinterpret_cast<Status (*)()>(function_named("cudaPeekAtLastError"))(), 101);
  gives(101, "cudaGetLastError");
  gives(101, "cuDeviceGetLuid", &total, &minor, 2);
  same(first("cuDeviceGetExecAffinitySupport", 0, 0), 0);
  same(first<std::array<int, 2>>("cuCtxGetExecAffinity", 0)[1], 132);
  same({first("cudaRuntimeGetVersion"), first("12:cudaRuntimeGetVersion") / 1000,
        first("cudaDriverGetVersion") / 1000},
       {13000, 12, 13});
  gives(801, "cudaDeviceFlushGPUDirectRDMAWrites", 0, 100);
  gives(invalid, "cudaDeviceFlushGPUDirectRDMAWrites", 0, 1);
  for (const char* name : {"cudaProfilerStart", "cudaProfilerStop", "cuProfilerStart", "cuProfilerStop",
                           "cudaCtxResetPersistingL2Cache"})
    succeed(name);
  gives(801, "cuProfilerInitialize", "settings", "output", 0);
  for (const char* name : {"12:cudaSetDoubleForDevice", "12:cudaSetDoubleForHost"}) {
    double tenth = 0.1;
    succeed(name, &tenth);
    same(tenth == 0.1, true);
  }
}

TEST_F(Devices, ErrorsAndEntryPointsAreFoundByName) {
  holds(last<const char*>("cuGetErrorName", 700), "CUDA_ERROR_ILLEGAL_ADDRESS");
  holds(last<const char*>("cuGetErrorString", 2), "out of memory");
  holds(reinterpret_cast<const char* (*)(int)>(function_named("cudaGetErrorString"))(2), "out of memory");
  Handle found = nullptr;
  gives(invalid, "cuGetErrorName", 12345, &found);
  same(last("cudaGetDriverEntryPoint", "cuMemAlloc", &found, 0), 0);
  same(found, function_named("cuMemAlloc_v2"));
  same(last("cudaGetDriverEntryPointByVersion", "cuGreenCtxCreate", &found, 12000, 0), 2);
  same(found, nullptr);
}

TEST_F(Devices, TheyArePeers) {
  same({first("cudaDeviceCanAccessPeer", 0, 1), first("cudaDeviceCanAccessPeer", 1, 1),
        first("cudaDeviceGetP2PAttribute", 2, 0, 1)},
       {1, 0, 1});
  const int add = 0;
  same(first("cudaDeviceGetP2PAtomicCapabilities", &add, 1, 0, 1) & 0x1b, 0x1b);
  same(first("cudaDeviceGetHostAtomicCapabilities", &add, 1, 0), first("cudaDeviceGetAttribute", 86, 0));
  Handle other = first<Handle>("cudaDeviceGetExecutionCtx", 1);
  succeed("cuCtxEnablePeerAccess", other, 0);
  gives(704, "cudaDeviceEnablePeerAccess", 1, 0);
  succeed("cudaDeviceDisablePeerAccess", 1);
  gives(705, "cuCtxDisablePeerAccess", other);
}

TEST_F(Devices, AThreadGetsTheFirstValidOne) {
  const std::array order{1, 0};
  const std::array<char, 1008> wishes{};
  same(first("cudaChooseDevice", &wishes), 0);
  int chosen = 0;
  gives(invalid, "cudaChooseDevice", &chosen, nullptr);
  succeed("cudaSetValidDevices", &order, 2);
  std::jthread([] { same(first("cudaGetDevice"), 1); }).join();
  succeed("cudaSetValidDevices", nullptr, 0);
  std::jthread([] {
    succeed("cudaInitDevice", 1, 4, 1);
    same(first<Handle>("cuCtxGetCurrent"), nullptr);
  }).join();
  int flags = 0;
  same(last("cuDevicePrimaryCtxGetState", 1, &flags), 1);
  same(flags, 4);
  succeed("cudaSetDeviceFlags", 2);
  same(first("cudaGetDeviceFlags") & 7, 2);
  for (const int ordinal : order) succeed("cuDevicePrimaryCtxSetFlags_v2", ordinal, 0);
  same(first("cuCtxGetFlags"), 0);
}

TEST_F(Devices, AContextKeepsItsSettingsUntilItIsReset) {
  succeed("cudaDeviceSetLimit", 0, 4096);
  succeed("12:cudaThreadSetLimit", 2, 1 << 24);
  same(first<std::size_t>("12:cudaThreadGetLimit", 0), 4096);
  same(first<std::size_t>("cudaDeviceGetLimit", 2), 1 << 24);
  gives(215, "cudaDeviceSetLimit", 99, 0);
  succeed("cudaDeviceSetCacheConfig", 1);
  same(first("12:cudaThreadGetCacheConfig"), 1);
  succeed("12:cudaThreadSetCacheConfig", 2);
  succeed("cudaDeviceSetSharedMemConfig", 2);
  gives(invalid, "cudaDeviceSetCacheConfig", 4);
  same({first("cudaDeviceGetCacheConfig"), first("cudaDeviceGetSharedMemConfig")}, {2, 2});
  succeed("12:cudaThreadExit");
  same(first<std::size_t>("cudaDeviceGetLimit", 0), 1024);
  succeed("cudaDeviceSetCacheConfig", 1);
  succeed("cuDevicePrimaryCtxReset_v2", 0);
  same(first("cudaDeviceGetCacheConfig"), 0);
  same(first<Handle>("cuDevicePrimaryCtxRetain", 0), context);
  succeed("cuDevicePrimaryCtxRelease_v2", 0);
  succeed("12:cudaThreadSynchronize");
}

TEST_F(Devices, AContextGoesWithItsLastAttachment) {
  Handle made = first<Handle>("cuCtxCreate_v4", nullptr, 1, 1);
  succeed("cuCtxSetFlags", 4);
  same({first("cuCtxGetDevice"), first("cuCtxGetFlags"), last("cuCtxGetApiVersion", made)}, {1, 4, 3020});
  same(last<std::uint64_t>("cuCtxGetId", nullptr), last<std::uint64_t>("cuCtxGetId", made));
  same(first<Handle>("cuCtxAttach", 0), made);
  succeed("cuCtxDetach", made);
  same(first<Handle>("cuCtxGetCurrent"), made);
  succeed("cuCtxDetach", made);
  same(first<Handle>("cuCtxGetCurrent"), context);
}

TEST_F(Devices, ACallbackIsDeregisteredOnceAndOnlyAsWhatItIs) {
  const auto never = +[] { ADD_FAILURE(); };
  Handle notice = last<Handle>("cudaDeviceRegisterAsyncNotification", 0, never, nullptr);
  Handle start = last<Handle>("cuCoredumpRegisterStartCallback", never, nullptr),
         end = last<Handle>("cuCoredumpRegisterCompleteCallback", never, nullptr);
  gives(invalid, "cudaDeviceUnregisterAsyncNotification", 1, notice);
  gives(invalid, "cuCoredumpDeregisterStartCallback", end);
  for (const int status : {0, invalid}) {
    gives(status, "cudaDeviceUnregisterAsyncNotification", 0, notice);
    gives(status, "cuCoredumpDeregisterStartCallback", start);
    gives(status, "cuCoredumpDeregisterCompleteCallback", end);
  }
}

TEST_F(Devices, CoreDumpsHaveSettingsAndCannotBeSwitchedOn) {
  Text name{};
  bool is_on = false;
  std::size_t room = name.size(), one = 1, four = 4;
  same(last<std::size_t>("cuCoredumpGetAttribute", 2, nullptr), 1);
  succeed("cuCoredumpGetAttribute", 2, &is_on, &one);
  same(is_on, true);
  gives(801, "cuCoredumpSetAttribute", 1, &is_on, &one);
  holds(said(), "core dumps of the GPU are not implemented");
  succeed("cuCoredumpSetAttributeGlobal", 6, "pipe", &four);
  succeed("cuCoredumpSetAttribute", 5, "mine", &four);
  for (const auto& [setting, wanted] : {std::pair(5, "mine"), {6, "pipe"}}) {
    succeed("cuCoredumpGetAttribute", setting, &name, &room);
    holds(name.data(), wanted);
  }
  succeed("cuCoredumpGetAttributeGlobal", 5, &name, &room);
  holds(name.data(), "core.cuda.");
  gives(invalid, "cuCoredumpGetAttribute", 5, &name, &four);
}

TEST_F(Devices, TheLogKeepsTheNewestMessages) {
  std::string heard;
  const auto hear =
      +[](std::string* all, int, char* message, std::size_t length) { all->append(message, length); };
  Handle reader = last<Handle>("cudaLogsRegisterCallback", hear, &heard);
  const auto start = first<unsigned>("cudaLogsCurrent", 0);
  gives(invalid, "cudaFree", 0x1000);
  succeed("cudaLogsUnregisterCallback", reader);
  gives(invalid, "cudaFree", 0x2000);
  const std::string line = heard + '\n', both = line + std::string(line).replace(line.find("0x1"), 3, "0x2");
  const auto dump = [](unsigned* next, std::size_t room, int status = 0) {
    std::string text(room, '?');
    gives(status, "cudaLogsDumpToMemory", next, text.data(), &room, 0);
    same(text[room], '\0');
    return text.substr(0, room);
  };
  unsigned next = start;
  EXPECT_EQ(dump(&next, 8, invalid), "");
  EXPECT_EQ(dump(&next, both.size() + 1), both);
  EXPECT_EQ(dump(&next, 1), "");
  const std::string cut = dump(&(next = start), both.size());
  same(cut.ends_with(both.substr(line.size())) && cut.size() > line.size() &&
           cut.find("0x1000") == std::string::npos,
       true);
  const std::string path = testing::TempDir() + "ptxemu log " + std::to_string(getpid());
  succeed("cudaLogsDumpToFile", &(next = start), path.c_str(), 0);
  EXPECT_EQ(text_of_file(path), both);
  std::remove(path.c_str());
  for (int i = 0; i < 400; ++i) gives(invalid, "cudaFree", 0x3000);
  const std::string all = dump(nullptr, 1 << 16);
  same(all.size() <= 25600 && all.starts_with("[earlier"), true);
  holds(said(), "cannot free 0x1000");
}

TEST_F(Streams, EachKeepsWhatItWasMadeWith) {
  int highest = 0;
  same(first("cudaDeviceGetStreamPriorityRange", &highest), 0);
  Handle urgent = first<Handle>("cudaStreamCreateWithPriority", 1, -99),
         plain = first<Handle>("cudaStreamCreate");
  same({last("cudaStreamGetPriority", urgent), last("cudaStreamGetFlags", urgent),
        last("cudaStreamGetFlags", plain)},
       {highest, 1, 0});
  EXPECT_NE(last<std::uint64_t>("cudaStreamGetId", urgent), last<std::uint64_t>("cudaStreamGetId", plain));
  const AttributeValue yields{3};
  succeed("cudaStreamSetAttribute", urgent, 3, &yields);
  gives(invalid, "cudaStreamSetAttribute", urgent, 2, &yields);
  succeed("cudaStreamCopyAttributes", plain, urgent);
  same(last<AttributeValue>("cudaStreamGetAttribute", plain, 3)[0], 3);
  same(last("cudaStreamGetPriority", plain), highest);
  succeed("cudaSetDevice", 1);
  same({last("cudaStreamGetDevice", plain), last("cudaStreamGetDevice", nullptr)}, {0, 1});
}

TEST_F(Streams, EventsHostFunctionsAndValuesComeInOrder) {
  static Ints order;
  order.clear();
  Handle stream = new_stream(), start = new_event(), end = new_event();
  succeed("cudaEventRecordWithFlags", start, stream, 0);
  succeed("cuStreamWaitValue64_v2", stream, data, std::int64_t{1} << 32, 1);
  succeed("cudaLaunchHostFunc", stream, +[](void*) { order.push_back(1); }, nullptr);
  succeed(
      "cudaStreamAddCallback", stream, +[](Handle, int status, void*) { order.push_back(2 + status); },
      nullptr, 0);
  succeed("cudaEventRecord", end, stream);
  float time = -1;
  gives(600, "cudaEventElapsedTime", &time, start, end);
  same(order, {});
  const std::array<ValueOperation, 2> writes{
      {{ValueOperation::Kind::write32, data + 8, 9}, {ValueOperation::Kind::write32, data + 12, 8}}};
  succeed("cuStreamBatchMemOp_v2", nullptr, 2, &writes, 0);
  succeed("cuStreamWriteValue64_v2", nullptr, data, std::int64_t{1} << 32, 0);
  succeed("cudaEventSynchronize", end);
  same(order, {1, 2});
  same(download(data), {0, 1, 9, 8});
  same(first<float>("cudaEventElapsedTime", start, end) >= 0, true);
  gives(400, "cudaEventElapsedTime", &time, start, new_event());
  gives(invalid, "cudaEventRecordWithFlags", start, stream, 1);
  gives(invalid, "cudaStreamWaitEvent", stream, start, 1);
  holds(said(), "only while its stream is being captured");
}

TEST_F(Streams, ALaunchOnSeveralDevicesComesAfterTheWorkOfAllItsStreams) {
  struct StubLaunch {
    const void* stub;
    Dim3 grid, block;
    void* arguments;
    std::size_t shared;
    Handle stream;
  };
  int two = 2;
  std::array<Address, 2> buffers{data};
  std::array<std::array<void*, 3>, 2> arguments{};
  std::array<StubLaunch, 2> both{};
  for (const int ordinal : {1, 0}) {
    succeed("cudaSetDevice", ordinal);
    buffers[ordinal] = upload({ordinal});
    arguments[ordinal] = {&buffers[ordinal], &two, &two};
    both[ordinal] = {first<Handle>("cudaGetKernel", &stub), 1, 1, &arguments[ordinal], 0, new_stream()};
  }
  const Address gate = hold(both[0].stream);
  succeed("12:cudaLaunchCooperativeKernelMultiDevice", &both, 2, 3);
  succeed("cudaStreamQuery", both[1].stream);
  succeed("12:cudaLaunchCooperativeKernelMultiDevice", &both, 2, 2);
  gives(600, "cudaStreamQuery", both[1].stream);
  open_gate(gate);
  succeed("12:cudaLaunchCooperativeKernelMultiDevice", &both, 2, 1);
  succeed("cudaStreamSynchronize", both[1].stream);
  same({download(buffers[0], 1)[0], download(buffers[1], 1)[0]}, {14, 22});
  const std::array<DeviceLaunch, 2> on_one{
      {{static_cast<Function*>(affine), 1, 1, 0, static_cast<Stream*>(both[0].stream), arguments[0].data()},
       {static_cast<Function*>(affine), 1, 1, 0, static_cast<Stream*>(new_stream()), arguments[0].data()}}};
  gives(invalid, "cuLaunchCooperativeKernelMultiDevice", &on_one, 2, 0);
  holds(said(), "on one device");
}

}  // namespace
}  // namespace ptxemu::driver
