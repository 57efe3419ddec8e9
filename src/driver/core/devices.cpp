// The devices, which are all alike: their names and their attributes.

#include "driver/core/devices.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#include <boost/algorithm/string/case_conv.hpp>
#include "driver/core/state.hpp"

namespace ptxemu::driver {
namespace {

// What is not set is 0: the device lacks it. Clocks, caches and the sizes of textures are an H100's.
class AttributeTable {
 public:
  explicit AttributeTable(const Gpu& card) {
    using enum Attribute;
    const Limits& most = card.limits;
    const auto from_sm = [&](int sm) -> unsigned { return card.sm >= sm; };
    set(threads_per_block, {most.threads_per_block});
    set(block_x, {most.block.x, most.block.y, most.block.z});
    set(grid_x, {most.grid.x, most.grid.y, most.grid.z});
    set(shared_per_block, {most.shared_static});
    set(shared_opt_in, {most.shared_opt_in});
    set(shared_per_sm, {most.shared_per_sm});
    set(reserved_shared, {1024 * from_sm(80)});
    set(constant_bytes, {most.constant});
    set(registers_per_block, {most.registers_per_block});
    set(registers_per_sm, {most.registers_per_sm});
    set(threads_per_sm, {most.threads_per_sm});
    set(blocks_per_sm, {most.blocks_per_sm});
    set(sm_count, {card.sm_count});
    set(major, {unsigned(card.sm / 10), unsigned(card.sm % 10)});
    set(warp_size, {32});
    set(max_pitch, {0x7fffffff});
    set(clock_khz, {1980000});
    set(memory_clock_khz, {2619000});
    set(bus_bits, {5120});
    set(l2_bytes, {50 << 20});
    set(persisting_l2_bytes, {(30 << 20) * from_sm(80)});
    set(access_window_bytes, {(128 << 20) * from_sm(80)});
    set(copy_engines, {3});
    set(double_precision_ratio, {2});
    set(sync_domains, {card.sm >= 90 ? 4u : 1u});

    set(numa_node, {~0u});
    for (const Attribute always : {overlaps_copies, maps_host_memory, registers_host_memory,
                                   registers_read_only, wide_stream_values, waits_for_nor}) {
      set(always, {1});
    }
    for (const Attribute fermi : {concurrent_kernels, has_ecc, ipc_events, unified_addressing, gathers,
                                  caches_globals, caches_locals, host_pointer_for_registered}) {
      set(fermi, {from_sm(20)});
    }
    for (const Attribute kepler :
         {managed_memory, virtual_memory, file_handles, memory_pools, pool_handle_types})
      set(kepler, {from_sm(30)});
    set(stream_priorities, {from_sm(35)});
    for (const Attribute pascal :
         {preemption, concurrent_managed_access, cooperative_launch, cooperative_multi_device}) {
      set(pascal, {from_sm(60)});
    }
    for (const Attribute hopper : {cluster_launch, tensor_maps, multicast}) set(hopper, {from_sm(90)});
    set_image_limits();
  }

  int operator[](Attribute attribute) const { return values_.at(static_cast<std::size_t>(attribute)); }

 private:
  void set(Attribute first, std::initializer_list<unsigned> run) {
    std::ranges::copy(run, values_.begin() + static_cast<int>(first));
  }

  void set_image_limits() {
    using enum Attribute;
    set(texture_alignment, {512});
    set(surface_alignment, {512});
    set(texture_pitch_alignment, {32});
    set(texture_1d, {131072});
    set(texture_1d_linear, {1 << 28});
    set(texture_2d_linear, {131072, 65000, 2097120});
    set(texture_3d_alternate, {8192, 8192, 32768});
    for (const Attribute kind : {texture_1d_mipmapped, texture_cube, surface_1d, surface_cube})
      set(kind, {32768});
    for (const Attribute kind : {texture_2d, surface_2d}) set(kind, {131072, 65536});
    for (const Attribute kind : {texture_gather, texture_2d_mipmapped}) set(kind, {32768, 32768});
    for (const Attribute kind : {texture_3d, surface_3d}) set(kind, {16384, 16384, 16384});
    for (const Attribute kind : {texture_1d_layered, surface_1d_layered}) set(kind, {32768, 2048});
    for (const Attribute kind : {texture_2d_layered, surface_2d_layered}) set(kind, {32768, 32768, 2048});
    for (const Attribute kind : {texture_cube_layered, surface_cube_layered}) set(kind, {32768, 2046});
  }

