// Allocations of each kind, what can be asked of them, and the ways to copy and fill them.
#include <unistd.h>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

using Allocating = Calls;
using Copying = Calls;
using Triple = std::array<std::size_t, 3>;

struct Pitched {
  Address address;
  std::size_t pitch, width, height;
};
struct BoxEnd {
  Handle array;
  Triple position;
  Pitched pointer;
};
struct Box {
  BoxEnd from, to;
  Triple extent;
  int direction;
};

template <class T = int>
T attribute_at(Address address, int attribute) {
  return first<T>("cuPointerGetAttribute", attribute, address);
}

TEST_F(Allocating, EachKindOfPointerSaysWhatItIs) {
  struct Facts {
    int type, ordinal;
    Address on_device, on_host;
  };
  Ints own(4);
  const auto pinned = first<Address>("cudaHostAlloc", 16, 1),
             managed = first<Address>("cudaMallocManaged", 16, 1);
  const auto facts = [](Address of) {
    const auto found = first<Facts>("cudaPointerGetAttributes", of);
    return Ints{found.type, found.on_device == of, found.on_host == of};
  };
  same(facts(data + 4), {2, 1, 0});
  same(facts(pinned), {1, 1, 1});
  same(facts(managed), {3, 1, 1});
  same(facts(address_of(own.data()))[0], 0);
  same(first("cudaHostGetFlags", pinned) & 1, 1);
  same(attribute_at<Address>(data + 4, 11), data);
  same({attribute_at<bool>(data, 10), attribute_at<bool>(managed, 10), attribute_at(data, 16)}, {1, 0, 3});
  const std::array keys{1, 12};
  Handle owner = nullptr;
  std::size_t bytes = 0;
  const std::array<void*, 2> places{&owner, &bytes};
  succeed("cuPointerGetAttributes", 2, &keys, &places, data);
  same(owner == context && bytes == 16, true);
  succeed("cudaFreeHost", pinned);
  gives(invalid, "cuPointerGetAttribute", &bytes, 2, pinned);
}

TEST_F(Allocating, KernelsCannotWriteWhatIsRegisteredForReading) {
  Ints own(4);
  succeed("cudaHostRegister", own.data(), 16, 8);
  const auto seen = first<Address>("cudaHostGetDevicePointer", own.data(), 0);
  same(attribute_at(seen, 16), 1);
  succeed("cudaHostUnregister", own.data());
  gives(invalid, "cudaHostGetDevicePointer", &data, own.data(), 0);
  succeed("cudaHostRegister", own.data(), 16, 8);
  launch(affine, 1, 4, nullptr, seen, 1, 1);
  gives(700, "cudaDeviceSynchronize");
  holds(said(), "may only read");
}

TEST_F(Allocating, SynchronousCallsWaitForMemoryThatIsMarkedSo) {
  const unsigned yes = 1;
  const Address source = upload({5, 6, 7, 8});
  Handle stream = new_stream();
  same(attribute_at<bool>(data, 6), false);
  succeed("cuPointerSetAttribute", &yes, 6, data);
  same(attribute_at<bool>(data, 6), true);
  for (const bool copies : {false, true}) {
    copies ? succeed("cudaMemcpy", data, source, 16, within_device) : succeed("cudaMemset", data, 0, 16);
    step(1, 1, stream);
    succeed("cudaStreamSynchronize", stream);
  }
  same(download(data), {6, 7, 8, 9});
}

