// Arrays and their copies; texture and surface objects; and references.
#include "calls/by_name.hpp"
#include "driver/abi/texture_api.hpp"

namespace ptxemu::driver {
namespace {

struct Arrays : Calls {
  static constexpr std::array<int, 5> one_int{32, 0, 0, 0, 0};
  static constexpr TexelFormat of_ints{ArrayFormat::s32, 1};

  static Handle filled(int width, int height, int flags = 0) {
    Handle array = first<Handle>("cudaMallocArray", &one_int, width, height, flags);
    const Ints zeros(4);
    succeed("cudaMemcpyToArray", array, 0, 0, zeros.data(), 16, to_device);
    return array;
  }
  static Ints contents(Handle array) {
    Ints values(4);
    succeed("cudaMemcpyFromArray", values.data(), array, 0, 0, 16, to_host);
    return values;
  }
  static Handle mipmapped() {
    return first<Handle>("cudaMallocMipmappedArray", &one_int, std::array<std::size_t, 3>{8, 4}, 2, 0);
  }
};

TEST_F(Arrays, EachSaysItsShapeAndIsNeitherSparseNorPlanar) {
  const ArrayShape2D flat{3, 2, of_ints};
  Handle array = first<Handle>("cuArrayCreate_v2", &flat), levels = mipmapped();
  same(first<ArrayShape2D>("cuArrayGetDescriptor_v2", array).height, 2);
  same(first<std::array<int, 5>>("cudaGetChannelDesc", array) == one_int, true);
  same(first<ArrayShape>("cuArray3DGetDescriptor_v2", first<Handle>("cudaGetMipmappedArrayLevel", levels, 1))
           .width,
       4);
  std::array<std::size_t, 16> answer{};
  gives(invalid, "cudaGetMipmappedArrayLevel", &answer, levels, 2);
  for (const char* name :
       {"cudaArrayGetSparseProperties", "cudaArrayGetMemoryRequirements", "cudaArrayGetPlane"})
    gives(invalid, name, &answer, array, 0);
  for (const char* name :
       {"cudaMipmappedArrayGetSparseProperties", "cudaMipmappedArrayGetMemoryRequirements"})
    gives(invalid, name, &answer, levels, 0);
  same(first<std::size_t>("cudaDeviceGetTexture1DLinearMaxWidth", &one_int, 0), 1 << 28);
  same(first<std::size_t>("cuDeviceGetTexture1DLinearMaxWidth", 0x20, 4, 0), 1 << 28);
  succeed("cudaFreeArray", array);
  succeed("cudaFreeMipmappedArray", levels);
  gives(400, "cudaGetChannelDesc", &answer, array);
  gives(400, "cudaGetMipmappedArrayLevel", &answer, levels, 0);
  holds(said(), "has been destroyed");
}

TEST_F(Arrays, TheRuntimeCopiesRectanglesAndRuns) {
  Handle one = filled(2, 2), other = filled(2, 2);
  succeed("cudaMemcpy2DToArray", one, 4, 0, data, 8, 4, 2, within_device);
  succeed("cudaMemcpy2DToArrayAsync", one, 0, 1, data + 12, 8, 4, 1, within_device, nullptr);
  same(contents(one), {0, 1, 4, 3});
  succeed("cudaMemcpy2DArrayToArray", other, 0, 0, one, 4, 0, 4, 2, within_device);
  same(contents(other), {1, 0, 3, 0});
  succeed("cudaMemcpyArrayToArray", other, 4, 0, one, 0, 1, 8, within_device);
  succeed("cudaMemcpyToArrayAsync", other, 4, 1, data + 4, 4, within_device, nullptr);
  succeed("cudaMemcpyFromArrayAsync", data, other, 4, 0, 12, within_device, nullptr);
  same(download(data), {4, 3, 2, 4});
  succeed("cudaMemcpy2DFromArrayAsync", data, 12, one, 4, 0, 4, 2, within_device, nullptr);
  same(download(data), {1, 3, 2, 3});
}

TEST_F(Arrays, ASingleRowNeedsNoPitch) {
  Handle array = filled(2, 2);
  succeed("cudaMemcpy2DToArray", array, 0, 0, data, 0, 8, 1, within_device);
  succeed("cudaMemcpy2DToArray", array, 0, 1, data + 8, 0, 8, 1, within_device);
  same(contents(array), {1, 2, 3, 4});
  gives(12, "cudaMemcpy2DToArray", array, 0, 0, data, 0, 8, 2, within_device);
  holds(said(), "invalid pitch");
}

TEST_F(Arrays, TheDriverCopiesPartsOfARow) {
  Handle one = filled(4, 0), other = filled(4, 0);
  Ints values{9, 9, 9};
  succeed("cuMemcpyDtoA_v2", one, 4, data, 8);
  succeed("cuMemcpyHtoAAsync_v2", one, 12, values.data(), 4, nullptr);
  succeed("cuMemcpyAtoA_v2", other, 0, one, 4, 12);
  succeed("cuMemcpyAtoD_v2", data, other, 8, 8);
  same(download(data), {9, 0, 3, 4});
  succeed("cuMemcpyAtoH_v2", values.data(), other, 4, 4);
  succeed("cuMemcpyAtoHAsync_v2", &values[1], other, 0, 4, nullptr);
  same(values, {2, 1, 9});
}

TEST_F(Arrays, AnObjectGivesBackWhatItWasMadeOf) {
  using Words = std::array<std::uint64_t, 18>;
  using Settings = std::array<int, 18>;
  const Words texels{0, reinterpret_cast<std::uint64_t>(filled(2, 2, 2))};
  const Settings settings{1, 3, 2, 0, 0, 0, 0, 0, 0, 0, 1};
  const ResourceView view{.format = 13, .width = 2, .height = 2};
  const auto texture = first<Address>("cudaCreateTextureObject", &texels, &settings, &view),
             surface = first<Address>("cudaCreateSurfaceObject", &texels);
  same(first<Words>("cudaGetTextureObjectResourceDesc", texture) == texels, true);
  same(first<Words>("cudaGetSurfaceObjectResourceDesc", surface) == texels, true);
  same(first<Settings>("cudaGetTextureObjectTextureDesc", texture) == settings, true);
  same(first<Words>("cudaGetTextureObjectResourceViewDesc", texture)[0] & 0xff, 13);
  same(first<Words>("cuTexObjectGetResourceDesc", texture)[1], texels[1]);
  same(first<Words>("cuSurfObjectGetResourceDesc", first<Address>("cuSurfObjectCreate", &texels))[1],
       texels[1]);
  same(first<std::array<int, 26>>("cuTexObjectGetTextureDesc", texture)[4], 3);
  for (const int status : {0, invalid}) {
    gives(status, "cudaDestroyTextureObject", texture);
    gives(status, "cudaDestroySurfaceObject", surface);
  }
  holds(said(), "has been destroyed");
}

TEST_F(Arrays, AReferenceGivesBackWhatItWasSetTo) {
  Handle reference = first<Handle>("cuTexRefCreate"), array = filled(2, 2), levels = mipmapped();
  for (const auto& [set, get, value] : {std::tuple("cuTexRefSetFlags", "cuTexRefGetFlags", 2),
                                        {"cuTexRefSetFilterMode", "cuTexRefGetFilterMode", 1},
                                        {"cuTexRefSetMipmapFilterMode", "cuTexRefGetMipmapFilterMode", 1},
                                        {"cuTexRefSetMaxAnisotropy", "cuTexRefGetMaxAnisotropy", 4}}) {
    succeed(set, reference, value);
    same(first(get, reference), value);
    succeed(set, reference, 0);
  }
  int channels = 0;
  float greatest = 0;
  const std::array<float, 4> colour{1, 2, 3, 4};
  succeed("cuTexRefSetAddressMode", reference, 1, 2);
  succeed("cuTexRefSetFormat", reference, 2, 4);
  succeed("cuTexRefSetBorderColor", reference, &colour);
  succeed("cuTexRefSetMipmapLevelBias", reference, 0.5f);
  succeed("cuTexRefSetMipmapLevelClamp", reference, 1.0f, 2.0f);
  same({first("cuTexRefGetAddressMode", reference, 1), first("cuTexRefGetFormat", &channels, reference),
        channels},
       {2, 2, 4});
  same(first<std::array<float, 4>>("cuTexRefGetBorderColor", reference) == colour, true);
  same(first<float>("cuTexRefGetMipmapLevelBias", reference) == 0.5f, true);
  same(first<float>("cuTexRefGetMipmapLevelClamp", &greatest, reference) == 1 && greatest == 2, true);
  const ArrayShape2D row{4, 1, of_ints};
  succeed("cuTexRefSetAddress2D_v3", reference, &row, data, 32);
  same(first<Address>("cuTexRefGetAddress_v2", reference), data);
  succeed("cuTexRefSetArray", reference, array, 1);
  same(first<Handle>("cuTexRefGetArray", reference), array);
  succeed("cuTexRefSetMipmappedArray", reference, levels, 1);
  same(first<Handle>("cuTexRefGetMipmappedArray", reference), levels);
  gives(invalid, "cuTexRefGetArray", &array, reference);
  succeed("cuParamSetTexRef", affine, -1, reference);
  for (const int status : {0, invalid}) gives(status, "cuTexRefDestroy", reference);

  Handle module = first<Handle>("cuModuleLoadData",
                                ".version 7.0\n.target sm_75\n.address_size 64\n.global .surfref sheet;");
  Handle sheet = first<Handle>("cuModuleGetSurfRef", module, "sheet");
  gives(invalid, "cuSurfRefSetArray", sheet, array, 0);
  holds(said(), "SURFACE_LDST");
  succeed("cuSurfRefSetArray", sheet, array = filled(2, 2, 2), 0);
  same(first<Handle>("cuSurfRefGetArray", sheet), array);
}

}  // namespace
}  // namespace ptxemu::driver
