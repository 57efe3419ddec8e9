// The order between the driver's streams, and the work that waits.
#include <atomic>
#include <thread>

#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

struct Ordering : InContext {
  static Stream* make_stream(unsigned flags) {
    Stream* stream = nullptr;
    EXPECT_OK(cuStreamCreate(&stream, flags));
    return stream;
  }
};

TEST_F(Ordering, TheLegacyStreamWaitsOnlyForBlockingStreams) {
  for (const unsigned non_blocking : {0, 1}) {
    Stream* const stream = make_stream(non_blocking);
    EXPECT_OK(cuCtxSynchronize());
    const std::string said = errors_of([&] {
      EXPECT_OK(launch(affine, 4, stream, data, 1, 1));
      download(data);
    });
    EXPECT_EQ(said.find("race with other work") != std::string::npos, non_blocking != 0) << said;
  }
}

TEST_F(Ordering, AStreamThatIsHeldBackHasReadItsPageableSourceAlready) {
  Stream *const held = make_stream(1), *const other = make_stream(1);
  const Address gate = upload({0});
  EXPECT_OK(cuCtxSynchronize());
  Ints values{5, 6, 7, 8};
  EXPECT_OK(call("cuStreamWaitValue32_v2", held, gate, 3, 0));
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data, values.data(), 16, held));
  std::ranges::fill(values, 0);
  EXPECT_EQ(cuStreamQuery(held), status::not_ready);
  EXPECT_OK(call("cuStreamWriteValue32_v2", other, gate, 4, 0));
  EXPECT_OK(cuStreamQuery(held));
  EXPECT_EQ(download(data), (Ints{5, 6, 7, 8}));
}

TEST_F(Ordering, AHostFunctionMayWaitForItsCallerAndMayNotCallCuda) {
  static std::atomic<bool> may_end;
  static Status inside;
  const auto function = [](void*) {
    may_end.wait(false);
    inside = cuCtxSynchronize();
  };
  errors_of([&] {
    EXPECT_OK(cuLaunchHostFunc(nullptr, function, nullptr));
    EXPECT_EQ(cuStreamQuery(nullptr), status::not_ready);
    may_end = true;
    may_end.notify_one();
    EXPECT_OK(cuCtxSynchronize());
  });
  EXPECT_EQ(inside, status::not_permitted);
}

TEST_F(Ordering, AConditionalNodeRunsTheBodyThatItsValueChooses) {
  Graph* graph = nullptr;
  Node* node = nullptr;
  Executable* executable = nullptr;
  NodeParameters choice{.type = NodeType::conditional,
                        .conditional = {.kind = ConditionalNode::Kind::choice, .size = 3}};
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 2, 1));
  ASSERT_EQ(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &choice), ok);
  for (std::uint32_t body = 0; body < 3; ++body) {
    const Fill fill{data + std::int64_t{4} * body, 0, 9, 4, 1, 1};
    EXPECT_OK(cuGraphAddMemsetNode(&node, choice.conditional.bodies[body], nullptr, 0, &fill, context));
  }
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_OK(cuGraphLaunch(executable, nullptr));
  EXPECT_EQ(download(data), (Ints{1, 2, 9, 4}));
}

TEST_F(Ordering, AUserObjectLivesAsLongAsAnExecutableGraph) {
  static std::atomic<bool> is_destroyed;
  UserObject* object = nullptr;
  Graph* graph = nullptr;
  Executable* executable = nullptr;
  EXPECT_OK(cuUserObjectCreate(
      &object, nullptr, [](void*) { is_destroyed = true, is_destroyed.notify_one(); }, 1, 1));
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphRetainUserObject(graph, object, 1, 1));
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_FALSE(is_destroyed);
  EXPECT_OK(cuGraphExecDestroy(executable));
  is_destroyed.wait(false);
}

TEST_F(Ordering, ABatchMakesEachOfItsCopies) {
  Stream* const stream = make_stream(0);
  const Ints values{7, 8};
  const std::array to{data, data + 12}, from{address_of(&values[1]), address_of(values.data())};
  const std::array<std::size_t, 2> bytes{4, 4}, firsts{0};
  const CopyAttributes attributes{SourceOrder::any};
  EXPECT_OK(
      cuMemcpyBatchAsync_v2(to.data(), from.data(), bytes.data(), 2, &attributes, firsts.data(), 1, stream));
  EXPECT_EQ(download(data), (Ints{8, 2, 3, 7}));
}

TEST_F(Ordering, AdviceHoldsForARangeOnlyIfForAllOfItsPages) {
  constexpr int preferred_location = 2, set_preferred_location = 3, none = -2;
  Address managed{};
  int part = 7, whole = 7;
  EXPECT_OK(cuMemAllocManaged(&managed, 8192, 1));
  EXPECT_OK(cuMemAdvise(managed + 4096, 1, set_preferred_location, 0));
  EXPECT_OK(cuMemRangeGetAttribute(&part, 4, preferred_location, managed + 5000, 100));
  EXPECT_OK(cuMemRangeGetAttribute(&whole, 4, preferred_location, managed, 8192));
  EXPECT_EQ(std::pair(part, whole), std::pair(0, none));
}

}  // namespace
}  // namespace ptxemu::driver