TEST_F(Allocating, APoolCountsWhatIsInUseUpToItsSize) {
  const std::array<int, 22> properties{1, 0, 1, 0, 0, 0, 32 << 20};
  Handle usual = first<Handle>("cudaDeviceGetDefaultMemPool", 0),
         pool = first<Handle>("cudaMemPoolCreate", &properties);
  succeed("cudaDeviceSetMemPool", 0, pool);
  same(first<Handle>("cudaMemGetMemPool", &device0, 1), pool);
  const auto memory = first<Address>("cudaMallocAsync", 20 << 20, nullptr);
  same(attribute_at<Handle>(memory, 17), pool);
  gives(2, "cudaMallocAsync", &data, 20 << 20, nullptr);
  succeed("cudaFreeAsync", memory, nullptr);
  std::uint64_t value = 0;
  same(last<std::uint64_t>("cudaMemPoolGetAttribute", pool, 8), 20 << 20);
  succeed("cudaMemPoolSetAttribute", pool, 8, &value);
  same(last<std::uint64_t>("cudaMemPoolGetAttribute", pool, 8), 0);
  succeed("cudaMemPoolSetAttribute", pool, 4, &(value = 77));
  gives(invalid, "cudaMemPoolSetAttribute", pool, 8, &value);
  same(last<std::uint64_t>("cudaMemPoolGetAttribute", pool, 4), 77);
  succeed("cudaMemPoolTrimTo", pool, 0);
  same(last<std::uint64_t>("cudaMemPoolGetAttribute", pool, 5), 0);
  const AccessRule for_peer{device1, 3};
  same(first("cudaMemPoolGetAccess", pool, &device1), 0);
  succeed("cudaMemPoolSetAccess", pool, &for_peer, 1);
  same(first("cudaMemPoolGetAccess", pool, &device1), 3);
  gives(invalid, "cudaMemSetMemPool", &device1, 1, pool);
  succeed("cudaMemSetMemPool", &device0, 1, pool);
  succeed("cudaMemPoolDestroy", pool);
  same(first<Handle>("cudaDeviceGetMemPool", 0), usual);
  same(first<Handle>("cudaMemGetDefaultMemPool", &device0, 1), usual);
}

TEST_F(Allocating, ManagedMemoryKeepsItsAdviceAndItsPlace) {
  constexpr std::size_t page = 1 << 16, zero = 0;
  const auto managed = first<Address>("cudaMallocManaged", 4 * page, 1), last_page = managed + 3 * page;
  Handle stream = new_stream();
  succeed("cudaMemAdvise", managed, page, 1, device0);
  succeed("12:cudaMemAdvise", managed, 2 * page, 3, 1);
  same({first("cudaMemRangeGetAttribute", 4, 1, managed, page),
        first("cudaMemRangeGetAttribute", 4, 1, managed, 2 * page)},
       {1, 0});
  succeed("cudaMemPrefetchAsync", managed, 2 * page, device1, 0, stream);
  succeed("cudaMemPrefetchBatchAsync", &last_page, &page, 1, &device0, &zero, 1, 0, stream);
  Ints answers(2);
  const std::array<int*, 2> places{&answers[0], &answers[1]};
  const std::array<std::size_t, 2> rooms{4, 4};
  const std::array preferred_and_prefetched{2, 4};
  succeed("cudaMemRangeGetAttributes", &places, &rooms, &preferred_and_prefetched, 2, managed, 2 * page);
  same(answers, {1, 1});
  Ints locations(8);
  succeed("cudaMemGetLocationInfo", managed, 4 * page, page, 0, locations.data());
  same(locations, {1, 1, 1, 1, 2, 0, 1, 0});
  gives(invalid, "cudaMemGetLocationInfo", data, 4, 4, 0, locations.data());
  succeed("cudaStreamAttachMemAsync", stream, managed, 0, 4);
  gives(invalid, "cudaStreamAttachMemAsync", stream, managed, page, 4);
  succeed("cudaMemsetAsync", managed, 1, 4 * page, stream);
  succeed("cudaMemDiscardAndPrefetchBatchAsync", &last_page, &page, 1, &on_host, &zero, 1, 0, stream);
  same(first("cudaMemRangeGetAttribute", 4, 4, last_page, page), -1);
  succeed("cudaMemDiscardBatchAsync", &managed, &page, 1, 0, stream);
  gives(invalid, "cudaMemDiscardBatchAsync", &managed, &page, 1, 0, nullptr);
}

