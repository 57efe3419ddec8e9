// Multicast objects, and `multimem` on two devices through them.
#include <thread>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

struct Multicast : Calls {
  static constexpr std::int64_t size = 2 << 20;

  // Each thread puts the sum of its word in all copies.
  static Handle reduce() {
    return kernel("reduce", R"(.version 8.1
.target sm_90
.address_size 64
.visible .entry reduce(.param .u64 all) {
  .reg .b32 %r; .reg .b64 %p;
  ld.param.u64 %p, [all];
  mov.u32 %r, %tid.x;
  mad.wide.u32 %p, %r, 4, %p;
  multimem.ld_reduce.relaxed.sys.global.add.u32 %r, [%p];
  multimem.st.relaxed.sys.global.b32 [%p], %r;
})");
  }

  static Handle physical(int ordinal, std::int64_t bytes = size) {
    const PoolProperties properties{AllocationType::pinned, 0, {1, ordinal}};
    return first<Handle>("cuMemCreate", bytes, &properties, 0);
  }

  static Address mapped(Handle memory, const Ints& ordinals, std::int64_t bytes = size) {
    const auto start = first<Address>("cuMemAddressReserve", bytes, 0, 0, 0);
    succeed("cuMemMap", start, bytes, 0, memory, 0);
    for (const int ordinal : ordinals) {
      const AccessRule rule{{1, ordinal}, 3};
      succeed("cuMemSetAccess", start, bytes, &rule, 1);
    }
    return start;
  }

  static Handle team(std::int64_t bytes = size) {
    const MulticastProperties properties{2, static_cast<std::size_t>(bytes)};
    Handle made = first<Handle>("cuMulticastCreate", &properties);
    for (const int ordinal : {0, 1}) succeed("cuMulticastAddDevice", made, ordinal);
    return made;
  }

  static void put(Address to, const Ints& values) {
    succeed("cudaMemcpy", to, values.data(), 4 * values.size(), to_device);
    succeed("cudaDeviceSynchronize");
  }
};

TEST_F(Multicast, MultimemOnEachDeviceReachesTheMemoryOfBoth) {
  same(first("cuDeviceGetAttribute", 132, 0), 1);
  Handle all = team(2 * size), second = physical(1, 3 * size);
  const Address one = mapped(physical(0, 2 * size), {0}, 2 * size),
                other = mapped(second, {1}, 3 * size) + size;
  succeed("cuMulticastBindAddr", all, 0, one, 2 * size, 0);
  const Address across = mapped(all, {0, 1}, 2 * size) + (size - 8);
  succeed("cuMulticastBindMem", all, 0, second, size, 2 * size, 0);
  put(one + (size - 8), {1, 2, 3, 4});
  put(other + (size - 8), {10, 20, 30, 40});
  for (const int ordinal : {0, 1}) {
    succeed("cudaSetDevice", ordinal);
    launch(reduce(), 1, 4, nullptr, across);
    succeed("cudaDeviceSynchronize");
  }
  for (const Address copy : {one, other}) same(download(copy + (size - 8)), {22, 44, 66, 88});

  succeed("cuMulticastUnbind", all, 0, 0, 2 * size);
  put(other + (size - 8), {5, 6, 7, 8});
  launch(reduce(), 1, 4, nullptr, across);
  same(download(other + (size - 8)), {5, 6, 7, 8});
  same(download(one + (size - 8)), {22, 44, 66, 88});
  launch(kernel("affine"), 1, 4, nullptr, one);
  gives(700, "cudaDeviceSynchronize");
  holds(said(), "device 1 has been given no access");
}

TEST_F(Multicast, MemoryOfAPoolAndMemoryThatIsMappedOnlyLaterCanBeBound) {
  Handle all = team(), second = physical(1);
  const auto pooled = first<Address>("cudaMallocAsync", size, nullptr);
  put(pooled, {1, 2, 3, 4});
  succeed("cuMulticastBindAddr_v2", all, 0, 0, pooled, size, 0);
  succeed("cuMulticastBindMem_v2", all, 1, 0, second, 0, size, 0);
  const Address both = mapped(all, {0});
  succeed("cuMemRelease", all);
  for (int i = 0; i < 2; ++i) launch(reduce(), 1, 4, nullptr, both);
  succeed("cudaDeviceSynchronize");
  same(download(mapped(second, {0})), {2, 4, 6, 8});
  succeed("cuMemUnmap", both, size);
  launch(reduce(), 1, 4, nullptr, both);
  gives(700, "cudaDeviceSynchronize");
  holds(said(), "outside multicast memory");
}

TEST_F(Multicast, MultimemRacesWithAnOrdinaryAccessOnTheOtherDevice) {
  Handle all = team();
  const Address one = mapped(physical(0), {0}), other = mapped(physical(1), {1});
  for (const Address copy : {one, other}) succeed("cuMulticastBindAddr", all, 0, copy, size, 0);
  launch(affine, 1, 4, nullptr, one, 1, 1);
  succeed("cudaSetDevice", 1);
  launch(reduce(), 1, 4, nullptr, mapped(all, {1}));
  holds(said(), "race with other work");
}

TEST_F(Multicast, ABindingWaitsForTheLastDeviceAndHasToFit) {
  MulticastProperties properties{2, size / 2};
  same(first<std::size_t>("cuMulticastGetGranularity", &properties, 0), size);
  Handle all = nullptr, memory = physical(0);
  gives(invalid, "cuMulticastCreate", &all, &properties);
  properties.bytes = size;
  succeed("cuMulticastCreate", &all, &properties);
  succeed("cuMulticastAddDevice", all, 0);
  gives(invalid, "cuMulticastAddDevice", all, 0);
  gives(101, "cuMulticastAddDevice", all, 2);
  std::jthread binder([&] { succeed("cuMulticastBindMem", all, 0, memory, 0, size, 0); });
  succeed("cuMulticastAddDevice", all, 1);
  binder.join();
  gives(invalid, "cuMulticastBindMem", all, 0, memory, 0, size, 0);
  gives(invalid, "cuMulticastBindMem", all, size, physical(1), 0, size, 0);
  gives(invalid, "cuMulticastBindMem", all, 0, physical(1), size, size, 0);
  gives(invalid, "cuMulticastBindMem_v2", all, 1, 0, memory, 0, size, 0);
  gives(invalid, "cuMulticastBindAddr", all, 0, data, size, 0);
  gives(invalid, "cuMulticastAddDevice", memory, 0);
  holds(said(), "not that of a multicast object");
}

}  // namespace
}  // namespace ptxemu::driver
