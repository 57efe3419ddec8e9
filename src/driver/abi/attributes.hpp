// The numbers by which programs ask for a device's attributes. Those of textures and surfaces come in
// runs (width, height, then depth or layers), of which the first is named.
#pragma once

namespace ptxemu::driver {

// clang-format off
enum class Attribute {
  threads_per_block = 1, block_x, block_y, block_z, grid_x, grid_y, grid_z, shared_per_block, constant_bytes,
  warp_size = 10, max_pitch, registers_per_block, clock_khz, texture_alignment, overlaps_copies, sm_count,
  has_watchdog = 17, integrated, maps_host_memory, compute_mode,
  texture_1d = 21, texture_2d = 22, texture_3d = 24, texture_2d_layered = 27,
  surface_alignment = 30, concurrent_kernels, has_ecc, pci_bus, pci_device, tcc, memory_clock_khz, bus_bits,
  l2_bytes = 38, threads_per_sm, copy_engines, unified_addressing,
  texture_1d_layered = 42, gathers = 44, texture_gather = 45, texture_3d_alternate = 47,
  pci_domain = 50, texture_pitch_alignment, texture_cube, texture_cube_layered,
  surface_1d = 55, surface_2d = 56, surface_3d = 58, surface_1d_layered = 61, surface_2d_layered = 63,
  surface_cube = 66, surface_cube_layered = 67, texture_1d_linear = 69, texture_2d_linear = 70,
  texture_2d_mipmapped = 73, major = 75, minor, texture_1d_mipmapped, stream_priorities, caches_globals,
  caches_locals = 80, shared_per_sm, registers_per_sm, managed_memory, multi_gpu_board, board_group,
  host_atomics = 86, double_precision_ratio, pageable_access, concurrent_managed_access,
  preemption = 90, host_pointer_for_registered,
  cooperative_launch = 95, cooperative_multi_device, shared_opt_in,
  registers_host_memory = 99, uses_host_page_tables, direct_managed_access, virtual_memory, file_handles,
  blocks_per_sm = 106, persisting_l2_bytes = 108, access_window_bytes,
  reserved_shared = 111, sparse_arrays, registers_read_only, timeline_semaphores, memory_pools,
  rdma = 116, rdma_flush_options, rdma_ordering, pool_handle_types, cluster_launch, deferred_arrays,
  wide_stream_values = 122, waits_for_nor, ipc_events = 125, sync_domains, tensor_maps, unified_function_pointers = 129, numa_config, numa_node,
  multicast = 132, mps, host_numa_node, pci_product = 139, pci_subsystem, multinode_ipc = 143,
  end = 148,
};
// clang-format on

}  // namespace ptxemu::driver
