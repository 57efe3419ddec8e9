// Allocations of each kind, and copies.

#include "driver/in_context.hpp"

namespace ptxemu::driver {
namespace {

using Allocations = InContext;

TEST_F(Allocations, ACopyThatLeavesItsBufferChangesNothingAndSaysWhy) {
  const Ints five(5);
  EXPECT_HOLDS(errors_of([&] {
                 EXPECT_EQ(cuMemcpyHtoDAsync_v2(data, five.data(), 20, nullptr), Status::invalid_value);
               }),
               "20 bytes from offset 0 in an allocation of 16 bytes");
  errors_of([&] { EXPECT_EQ(cuMemsetD2D8Async(data, 8, 0, 4, 3, nullptr), Status::invalid_value); });
  EXPECT_EQ(download(data), (Ints{1, 2, 3, 4}));
}

TEST_F(Allocations, AFreedPointerIsNotTakenForHostMemory) {
  Ints values(4);
  EXPECT_OK(cuMemFree_v2(data));
  errors_of(
      [&] { EXPECT_EQ(cuMemcpyAsync(address_of(values.data()), data, 16, nullptr), Status::invalid_value); });
  EXPECT_HOLDS(errors_of([&] { EXPECT_EQ(cuMemFree_v2(data), Status::invalid_value); }), "freed already");
}

TEST_F(Allocations, ABoxIsCopiedBetweenTwoPitches) {
  const Ints source{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};  // 3 wide, 2 high, 2 deep.
  const Copy copy{{.x_bytes = 8, .type = MemoryType::host, .host = source.data(), .pitch = 12, .height = 2},
                  {.type = MemoryType::device, .device = data, .pitch = 4, .height = 2},
                  4,
                  2,
                  2};
  EXPECT_OK(cuMemcpy3DAsync_v2(&copy, nullptr));
  EXPECT_EQ(download(data), (Ints{2, 5, 8, 11}));
}

TEST_F(Allocations, KernelsReachRegisteredMemoryUntilItIsUnregistered) {
  Ints values{1, 2};
  EXPECT_OK(cuMemHostRegister_v2(values.data(), 8, 0));
  EXPECT_EQ(cuMemHostRegister_v2(&values[1], 4, 0), status::already_registered);
  EXPECT_OK(launch(affine, 2, nullptr, values.data(), 3, 0));
  EXPECT_OK(cuMemHostUnregister(values.data()));
  errors_of([&] { EXPECT_OK(launch(affine, 2, nullptr, values.data(), 3, 0)); });
  EXPECT_EQ(cuCtxSynchronize(), Status::illegal_address);
  EXPECT_EQ(values, (Ints{3, 6}));
}

TEST_F(Allocations, DestroyingAContextFreesWhatItAllocated) {
  Context* other = nullptr;
  EXPECT_OK(cuCtxCreate_v2(&other, 0, 0));
  const Address buffer = upload({1});
  EXPECT_OK(cuCtxDestroy_v2(other));
  EXPECT_EQ(cuMemGetAddressRange_v2(nullptr, nullptr, buffer), Status::not_found);
  EXPECT_OK(cuMemGetAddressRange_v2(nullptr, nullptr, data));
}

TEST_F(Allocations, OnePieceOfPhysicalMemoryCanBeMappedTwice) {
  constexpr std::int64_t size = 2 << 20;
  const PoolProperties on_device{AllocationType::pinned, 0, {1, 0}};
  const AccessRule read_write{{1, 0}, 3};
  PhysicalMemory* memory = nullptr;
  Address start{};
  EXPECT_OK(cuMemAddressReserve(&start, 2 * size, 0, {}, 0));
  EXPECT_OK(cuMemCreate(&memory, size, &on_device, 0));
  for (const Address place : {start, start + size}) {
    EXPECT_OK(cuMemMap(place, size, 0, memory, 0));
    EXPECT_OK(cuMemSetAccess(place, size, &read_write, 1));
  }
  EXPECT_OK(cuMemRelease(memory));
  EXPECT_OK(launch(affine, 4, nullptr, start + (size - 8), 0, 9));
  EXPECT_EQ(download(start), (Ints{9, 9, 0, 0}));
  EXPECT_EQ(cuMemAddressFree(start, 2 * size), Status::invalid_value);
  EXPECT_OK(cuMemUnmap(start, 2 * size));
  EXPECT_OK(cuMemAddressFree(start, 2 * size));
}

TEST_F(Allocations, NeighbouringMappingsAreOneRangeUntilOneBetweenThemGoes) {
  constexpr std::int64_t size = 2 << 20;
  const PoolProperties on_device{AllocationType::pinned, 0, {1, 0}};
  const AccessRule read_write{{1, 0}, 3};
  PhysicalMemory* memory = nullptr;
  Address start{};
  EXPECT_OK(cuMemAddressReserve(&start, 3 * size, 0, {}, 0));
  EXPECT_OK(cuMemCreate(&memory, size, &on_device, 0));
  const auto granules_around = [&](int granule) {
    std::size_t bytes = 0;
    call("cuMemGetAddressRange_v2", nullptr, &bytes, start + granule * size);
    return static_cast<int>(bytes / size);
  };
  for (const int granule : {0, 2, 1}) {
    EXPECT_OK(cuMemMap(start + granule * size, size, 0, memory, 0));
    EXPECT_OK(cuMemSetAccess(start + granule * size, size, &read_write, 1));
  }
  EXPECT_EQ((Ints{granules_around(0), granules_around(1), granules_around(2)}), (Ints{3, 3, 3}));
  EXPECT_OK(cuMemUnmap(start + size, size));
  EXPECT_EQ((Ints{granules_around(0), granules_around(1), granules_around(2)}), (Ints{1, 0, 1}));
  EXPECT_OK(cuMemUnmap(start, 3 * size));
  EXPECT_OK(cuMemRelease(memory));
  EXPECT_OK(cuMemAddressFree(start, 3 * size));
}

}  // namespace
}  // namespace ptxemu::driver
