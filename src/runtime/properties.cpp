// cudaDeviceProp. After a short head, each of its fields is an attribute, so a table stands for both of
// its layouts.

#include <cstring>

#include "runtime/entry.hpp"

namespace ptxemu::runtime {
namespace {

struct PropertiesHead {
  std::array<char, 256> name;
  Uuid uuid;
  std::array<char, 12> windows_only;
  std::size_t memory_bytes;
};

struct Property {
  enum Kind { plain, wide, before_13, since_13 };  // All but `wide` are of type int.

  Attribute first;
  int count = 1;
  Kind kind = plain;
};

constexpr auto wide = Property::wide;
constexpr auto before_13 = Property::before_13;
constexpr auto since_13 = Property::since_13;

constexpr auto property_layout() {
  using enum Attribute;
  // clang-format off
  return std::to_array<Property>({
      {shared_per_block, 1, wide}, {registers_per_block}, {warp_size}, {max_pitch, 1, wide},
      {threads_per_block}, {block_x, 3}, {grid_x, 3}, {clock_khz, 1, before_13}, {constant_bytes, 1, wide},
      {major}, {minor}, {texture_alignment, 1, wide}, {texture_pitch_alignment, 1, wide},
      {overlaps_copies, 1, before_13}, {sm_count}, {has_watchdog, 1, before_13}, {integrated},
      {maps_host_memory}, {compute_mode, 1, before_13},
      {texture_1d}, {texture_1d_mipmapped}, {texture_1d_linear, 1, before_13}, {texture_2d, 2},
      {texture_2d_mipmapped, 2}, {texture_2d_linear, 3}, {texture_gather, 2}, {texture_3d, 3},
      {texture_3d_alternate, 3}, {texture_cube}, {texture_1d_layered, 2}, {texture_2d_layered, 3},
      {texture_cube_layered, 2},
      {surface_1d}, {surface_2d, 2}, {surface_3d, 3}, {surface_1d_layered, 2}, {surface_2d_layered, 3},
      {surface_cube}, {surface_cube_layered, 2}, {surface_alignment, 1, wide},
      {concurrent_kernels}, {has_ecc}, {pci_bus}, {pci_device}, {pci_domain}, {tcc}, {copy_engines},
      {unified_addressing}, {memory_clock_khz, 1, before_13}, {bus_bits}, {l2_bytes}, {persisting_l2_bytes},
      {threads_per_sm}, {stream_priorities}, {caches_globals}, {caches_locals}, {shared_per_sm, 1, wide},
      {registers_per_sm}, {managed_memory}, {multi_gpu_board}, {board_group}, {host_atomics},
      {double_precision_ratio, 1, before_13}, {pageable_access}, {concurrent_managed_access}, {preemption},
      {host_pointer_for_registered}, {cooperative_launch}, {cooperative_multi_device, 1, before_13},
      {shared_opt_in, 1, wide}, {uses_host_page_tables}, {direct_managed_access}, {blocks_per_sm},
      {access_window_bytes}, {reserved_shared, 1, wide}, {registers_host_memory}, {sparse_arrays},
      {registers_read_only}, {timeline_semaphores}, {memory_pools}, {rdma}, {rdma_flush_options},
      {rdma_ordering}, {pool_handle_types}, {deferred_arrays}, {ipc_events}, {cluster_launch},
      {unified_function_pointers}, {numa_config, 1, since_13}, {numa_node, 1, since_13}, {mps, 1, since_13},
      {host_numa_node, 1, since_13}, {pci_product, 1, since_13}, {pci_subsystem, 1, since_13},
      {multinode_ipc, 1, since_13}});
  // clang-format on
}

Status fill_properties(PropertiesHead* head, int ordinal) {
  const bool is_13 = ptxemu_runtime_release() >= 13000;
  auto* const bytes = reinterpret_cast<std::byte*>(&out(head));
  check(cuDeviceGet(&ordinal, ordinal));
  std::fill_n(bytes, is_13 ? 1008 : 1032, std::byte{});
  check(cuDeviceGetName(head->name.data(), static_cast<int>(head->name.size()), ordinal));
  check(cuDeviceGetUuid_v2(&head->uuid, ordinal));
  check(cuDeviceTotalMem_v2(&head->memory_bytes, ordinal));
  std::size_t offset = sizeof *head;
  for (const auto& [first, count, kind] : property_layout()) {
    if (kind == (is_13 ? before_13 : since_13)) continue;
    const std::size_t size = kind == wide ? sizeof(std::size_t) : sizeof(int);
    offset += offset % size;
    for (int i = 0; i < count; ++i, offset += size) {
      const auto attribute = static_cast<Attribute>(static_cast<int>(first) + i);
      check(cuDeviceGetAttribute(reinterpret_cast<int*>(bytes + offset), attribute, ordinal));
    }
  }
  return Status::success;
}

}  // namespace

PTXEMU_EXPORT_AS(cudaGetDeviceProperties, Forward<fill_properties, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaGetDeviceProperties_v2, Forward<fill_properties, Needs::driver>::call);

}  // namespace ptxemu::runtime
