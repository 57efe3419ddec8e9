// Modules, libraries and kernels; their attributes, their occupancy and the ways to launch them.
#include <unistd.h>

#include <fstream>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

struct Kernels : Calls {
  struct Configuration {
    Dim3 grid, block;
    std::size_t shared = 0;
    Handle stream = nullptr;
    const LaunchAttribute* attributes = nullptr;
    unsigned count = 0;
  };

  Kernels() { std::ofstream(path) << ptx; }
  ~Kernels() override { std::remove(path.c_str()); }

  const std::string path = testing::TempDir() + "ptxemu kernels " + std::to_string(getpid());
  int two = 2;
  std::array<void*, 3> arguments{&data, &two, &two};
};

TEST_F(Kernels, AModuleListsItsKernelsAndVariables) {
  Handle link = last<Handle>("cuLinkCreate_v2", 0, nullptr, nullptr), image = nullptr;
  succeed("cuLinkAddFile_v2", link, 1, path.c_str(), 0, nullptr, nullptr);
  last<std::size_t>("cuLinkComplete", link, &image);
  for (Handle module :
       {first<Handle>("cuModuleLoad", path.c_str()), first<Handle>("cuModuleLoadFatBinary", image)}) {
    same(first("cuModuleGetFunctionCount", module), 4);
    const auto all = first<std::array<Handle, 4>>("cuModuleEnumerateFunctions", 4, module);
    same(std::ranges::count(all, first<Handle>("cuModuleGetFunction", module, "meet")), 1);
    same(first<Handle>("cuFuncGetModule", all[3]), module);
    succeed("cuFuncLoad", all[0]);
    same(first("cuFuncIsLoaded", all[0]), 1);
    std::size_t bytes = 0;
    same(download(first<Address>("cuModuleGetGlobal_v2", &bytes, module, "table"), 2), {7, 8});
    same(bytes, 8);
    gives(500, "cuModuleGetGlobal_v2", nullptr, &bytes, module, "chair");
  }
  same(first("cuModuleGetLoadingMode"), 2);
}

TEST_F(Kernels, ALibraryDoesTheSame) {
  for (Handle library :
       {first<Handle>("cudaLibraryLoadData", ptx, nullptr, nullptr, 0, nullptr, nullptr, 0),
        first<Handle>("cudaLibraryLoadFromFile", path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0)}) {
    Handle found = first<Handle>("cudaLibraryGetKernel", library, "affine");
    same(first("cudaLibraryGetKernelCount", library), 4);
    same(std::ranges::count(first<std::array<Handle, 4>>("cudaLibraryEnumerateKernels", 4, library), found),
         1);
    same(first<Handle>("cuKernelGetLibrary", found), library);
    same(first<Handle>("cuKernelGetFunction", found),
         first<Handle>("cuModuleGetFunction", first<Handle>("cuLibraryGetModule", library), "affine"));
    holds(first<const char*>("cuKernelGetName", found), "affine");
    std::size_t offset = 0;
    same(last<std::size_t>("cuKernelGetParamInfo", found,
                           last<std::size_t>("cuKernelGetParamCount", found) - 1, &offset),
         4);
    same(offset, 12);
    succeed("cuKernelSetCacheConfig", found, 1, 0);
    gives(101, "cuKernelSetCacheConfig", found, 1, 2);
    same(download(first<Address>("cudaLibraryGetGlobal", nullptr, library, "table"), 2), {7, 8});
    same(*first<int*>("cudaLibraryGetManaged", nullptr, library, "common"), 9);
    gives(500, "cudaLibraryGetManaged", &offset, nullptr, library, "table");
    gives(500, "cudaLibraryGetUnifiedFunction", &offset, library, "affine");
    succeed("cudaLibraryUnload", library);
    gives(400, "cudaLibraryGetKernelCount", &offset, library);
  }
  holds(said(), "has been destroyed");
}

TEST_F(Kernels, TheRuntimeKnowsThemByTheirStubs) {
  holds(first<const char*>("cudaFuncGetName", &stub), "affine");
  std::size_t offset = 0;
  same(last<std::size_t>("cudaFuncGetParamCount", &stub), 3);
  same(last<std::size_t>("cudaFuncGetParamInfo", &stub, 0, &offset), 8);
  gives(invalid, "cudaFuncGetParamInfo", &stub, 3, &offset, &offset);
  same(first<std::size_t>("cudaGetSymbolSize", &table), 8);
  succeed("cudaFuncSetCacheConfig", &stub, 3);
  succeed("cudaFuncSetSharedMemConfig", &stub, 2);
  gives(invalid, "cudaFuncSetSharedMemConfig", &stub, 3);
  launch(first<Handle>("cudaGetFuncBySymbol", &stub), 1, 4, nullptr, data, 1, 1);
  succeed("cudaLaunchCooperativeKernel", &stub, Dim3{1}, Dim3{3}, &arguments, 0, nullptr);
  const Configuration two_threads{1, 2};
  succeed("cudaLaunchKernelExC", &two_threads, &stub, &arguments);
  const LaunchRequest one_thread{1, 1};
  succeed("cuLaunchKernelEx", &one_thread, affine, &arguments, nullptr);
  same(download(data), {30, 18, 10, 5});
}

