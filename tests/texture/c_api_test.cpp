// Arrays, objects and references, through libcuda and libcudart.
#include <gtest/gtest.h>

#include <numeric>

#include "driver/abi/api.hpp"
#include "runtime/arrays.hpp"
#include "runtime/copies.hpp"

namespace ptxemu::runtime {

extern "C" {
Status cudaDeviceReset();
Status cudaMalloc(Address*, std::size_t);
Status cudaMemcpy(void*, const void*, std::size_t, Direction);
Status cudaMalloc3DArray(Array**, const ChannelLayout*, Extent, unsigned);
Status cudaMallocMipmappedArray(MipmappedArray**, const ChannelLayout*, Extent, unsigned, unsigned);
Status cudaArrayGetInfo(ChannelLayout*, Extent*, unsigned*, Array*);
Status cudaMemcpy3D(const BoxCopy*);
Status cudaMemcpyToArray(Array*, std::size_t, std::size_t, const void*, std::size_t, Direction);
Status cudaMemcpy2DFromArray(void*, std::size_t, Array*, std::size_t, std::size_t, std::size_t, std::size_t,
                             Direction);
Status cudaCreateTextureObject(Address*, const void*, const void*, const void*);
Status cuMemcpyHtoA_v2(Array*, std::size_t, const void*, std::size_t);
Status cuModuleGetTexRef(Reference**, LoadedModule*, const char*);
Status cuTexRefSetArray(Reference*, Array*, unsigned);
Status cuTexRefSetAddress_v2(std::size_t*, Reference*, Address, std::size_t);
Status cuTexRefSetFilterMode(Reference*, unsigned);
}

namespace {

constexpr Status ok = Status::success;
constexpr ChannelLayout one_float{{32}, ChannelLayout::Kind::floating};

class CTextures : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(cudaMalloc(&answer_, sizeof(float)), ok);
    ASSERT_EQ(cuModuleLoadData(&module, R"(.version 8.0
      .target sm_50
      .address_size 64
      .global .texref line;
      .global .u32 word;
      .entry sample(.param .u64 handle, .param .f32 x, .param .u64 out) {
        .reg .b64 %t; .reg .f32 %x, %f<4>; .reg .pred %p;
        ld.param.u64 %t, [handle]; setp.eq.u64 %p, %t, 0; @%p mov.u64 %t, line;
        ld.param.f32 %x, [x]; tex.1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%t, {%x}];
        ld.param.u64 %t, [out]; st.global.f32 [%t], %f0;
      })"),
              ok);
  }
  void TearDown() override { cudaDeviceReset(); }

  static Array* array_of(Extent extent, const ChannelLayout& layout = one_float, unsigned flags = 0) {
    Array* array = nullptr;
    EXPECT_EQ(cudaMalloc3DArray(&array, &layout, extent, flags), ok);
    return array;
  }

  // With no handle, from the reference.
  float sample(float x, Address handle = {}) {
    Function* function = nullptr;
    std::array<void*, 3> arguments{&handle, &x, &answer_};
    float value = -1;
    EXPECT_EQ(cuModuleGetFunction(&function, module, "sample"), ok);
    EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr), ok);
    cudaMemcpy(&value, pointer_to(answer_), sizeof value, Direction::inferred);
    return value;
  }

  LoadedModule* module = nullptr;

 private:
  Address answer_{};
};

TEST_F(CTextures, ABoxIsCountedInTexelsInAnArrayAndInBytesOutside) {
  Array* array = array_of({4, 3, 2});
  std::array<float, 24> values{};
  std::iota(values.begin(), values.end(), 0.0F);
  const BoxCopy up{{.pointer = {address_of(values.data()), 16, 4, 3}},
                   {.array = array},
                   {4, 3, 2},
                   Direction::host_to_device};
  ASSERT_EQ(cudaMemcpy3D(&up), ok);
  std::array<float, 6> part{};
  BoxCopy down{{array, {2, 1, 1}},
               {nullptr, {4, 0, 0}, {address_of(part.data()), 12, 3, 2}},
               {2, 2, 1},
               Direction::device_to_host};
  ASSERT_EQ(cudaMemcpy3D(&down), ok);
  EXPECT_EQ(part, (std::array<float, 6>{0, 18, 19, 0, 22, 23}));
  down.from.position.x = 3;
  EXPECT_EQ(cudaMemcpy3D(&down), Status::invalid_value);
}

TEST_F(CTextures, AViewReadsTexelsInAnotherFormatOfTheirSize) {
  Array* array = array_of({2, 0, 0}, {{32}, ChannelLayout::Kind::unsigned_integer});
  const std::array<std::uint32_t, 2> bits{0x3f800000, 0x40400000};
  ASSERT_EQ(cuMemcpyHtoA_v2(array, 0, bits.data(), sizeof bits), ok);
  Resource resource{};
  resource.place = address_of(array);
  const TextureSettings settings{};
  constexpr unsigned one_f32 = 0x16, two_f32 = 0x17;
  ResourceView view{.format = one_f32, .width = 2};
  Address texture{};
  ASSERT_EQ(cuTexObjectCreate(&texture, &resource, &settings, &view), ok);
  EXPECT_EQ(sample(1.5F, texture), 3.0F);
  for (const ResourceView wrong : {ResourceView{.format = two_f32, .width = 2},
                                   {.format = one_f32, .width = 3},
                                   {.format = one_f32, .width = 2, .last_level = 1}})
    EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &settings, &wrong), Status::invalid_value);
  ASSERT_EQ(cuTexObjectGetResourceViewDesc(&view, texture), ok);
  EXPECT_EQ(view.format, one_f32);
}

