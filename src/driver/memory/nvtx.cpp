// NVTX's memory calls, by which a pool tells tools of its parts. NVTX loads the library that
// NVTX_INJECTION64_PATH names, and gives it a table to fill.

#include <algorithm>
#include <array>

#include "driver/core/state.hpp"
#include "driver/telling/caller.hpp"
#include "ptxemu/pool.hpp"

namespace ptxemu::driver {
namespace nvtx {
namespace {

constexpr std::uint32_t of_addresses = 1;  // The one type of a heap or a region that we know.

struct Range {
  std::size_t bytes;
  Address first;
};

struct HeapDescription {
  std::uint32_t header[2];
  std::uint32_t usage, type;
  std::size_t range_bytes;
  const Range* range;
};

template <class Element>
struct List {
  const Element& operator[](std::size_t index) const {
    return in(reinterpret_cast<const Element*>(&in(elements) + index * element_bytes));
  }

  std::size_t count, element_bytes;
  const std::byte* elements;
};

// The handle of a region is its address.
struct NewRegions {
  std::uint32_t header, type;
  const void* heap;
  List<Range> ranges;
  Address* handles;
};

template <class Element>
struct Batch {
  std::uint32_t header, type;
  List<Element> list;
};

struct Heap : Object {
  explicit Heap(PoolRange its_range) : range(its_range) {}

  PoolRange range;
};

// Before cuInit there is no memory to speak of. These calls have no way to fail.
Heap* register_heap(void*, const HeapDescription* description) {
  constexpr std::uint32_t sub_allocator = 1;
  Heap* heap = nullptr;
  query([&] {
    require(in(description).usage == sub_allocator && description->type == of_addresses);
    heap = state().objects.make<Heap>(PoolRange{in(description->range).first, description->range->bytes});
    add_pool(device(), heap->range);
  });
  return heap;
}

void unregister_heap(void*, Heap* heap) {
  query([&] {
    if (!find_object<Heap>(heap)) return;
    remove_pool(device(), heap->range);
    heap->destroy();
  });
}

void reset_heap(void*, Heap* heap) {
  query([&] {
    if (find_object<Heap>(heap)) free_all_parts(device(), heap->range);
  });
}

void set_parts(const List<Range>& ranges, Address* handles) {
  const HostSite origin = call_site();
  for (std::size_t index = 0; index < ranges.count; ++index) {
    set_part(device(), ranges[index].first, ranges[index].bytes, origin);
    if (handles) handles[index] = ranges[index].first;
  }
}

void register_regions(void*, const NewRegions* regions) {
  query([&] {
    if (in(regions).type == of_addresses) set_parts(regions->ranges, regions->handles);
  });
}

void resize_regions(void*, const Batch<Range>* batch) {
  query([&] {
    if (in(batch).type == of_addresses) set_parts(batch->list, nullptr);
  });
}

void unregister_regions(void*, const Batch<Address>* batch) {
  query([&] {
    for (std::size_t index = 0; index < in(batch).list.count; ++index)
      free_part(device(), batch->list[index]);
  });
}

}  // namespace

struct Extension {
  struct Segment {
    std::size_t id, count;
    void** functions;
  };

  std::uint16_t version, bytes, id, compatibility;
  std::size_t count;
  const Segment* segments;
};

}  // namespace nvtx

// The calls that it leaves out, such as those for permissions, do nothing.
PTXEMU_ENTRY int InitializeInjectionNvtxExtension(const nvtx::Extension* extension) {
  constexpr std::uint16_t of_memory = 1;
  const std::array functions{
      reinterpret_cast<void*>(nvtx::register_heap),  reinterpret_cast<void*>(nvtx::unregister_heap),
      reinterpret_cast<void*>(nvtx::reset_heap),     reinterpret_cast<void*>(nvtx::register_regions),
      reinterpret_cast<void*>(nvtx::resize_regions), reinterpret_cast<void*>(nvtx::unregister_regions)};
  if (extension->id != of_memory || extension->count == 0 || extension->segments->count < functions.size())
    return 0;
  std::ranges::copy(functions, extension->segments->functions);
  return 1;
}

}  // namespace ptxemu::driver
