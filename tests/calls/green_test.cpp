// Green contexts, the runtime's execution contexts, and the resources that they have. The GPU has 132 SMs.
#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

struct Green : Calls {
  // As the headers lay it out.
  struct alignas(8) Part {
    int type;
    std::array<int, 23> hidden;
    int count, least, alignment;
    std::array<int, 9> rest;
  };
  using Group = std::array<int, 16>;

  static Part whole() {
    Part all{};
    succeed("cudaDeviceGetDevResource", 0, &all, 1);
    return all;
  }

  static Handle some_sms(int count) {
    const Part all = whole();
    Group group{count, 2};
    const auto part = first<Part>("cudaDevSmResourceSplit", 1, &all, nullptr, 0, &group);
    return first<Handle>("cudaDevResourceGenerateDesc", &part, 1);
  }

  static Handle green(int count = 8) { return first<Handle>("cuGreenCtxCreate", some_sms(count), 0, 1); }
  static Handle stream_in(Handle green) { return first<Handle>("cuGreenCtxStreamCreate", green, 1, 0); }
  static int sms_of(const Name& name, Handle handle) {
    Part found{};
    succeed(name, handle, &found, 1);
    return found.count;
  }
};

TEST_F(Green, ASplitByCountRoundsUpAndLeavesARest) {
  const Part all = whole();
  same({all.type, all.count, all.least, all.alignment}, {1, 132, 8, 8});
  std::array<Part, 3> parts{};
  Part rest{};
  unsigned count = 0;
  succeed("cudaDevSmResourceSplitByCount", nullptr, &count, &all, nullptr, 0, 33);
  same(count, 3);
  count = 2;
  succeed("cudaDevSmResourceSplitByCount", parts.data(), &count, &all, &rest, 0, 33);
  same({parts[0].count, parts[1].count, parts[2].count, rest.count}, {40, 40, 0, 52});
  same(sms_of("cuGreenCtxGetDevResource",
              first<Handle>("cuGreenCtxCreate", first<Handle>("cudaDevResourceGenerateDesc", parts.data(), 2),
                            0, 1)),
       80);
  gives(915, "cudaDevSmResourceSplitByCount", nullptr, &count, &rest, nullptr, 0, 8);
  gives(invalid, "cudaDevSmResourceSplitByCount", nullptr, &count, &all, nullptr, 0, 133);
  succeed("cudaDevSmResourceSplitByCount", &parts[1], &(count = 1), &all, nullptr, 1, 33);
  same(parts[1].count, 34);
  Handle set = nullptr;
  gives(915, "cudaDevResourceGenerateDesc", &set, parts.data(), 2);
  gives(914, "cudaDevResourceGenerateDesc", &set, &parts[2], 1);
  gives(914, "cudaDeviceGetDevResource", 0, &rest, 0);
}

TEST_F(Green, ASplitIntoGroupsFindsTheCountsThatAreLeftOpen) {
  const Part all = whole();
  std::array<Part, 3> parts{};
  Part rest{.type = 1};
  std::array groups{Group{10, 2}, Group{0, 0}, Group{0, 2, 0, 1}};
  succeed("cudaDevSmResourceSplit", parts.data(), 3, &all, &rest, 0, groups.data());
  same({parts[0].count, parts[1].count, parts[2].count, groups[1][0], rest.type}, {10, 120, 2, 120, 0});
  groups = {Group{128}, Group{0}};
  succeed("cudaDevSmResourceSplit", nullptr, 2, &all, nullptr, 0, groups.data());
  same(groups[1][0], 0);
  gives(915, "cudaDevSmResourceSplit", parts.data(), 2, &all, nullptr, 0, groups.data());
  groups = {Group{12}};
  gives(invalid, "cudaDevSmResourceSplit", parts.data(), 1, &all, nullptr, 0, groups.data());
}

// An SM holds 32 blocks of one thread.
TEST_F(Green, ItsSmsBoundTheBlocksThatRunAtOnce) {
  Handle stream = stream_in(green(2)), meet = kernel("meet");
  Address counter = upload({0});
  std::array<void*, 1> arguments{&counter};
  gives(720, "cuLaunchCooperativeKernel", meet, 65, 1, 1, 1, 1, 1, 0, stream, arguments.data());
  holds(said(), "64 of them at once on the 2 SMs");
  succeed("cuLaunchCooperativeKernel", meet, 64, 1, 1, 1, 1, 1, 0, stream, arguments.data());
  succeed("cudaDeviceSynchronize");
  same(download(counter, 1), Ints{64});
  launch(meet, 65, 1, nullptr, upload({0}));
  succeed("cudaStreamQuery", nullptr);
  launch(meet, 65, 1, stream, counter = upload({0}));
  gives(600, "cudaStreamQuery", stream);
  launch(kernel("count"), 1, 1, nullptr, counter);
  succeed("cudaDeviceSynchronize");
  same(download(counter, 1), Ints{66});
}