TEST_F(Allocating, PhysicalMemoryGoesThroughAFileAndIsUnmappedWhole) {
  const PoolProperties shareable{AllocationType::pinned, 1, device0};
  const auto size = 2 * first<std::int64_t>("cuMemGetAllocationGranularity", &shareable, 0);
  Handle memory = first<Handle>("cuMemCreate", size, &shareable, 0);
  same(first<std::array<int, 8>>("cuMemGetAllocationPropertiesFromHandle", memory)[1], 1);
  const int file = first("cuMemExportToShareableHandle", memory, 1, 0);
  const auto start = first<Address>("cuMemAddressReserve", 2 * size, 0, 0, 0);
  succeed("cuMemMap", start, size, 0, memory, 0);
  succeed("cuMemMap", start + size, size, 0, first<Handle>("cuMemImportFromShareableHandle", file, 1), 0);
  close(file);
  const AccessRule writes{device0, 3}, reads{device0, 1};
  succeed("cuMemSetAccess", start, size, &writes, 1);
  succeed("cuMemSetAccess", start + size, size, &reads, 1);
  same(first<std::uint64_t>("cuMemGetAccess", &device0, start + size), 1);
  same(attribute_at(start + size, 16), 1);
  same(first<Handle>("cuMemRetainAllocationHandle", start + 8), memory);
  succeed("cuMemcpyDtoD_v2", start, data, 16);
  same(download(start + size), {1, 2, 3, 4});
  for (const Address half : {start, start + size / 2}) gives(invalid, "cuMemUnmap", half, size / 2);
  holds(said(), "only whole mappings");
  succeed("cuMemUnmap", start, 2 * size);
}

TEST_F(Copying, EachMemsetHasItsElementsAndItsRows) {
  struct Row {
    const char *name, *in_stream;
    bool has_rows;
    Ints wanted;
  };
  for (const Row& row : {Row{"cuMemsetD8_v2", "cuMemsetD8Async", false, {0x0505, 0, 0, 0}},
                         Row{"cuMemsetD16_v2", "cuMemsetD16Async", false, {0x50005, 0, 0, 0}},
                         Row{"cuMemsetD32_v2", "cuMemsetD32Async", false, {5, 5, 0, 0}},
                         Row{"cuMemsetD2D8_v2", "cuMemsetD2D8Async", true, {0x0505, 0, 0x0505, 0}},
                         Row{"cuMemsetD2D16_v2", "cuMemsetD2D16Async", true, {0x50005, 0, 0x50005, 0}},
                         Row{"cuMemsetD2D32_v2", "cuMemsetD2D32Async", true, {5, 5, 5, 5}},
                         Row{"cudaMemset", "cudaMemsetAsync", false, {0x0505, 0, 0, 0}},
                         Row{"cudaMemset2D", "cudaMemset2DAsync", true, {0x0505, 0, 0x0505, 0}}}) {
    for (const char* name : {row.name, row.in_stream}) {
      SCOPED_TRACE(name);
      const Address to = upload({0, 0, 0, 0});
      row.has_rows ? succeed(name, to, 8, 5, 2, 2, nullptr) : succeed(name, to, 5, 2, nullptr);
      same(download(to), row.wanted);
    }
  }
  for (const char* name : {"cudaMemset3D", "cudaMemset3DAsync"}) {
    const Address to = upload({0, 0, 0, 0});
    succeed(name, Pitched{to, 4, 4, 2}, 5, Triple{1, 1, 2}, nullptr);
    same(download(to), {5, 0, 5, 0});
  }
}