TEST_F(CTextures, AnOldCopyGoesOnFromRowToRow) {
  Array* array = array_of({3, 2, 0});
  const std::array<float, 4> values{1, 2, 3, 4};
  ASSERT_EQ(cudaMemcpyToArray(array, 8, 0, values.data(), 16, Direction::host_to_device), ok);
  std::array<float, 2> column{};
  ASSERT_EQ(cudaMemcpy2DFromArray(column.data(), 4, array, 8, 0, 4, 2, Direction::device_to_host), ok);
  EXPECT_EQ(column, (std::array<float, 2>{1, 4}));
  EXPECT_EQ(cudaMemcpyToArray(array, 0, 1, values.data(), 16, Direction::host_to_device),
            Status::invalid_value);
}

TEST_F(CTextures, ArraysOfNoShapeOrFormatAreRefused) {
  Array* array = nullptr;
  for (const auto& [extent, flags] :
       std::vector<std::pair<Extent, unsigned>>{{{0, 0, 0}, 0},
                                                {{4, 0, 2}, 0},
                                                {{1 << 20, 0, 0}, 0},
                                                {{4, 4, 5}, ArrayShape::cube},
                                                {{4, 2, 6}, ArrayShape::cube},
                                                {{4, 4, 0}, ArrayShape::layered}}) {
    EXPECT_EQ(cudaMalloc3DArray(&array, &one_float, extent, flags), Status::invalid_value);
  }
  const ChannelLayout three{{8, 8, 8}, ChannelLayout::Kind::unsigned_integer};
  EXPECT_EQ(cudaMalloc3DArray(&array, &three, {4, 0, 0}, 0), Status{20});
  EXPECT_EQ(cudaMalloc3DArray(&array, &one_float, {4, 4, 0}, 0x40), Status::not_supported);
}

TEST_F(CTextures, EachLevelOfAMipmapIsAnArrayWithAllTheLayers) {
  MipmappedArray* pyramid = nullptr;
  ASSERT_EQ(cudaMallocMipmappedArray(&pyramid, &one_float, {9, 2, 5}, 99, ArrayShape::layered), ok);
  Array* level = nullptr;
  EXPECT_EQ(cuMipmappedArrayGetLevel(&level, pyramid, 4), Status::invalid_value);
  ASSERT_EQ(cuMipmappedArrayGetLevel(&level, pyramid, 2), ok);
  Extent extent{};
  ASSERT_EQ(cudaArrayGetInfo(nullptr, &extent, nullptr, level), ok);
  EXPECT_EQ(std::tuple(extent.x, extent.y, extent.z), std::tuple(2U, 1U, 5U));
  ASSERT_EQ(cuMipmappedArrayDestroy(pyramid), ok);
  EXPECT_EQ(cudaArrayGetInfo(nullptr, &extent, nullptr, level), status::invalid_handle);
}

TEST_F(CTextures, AnObjectScalesSmallIntegersAndFaultsOnceItsArrayIsFreed) {
  Array* array = array_of({2, 0, 0}, {{8}, ChannelLayout::Kind::unsigned_integer});
  ASSERT_EQ(cuMemcpyHtoA_v2(array, 0, "\x00\xff", 2), ok);
  const Resource resource{.type = Resource::Type::array, .place = address_of(array)};
  const TextureSettings settings{.filter = 1};
  Address texture{};
  const std::array<int, 18> filters_integers{0, 0, 0, 1};  // A cudaTextureDesc.
  EXPECT_EQ(cudaCreateTextureObject(&texture, &resource, &filters_integers, nullptr), Status{26});
  ASSERT_EQ(cuTexObjectCreate(&texture, &resource, &settings, nullptr), ok);
  EXPECT_EQ(sample(0.75, texture), 0.25);
  EXPECT_EQ(cuSurfObjectDestroy(texture), Status::invalid_value);
  ASSERT_EQ(cuArrayDestroy(array), ok);
  sample(0.75, texture);
  EXPECT_EQ(cuCtxSynchronize(), Status::illegal_address);
}

TEST_F(CTextures, AReferenceFollowsEachChange) {
  Reference* line = nullptr;
  EXPECT_EQ(cuModuleGetTexRef(&line, module, "word"), Status::not_found);
  ASSERT_EQ(cuModuleGetTexRef(&line, module, "line"), ok);
  const std::array<float, 2> values{8, 16};
  Array* array = array_of({2, 0, 0});
  ASSERT_EQ(cuMemcpyHtoA_v2(array, 0, values.data(), sizeof values), ok);
  ASSERT_EQ(cuTexRefSetArray(line, array, 1), ok);
  EXPECT_EQ(sample(1), 16);
  ASSERT_EQ(cuTexRefSetFilterMode(line, 1), ok);
  EXPECT_EQ(sample(1), 12);

  Address linear{};
  std::size_t offset = 0;
  ASSERT_EQ(cudaMalloc(&linear, sizeof values), ok);
  ASSERT_EQ(cudaMemcpy(pointer_to(linear), values.data(), sizeof values, Direction::inferred), ok);
  ASSERT_EQ(cuTexRefSetAddress_v2(&offset, line, linear + 4, UINT32_MAX), ok);
  EXPECT_EQ(offset, 4U);
  EXPECT_EQ(sample(1), 16);
  EXPECT_EQ(sample(2), 0);
}

}  // namespace
}  // namespace ptxemu::runtime