  std::array<int, static_cast<std::size_t>(Attribute::end)> values_{};
};

void give_text(char* place, int room, const std::string& text) {
  require(place && room > 0);
  std::snprintf(place, room, "%s", text.c_str());
}

void require_pair(int ordinal, int peer) {
  require_device(ordinal);
  require_device(peer);
  require(ordinal != peer, status::invalid_device);
}

// A bit for each of signed, unsigned, reduction, 32, 64 and 128 bits, and vectors.
void give_atomic_capabilities(unsigned* answers, const int* operations, unsigned count, bool are_native) {
  enum Operation { increment = 3, decrement, exchange = 8, compare_and_swap, float_add, end = 13 };
  constexpr unsigned is_signed = 1, is_unsigned = 2, reduces = 4, bits32 = 8, bits64 = 16;
  require(answers && operations && count > 0);
  for (const int operation : std::span(operations, count)) {
    require(operation >= 0 && operation < end);
    const bool wraps = operation == increment || operation == decrement,
               swaps = operation == exchange || operation == compare_and_swap;
    const unsigned all =
        (wraps ? is_unsigned | bits32 : is_signed | is_unsigned | bits32 | bits64) | (swaps ? 0 : reduces);
    *answers++ = are_native && operation <= float_add ? all : 0;
  }
}

}  // namespace

int device_attribute(Attribute attribute) {
  static const AttributeTable table(gpu());
  return table[attribute];
}

PTXEMU_ENTRY Status cuDeviceGetCount(int* count) {
  return query([&] { out(count) = static_cast<int>(state().devices.size()); });
}

PTXEMU_ENTRY Status cuDeviceGet(int* handle, int ordinal) {
  return query([&] {
    require_device(ordinal);
    out(handle) = ordinal;
  });
}

PTXEMU_ENTRY Status cuDeviceGetName(char* name, int room, int ordinal) {
  return query([&] {
    require_device(ordinal);
    give_text(name, room, gpu().name);
  });
}

PTXEMU_ENTRY Status cuDeviceGetUuid_v2(Uuid* uuid, int ordinal) {
  return query([&] { out(uuid) = uuid_of_card(gpu(), slot_of(ordinal).card); });
}
PTXEMU_EXPORT_AS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

PTXEMU_ENTRY Status cuDeviceTotalMem_v2(std::size_t* bytes, int ordinal) {
  return query([&] {
    require_device(ordinal);
    out(bytes) = gpu().memory_bytes;
  });
}

PTXEMU_ENTRY Status cuDeviceGetAttribute(int* value, Attribute attribute, int ordinal) {
  return query([&] {
    require_device(ordinal);
    require(attribute >= Attribute::threads_per_block && attribute < Attribute::end);
    out(value) = attribute == Attribute::pci_bus ? static_cast<int>(pci_bus_of_card(slot_of(ordinal).card))
                                                 : device_attribute(attribute);
  });
}

PTXEMU_ENTRY Status cuDeviceComputeCapability(int* major, int* minor, int ordinal) {
  const Status result = cuDeviceGetAttribute(major, Attribute::major, ordinal);
  return result == Status::success ? cuDeviceGetAttribute(minor, Attribute::minor, ordinal) : result;
}

PTXEMU_ENTRY Status cuDeviceGetPCIBusId(char* text, int room, int ordinal) {
  return query([&] {
    give_text(text, room, fmt::format("0000:{:02x}:00.0", pci_bus_of_card(slot_of(ordinal).card)));
  });
}

PTXEMU_ENTRY Status cuDeviceGetByPCIBusId(int* handle, const char* text) {
  return query([&] {
    require(text && std::strchr(text, ':'));
    const std::string wanted = ':' + boost::algorithm::to_lower_copy(std::string(text)) + '.';
    const auto found = std::ranges::find_if(state().devices, [&](const DeviceSlot& slot) {
      return wanted.find(fmt::format(":{:02x}:00.", pci_bus_of_card(slot.card))) != std::string::npos;
    });
    require(found != state().devices.end(), status::invalid_device);
    out(handle) = found->primary->ordinal;
  });
}

PTXEMU_ENTRY Status cuDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return query([&] {
    require_device(ordinal);
    require_device(peer);
    out(can) = ordinal != peer;
  });
}

// They are linked as by NVLink.
PTXEMU_ENTRY Status cuDeviceGetP2PAttribute(int* value, int attribute, int ordinal, int peer) {
  enum { rank = 1, only_some_atomics = 5 };
  return query([&] {
    require_pair(ordinal, peer);
    require(attribute >= rank && attribute <= only_some_atomics);
    out(value) = attribute != rank && attribute != only_some_atomics;
  });
}

PTXEMU_ENTRY Status cuDeviceGetP2PAtomicCapabilities(unsigned* answers, const int* operations, unsigned count,
                                                     int ordinal, int peer) {
  return query([&] {
    require_pair(ordinal, peer);
    give_atomic_capabilities(answers, operations, count, true);
  });
}

PTXEMU_ENTRY Status cuDeviceGetHostAtomicCapabilities(unsigned* answers, const int* operations,
                                                      unsigned count, int ordinal) {
  return query([&] {
    require_device(ordinal);
    give_atomic_capabilities(answers, operations, count, device_attribute(Attribute::host_atomics) != 0);
  });
}

PTXEMU_ENTRY Status cuDeviceGetProperties(int* properties, int ordinal) {
  using enum Attribute;
  return query([&] {
    require_device(ordinal);
    std::ranges::transform(
        std::array{threads_per_block, block_x, block_y, block_z, grid_x, grid_y, grid_z, shared_per_block,
                   constant_bytes, warp_size, max_pitch, registers_per_block, clock_khz, texture_alignment},
        &out(properties), device_attribute);
  });
}

// That needs the multi-process service.
PTXEMU_ENTRY Status cuDeviceGetExecAffinitySupport(int* is_supported, int kind, int ordinal) {
  return query([&] {
    require_device(ordinal);
    require(kind == 0);
    out(is_supported) = 0;
  });
}

PTXEMU_ENTRY Status cuCtxGetExecAffinity(std::array<unsigned, 2>* affinity, int kind) {
  return query([&](Context&) {
    require(kind == 0);
    out(affinity) = {0, current_scope().sm_count()};
  });
}

// Only Windows has these. The device's properties give zeros too.
PTXEMU_ENTRY Status cuDeviceGetLuid(std::array<char, 8>* luid, unsigned* nodes, int ordinal) {
  return query([&] {
    require_device(ordinal);
    out(luid) = {};
    out(nodes) = 0;
  });
}

// The device says that it has no way to flush.
PTXEMU_ENTRY Status cuFlushGPUDirectRDMAWrites(int target, int scope) {
  enum { to_owner = 100, to_all_devices = 200 };
  return query([&](Context&) {
    require(target == 0 && (scope == to_owner || scope == to_all_devices));
    fail(Status::not_supported);
  });
}

}  // namespace ptxemu::driver