TEST_F(Kernels, AnAttributeHoldsForOneDevice) {
  constexpr int dynamic_shared = 8, usual = 48 << 10, more = 100 << 10;
  Handle found = first<Handle>("cudaGetKernel", &stub);
  const auto on_each = [&] {
    return Ints{first("cuKernelGetAttribute", dynamic_shared, found, 0),
                first("cuKernelGetAttribute", dynamic_shared, found, 1)};
  };
  succeed("cudaFuncSetAttribute", &stub, dynamic_shared, more);
  same(on_each(), {more, usual});
  succeed("cudaLaunchKernel", &stub, Dim3{1}, Dim3{1}, &arguments, more, nullptr);
  succeed("cudaSetDevice", 1);
  data = upload({1});
  gives(invalid, "cudaLaunchKernel", &stub, Dim3{1}, Dim3{1}, &arguments, more, nullptr);
  holds(said(), "raise its attribute");
  succeed("cudaKernelSetAttributeForDevice", found, dynamic_shared, usual, 0);
  succeed("cuKernelSetAttribute", dynamic_shared, more, found, 1);
  same(on_each(), {usual, more});
  succeed("cudaLaunchKernel", &stub, Dim3{1}, Dim3{1}, &arguments, more, nullptr);
}

// An SM has 2,048 threads and 228 KiB of shared memory, of which each block takes 1 KiB more than it asks
// for.
TEST_F(Kernels, OccupancyFollowsFromThreadsAndSharedMemory) {
  same(first("cudaOccupancyMaxActiveBlocksPerMultiprocessor", &stub, 256, 0), 8);
  same(first("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", &stub, 256, 37 << 10, 1), 6);
  same(first<std::size_t>("cudaOccupancyAvailableDynamicSMemPerBlock", &stub, 6, 256), 37 << 10);
  int block = 0;
  same(first("cuOccupancyMaxPotentialBlockSizeWithFlags", &block, affine, nullptr, 0, 512, 0), 4 * 132);
  same(block, 512);
  const LaunchAttribute pairs{LaunchAttribute::Id::cluster, {2, 1, 1}};
  const Configuration wide{2, 1024, 0, nullptr, &pairs, 1};
  same(first("cudaOccupancyMaxActiveClusters", &stub, &wide), 132);
  same(first("cudaOccupancyMaxPotentialClusterSize", &stub, &wide), 8);
}

TEST_F(Kernels, ALaunchCanBeStagedCallByCall) {
  succeed("cuFuncSetBlockShape", affine, 2, 1, 1);
  succeed("cuParamSetv", affine, 0, &data, 8);
  succeed("cuParamSeti", affine, 8, 0);
  succeed("cuParamSetf", affine, 12, 1.0f);
  succeed("cuParamSetSize", affine, 16);
  succeed("cuLaunchGrid", affine, 1, 1);
  same(download(data), {0x3f800000, 0x3f800000, 3, 4});
  succeed("cuFuncSetSharedSize", affine, 49 << 10);
  gives(invalid, "cuLaunchGridAsync", affine, 1, 1, nullptr);
  holds(said(), "50,176 bytes of dynamic shared memory");
}

TEST_F(Kernels, ATensorMapCanBeGivenAnotherAddress) {
  struct alignas(64) Map {
    bool operator==(const Map&) const = default;
    std::array<char, 128> bytes;
  };
  const auto one = first<Address>("cudaMalloc", 4096), other = first<Address>("cudaMalloc", 4096);
  const std::array<std::uint64_t, 3> sizes{16, 8, 8}, strides{64, 512};
  const std::array<int, 3> box{16, 2, 2}, ones{1, 1, 1}, zeros{};
  const auto tiled = [&](Address at) {
    return first<Map>("cuTensorMapEncodeTiled", 2, 3, at, &sizes, &strides, &box, &ones, 0, 0, 0, 0);
  };
  const auto unfolded = [&](Address at) {
    return first<Map>("cuTensorMapEncodeIm2col", 2, 3, at, &sizes, &strides, &zeros, &zeros, 16, 8, &ones, 0,
                      0, 0, 0);
  };
  for (auto [map, wanted] : {std::pair(tiled(one), tiled(other)), {unfolded(one), unfolded(other)}}) {
    same(map == wanted, false);
    succeed("cuTensorMapReplaceAddress", &map, other);
    same(last("cuTensorMapSetAllocationClass", &map, 2), 1);
    same(map == wanted, true);
  }
  Map map{};
  gives(invalid, "cuTensorMapEncodeTiled", &map, 2, 3, one + 4, &sizes, &strides, &box, &ones, 0, 0, 0, 0);
  gives(801, "cuTensorMapEncodeIm2colWide", &map, 2, 3, one, &sizes, &strides, 0, 0, 16, 8, &ones, 0, 0, 2, 0,
        0);
  holds(said(), "sm_100");
}

}  // namespace
}  // namespace ptxemu::driver
