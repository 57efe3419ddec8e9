// A handle whose object has gone is refused, whatever has been made since.

#include <functional>
#include <set>

#include "driver/abi/texture_api.hpp"
#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

using Handles = InContext;

TEST_F(Handles, NoneOfAnyKindIsGivenOutTwice) {
  struct Kind {
    const char* destroy;
    std::function<Status(void**)> create;
  };
  const PoolRequest on_device{{AllocationType::pinned, 0, {1, 0}}};
  const ArrayShape shape{4, 4, 0, {ArrayFormat::f32, 1}, 0};
  const Resource linear{.type = Resource::Type::linear, .place = data, .format = shape.format, .width = 16};
  const TextureSettings settings{};
  Graph* graph = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  const char* ptx = affine_ptx.c_str();
  const std::size_t none = 0, granule = 2 << 20;
  const std::vector<Kind> kinds{
      {"cuStreamDestroy_v2", [&](void** made) { return call("cuStreamCreate", made, 0); }},
      {"cuEventDestroy_v2", [&](void** made) { return call("cuEventCreate", made, 0); }},
      {"cuModuleUnload", [&](void** made) { return call("cuModuleLoadData", made, ptx); }},
      {"cuLibraryUnload",
       [&](void** made) {
         return call("cuLibraryLoadData", made, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
       }},
      {"cuLinkDestroy", [&](void** made) { return call("cuLinkCreate_v2", 0, nullptr, nullptr, made); }},
      {"cuGraphDestroy", [&](void** made) { return call("cuGraphCreate", made, 0); }},
      {"cuGraphDestroyNode",
       [&](void** made) { return call("cuGraphAddEmptyNode", made, graph, nullptr, none); }},
      {"cuGraphExecDestroy",
       [&](void** made) { return call("cuGraphInstantiateWithFlags", made, graph, none); }},
      {"cuMemPoolDestroy", [&](void** made) { return call("cuMemPoolCreate", made, &on_device); }},
      {"cuMemRelease", [&](void** made) { return call("cuMemCreate", made, granule, &on_device, none); }},
      {"cuArrayDestroy", [&](void** made) { return call("cuArray3DCreate_v2", made, &shape); }},
      {"cuMipmappedArrayDestroy",
       [&](void** made) { return call("cuMipmappedArrayCreate", made, &shape, 2); }},
      {"cuTexObjectDestroy",
       [&](void** made) { return call("cuTexObjectCreate", made, &linear, &settings, nullptr); }},
      {"cuCtxDestroy_v2", [&](void** made) { return call("cuCtxCreate_v2", made, 0, 0); }},
  };
  std::set<void*> seen;
  for (const Kind& kind : kinds) {
    SCOPED_TRACE(kind.destroy);
    void* stale = nullptr;
    const std::string text = errors_of([&] {
      for (int round = 0; round < 100; ++round) {
        void* handle = nullptr;
        EXPECT_OK(kind.create(&handle));
        EXPECT_TRUE(seen.insert(handle).second);
        EXPECT_NE(stale ? call(kind.destroy, stale) : Status::invalid_value, ok);
        EXPECT_OK(call(kind.destroy, stale = handle));
      }
    });
    EXPECT_HOLDS(text, "has been destroyed");
  }
  EXPECT_OK(cuGraphDestroy(graph));
}

TEST_F(Handles, ADestroyedContextCannotBeMadeCurrent) {
  Context* other = nullptr;
  EXPECT_OK(cuCtxCreate_v2(&other, 0, 0));
  EXPECT_OK(cuCtxDestroy_v2(other));
  errors_of([&] {
    EXPECT_EQ(cuCtxSetCurrent(other), status::context_is_destroyed);
    EXPECT_EQ(call("cuCtxPushCurrent_v2", other), status::context_is_destroyed);
    EXPECT_EQ(call("cuMemcpyPeer", data, other, data, context, std::size_t{4}), status::context_is_destroyed);
  });
  EXPECT_EQ(download(data), (Ints{1, 2, 3, 4}));
}

TEST_F(Handles, NeitherAPointerNorAGraphsKernelOutlivesItsContext) {
  int one = 1;
  std::array<void*, 3> arguments{&data, &one, &one};
  const KernelNode work{affine, {1}, {4}, 0, arguments.data()};
  Graph* graph = nullptr;
  Node* node = nullptr;
  Executable* executable = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &work));
  const Address stale = data;
  TearDown();
  SetUp();
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  errors_of([&] {
    EXPECT_EQ(cuMemFree_v2(stale), Status::invalid_value);
    EXPECT_EQ(cuGraphLaunch(executable, nullptr), status::invalid_handle);
  });
  EXPECT_EQ(download(data), (Ints{1, 2, 3, 4}));
  EXPECT_OK(cuGraphDestroy(graph));
}

}  // namespace
}  // namespace ptxemu::driver