// Each takes the first and the third word, as two rows or as two copies, or else the first two.
TEST_F(Copying, EachCopyMovesItsBytes) {
  Address to{};
  const auto each = [&](std::initializer_list<const char*> names, const Ints& wanted,
                        const std::function<void(const char*)>& copy) {
    for (const char* name : names) {
      SCOPED_TRACE(name);
      to = upload({0, 0, 0});
      copy(name);
      same(download(to, 3), wanted);
    }
  };
  const Ints line{1, 2, 0}, rows{1, 3, 0};
  Handle stream = first<Handle>("cudaStreamCreate");
  const CopyAttributes in_order{SourceOrder::stream};
  each({"cuMemcpy", "cuMemcpyAsync", "cuMemcpyDtoD_v2", "cuMemcpyDtoDAsync_v2"}, line,
       [&](const char* name) { succeed(name, to, data, 8, stream); });
  each({"cuMemcpyPeer", "cuMemcpyPeerAsync"}, line,
       [&](const char* name) { succeed(name, to, context, data, context, 8, stream); });
  each({"cudaMemcpyPeer", "cudaMemcpyPeerAsync"}, line,
       [&](const char* name) { succeed(name, to, 0, data, 0, 8, stream); });
  each({"cudaMemcpyWithAttributesAsync"}, line,
       [&](const char* name) { succeed(name, to, data, 8, &in_order, stream); });
  each({"cudaMemcpyFromSymbolAsync"}, {7, 1, 0}, [&](const char* name) {
    succeed("cudaMemcpyToSymbolAsync", &table, data, 4, 4, within_device, stream);
    succeed(name, to, &table, 8, 0, within_device, stream);
  });
  each({"cudaMemcpy2D", "cudaMemcpy2DAsync"}, rows,
       [&](const char* name) { succeed(name, to, 4, data, 8, 4, 2, within_device, stream); });
  each({"cuMemcpy2D_v2", "cuMemcpy2DAsync_v2", "cuMemcpy2DUnaligned_v2"}, rows, [&](const char* name) {
    const Copy2D copy{{.type = MemoryType::device, .device = data, .pitch = 8},
                      {.type = MemoryType::device, .device = to, .pitch = 4},
                      4,
                      2};
    succeed(name, &copy, stream);
  });
  each({"cuMemcpy3D_v2", "cuMemcpy3DPeer", "cuMemcpy3DPeerAsync"}, rows, [&](const char* name) {
    const Copy copy{{.type = MemoryType::device, .device = data, .pitch = 4, .height = 2},
                    {.type = MemoryType::device, .device = to, .pitch = 4, .height = 1},
                    4,
                    1,
                    2};
    succeed(name, &copy, stream);
  });
  each({"cudaMemcpy3D", "cudaMemcpy3DAsync"}, rows, [&](const char* name) {
    const Box box{{.pointer = {data, 4, 4, 2}}, {.pointer = {to, 4, 4, 1}}, {4, 1, 2}, within_device};
    succeed(name, &box, stream);
  });
  each({"cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync"}, rows, [&](const char* name) {
    const struct {
      BoxEnd from;
      int from_device;
      BoxEnd to;
      int to_device;
      Triple extent;
    } box{{.pointer = {data, 4, 4, 2}}, 0, {.pointer = {to, 4, 4, 1}}, 0, {4, 1, 2}};
    succeed(name, &box, stream);
  });
  const auto batch = [&] {
    return std::array{BatchCopy{{1, data, {8}}, {1, to}, {4, 2, 1}, SourceOrder::stream}};
  };
  each({"cudaMemcpy3DBatchAsync"}, rows,
       [&](const char* name) { succeed(name, 1, batch().data(), 0, stream); });
  each({"cudaMemcpy3DWithAttributesAsync"}, rows,
       [&](const char* name) { succeed(name, batch().data(), 0, stream); });
  each({"cudaMemcpyBatchAsync"}, rows, [&](const char* name) {
    const std::array targets{to, to + 4}, sources{data, data + 8};
    const Triple sizes{4, 4}, firsts{};
    succeed(name, &targets, &sources, &sizes, 2, &in_order, &firsts, 1, stream);
  });
}

TEST_F(Allocating, RowsGetAnAlignedPitch) {
  const auto volume = first<Pitched>("cudaMalloc3D", Triple{10, 3, 2});
  std::size_t pitch = 0;
  first<Address>("cuMemAllocPitch_v2", &pitch, 513, 2, 4);
  same(volume.pitch == 512 && volume.width == 10 && volume.height == 3 && pitch == 1024, true);
  same(attribute_at<std::size_t>(volume.address, 12), 512 * 3 * 2);
  gives(invalid, "cuMemAllocPitch_v2", &data, &pitch, 513, 2, 2);
}

}  // namespace
}  // namespace ptxemu::driver