TEST_F(Green, WhatIsMadeInItIsThePrimaryContextsButItsDefaultStreamIsItsOwn) {
  Handle part = green(), converted = first<Handle>("cuCtxFromGreenCtx", part), found = nullptr;
  succeed("cuCtxPushCurrent_v2", converted);
  same(last<std::uint64_t>("cuGreenCtxGetId", nullptr), last<std::uint64_t>("cuGreenCtxGetId", part));
  same(sms_of("cuCtxGetDevResource", converted), 8);
  same(sms_of("cudaStreamGetDevResource", nullptr), 8);
  Handle stream = new_stream();
  const Address made = upload({5});
  step(2, 0);
  same(download(data), {2, 4, 6, 8});
  step(1, 1);
  same(first<Handle>("cuCtxPopCurrent_v2"), converted);
  same(last<Handle>("cuStreamGetGreenCtx", stream), part);
  same(last<Handle>("cuStreamGetGreenCtx", nullptr), nullptr);
  same(last<Handle>("cuStreamGetCtx", stream), converted);
  same(last<Handle>("cuStreamGetCtx_v2", stream, &found), part);
  same(found, context);
  same(said().size(), 0);
  step(1, 1);
  holds(said(), "a green context's default stream");
  gives(201, "cuCtxSetCurrent", part);
  gives(201, "cuCtxDestroy_v2", converted);
  succeed("cuGreenCtxDestroy", part);
  same(download(made, 1), Ints{5});
  gives(917, "cuStreamSynchronize", stream);
  succeed("cuStreamDestroy_v2", stream);
  gives(709, "cuGreenCtxDestroy", part);
  holds(said(), "the stream's green context has been destroyed");
}

TEST_F(Green, ItsEventsCoverItsOwnWorkAndThoseOfThePrimaryContextCoverAll) {
  Handle one = green(), other = green(), held = stream_in(one), follower = stream_in(other);
  Handle of_one = new_event(), of_other = new_event(), of_all = new_event();
  const Address gate = hold(held);
  step(2, 0, held);
  succeed("cuGreenCtxRecordEvent", one, of_one);
  succeed("cuGreenCtxRecordEvent", other, of_other);
  succeed("cuCtxRecordEvent", context, of_all);
  succeed("cudaEventQuery", of_other);
  for (Handle event : {of_one, of_all}) gives(600, "cudaEventQuery", event);
  succeed("cuGreenCtxWaitEvent", other, of_one);
  step(1, 1, follower);
  open_gate(gate);
  succeed("cudaDeviceSynchronize");
  same(download(data), {3, 5, 7, 9});
}

TEST_F(Green, TheRuntimeHasThemAsExecutionContexts) {
  Handle own = first<Handle>("cudaDeviceGetExecutionCtx", 0),
         part = first<Handle>("cudaGreenCtxCreate", some_sms(16), 0, 0);
  Handle plain = first<Handle>("cudaExecutionCtxStreamCreate", own, 0, 0),
         inner = first<Handle>("cudaExecutionCtxStreamCreate", part, 0, -1);
  same({last("cudaStreamGetFlags", plain), last("cudaStreamGetFlags", inner),
        last("cudaStreamGetPriority", inner)},
       {0, 1, -1});
  same({sms_of("cudaExecutionCtxGetDevResource", own), sms_of("cudaExecutionCtxGetDevResource", part)},
       {132, 16});
  same(first("cudaExecutionCtxGetDevice", first<Handle>("cudaDeviceGetExecutionCtx", 1)), 1);
  EXPECT_NE(last<std::uint64_t>("cudaExecutionCtxGetId", own),
            last<std::uint64_t>("cudaExecutionCtxGetId", part));
  Handle event = new_event();
  step(2, 0, plain);
  succeed("cudaExecutionCtxRecordEvent", own, event);
  succeed("cudaExecutionCtxWaitEvent", own, event);
  step(1, 1, inner);
  succeed("cudaExecutionCtxSynchronize", part);
  same(download(data), {3, 5, 7, 9});
  gives(invalid, "cudaExecutionCtxSynchronize", nullptr);
  succeed("cudaStreamBeginCapture", inner, 0);
  gives(900, "cudaExecutionCtxRecordEvent", part, event);
  gives(invalid, "cudaExecutionCtxDestroy", own);
  succeed("cudaExecutionCtxDestroy", part);
  gives(917, "cudaStreamQuery", inner);
  holds(said(), "cannot be destroyed");
}

}  // namespace
}  // namespace ptxemu::driver
