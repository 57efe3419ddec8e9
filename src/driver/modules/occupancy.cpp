// How many CTAs and clusters of a kernel the device holds at once.

#include <boost/range/irange.hpp>

#include "driver/modules/modules.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

int resident_blocks(const Function& function, std::uint64_t threads, std::size_t shared) {
  if (threads > function.kernel.max_threads() || shared > function.max_dynamic_shared()) return 0;
  return static_cast<int>(function.kernel.resident_blocks(static_cast<std::uint32_t>(threads), shared));
}

}  // namespace

// The flag is about caches.
PTXEMU_ENTRY Status cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Function* function,
                                                                         int threads, std::size_t shared,
                                                                         unsigned flags) {
  return query([&](Context& context) {
    require(threads > 0 && flags <= 1);
    out(blocks) = resident_blocks(function_in(context, function), threads, shared);
  });
}

PTXEMU_ENTRY Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function, int threads,
                                                                std::size_t shared) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared, 0);
}

// The largest of the block sizes that keep the most threads resident.
PTXEMU_ENTRY Status cuOccupancyMaxPotentialBlockSize(int* grid, int* block, Function* handle,
                                                     std::size_t (*shared_for)(int), std::size_t shared,
                                                     int most_threads) {
  constexpr int warp = 32;
  return query([&](Context& context) {
    require(most_threads >= 0);
    const int limit = static_cast<int>(function_in(context, handle).kernel.max_threads());
    out(grid) = out(block) = 0;
    for (int threads = most_threads == 0 ? limit : std::min(limit, most_threads); threads > 0;
         threads = (threads - 1) / warp * warp) {
      if (shared_for) {
        const Unlocked unlocked;
        shared = shared_for(threads);
      }
      const int blocks = resident_blocks(function_in(context, handle), threads, shared) *
                         static_cast<int>(current_scope().sm_count());
      if (blocks * threads <= *grid * *block) continue;
      *grid = blocks;
      *block = threads;
    }
  });
}
PTXEMU_EXPORT_AS(cuOccupancyMaxPotentialBlockSizeWithFlags, cuOccupancyMaxPotentialBlockSize);

PTXEMU_ENTRY Status cuOccupancyAvailableDynamicSMemPerBlock(std::size_t* shared, Function* handle, int blocks,
                                                            int threads) {
  return query([&](Context& context) {
    const Function& function = function_in(context, handle);
    require(blocks > 0 && threads > 0 && resident_blocks(function, threads, 0) >= blocks);
    const auto sizes = boost::irange<std::size_t>(0, function.max_dynamic_shared() + 1);
    const auto fits = [&](std::size_t bytes) { return resident_blocks(function, threads, bytes) >= blocks; };
    out(shared) = std::partition_point(sizes.begin(), sizes.end(), fits) - sizes.begin() - 1;
  });
}

PTXEMU_ENTRY Status cuOccupancyMaxActiveClusters(int* clusters, Function* handle,
                                                 const LaunchRequest* request) {
  return query([&](Context& context) {
    const Function& function = function_in(context, handle);
    LaunchConfig config{.cluster = function.kernel.info().required_cluster};
    for (const auto& [id, value] : std::span(in(request).attributes, request->attribute_count)) {
      apply_attribute(config, id, value);
    }
    const std::uint64_t size = config.cluster.value_or(1).count();
    require(size > 0 && size <= function.largest_cluster(), Status::invalid_cluster_size);
    require(request->block.count() > 0);
    const std::uint64_t per_sm = resident_blocks(function, request->block.count(), request->shared);
    out(clusters) = static_cast<int>(per_sm * stream_of(request->stream).scope().sm_count() / size);
  });
}

PTXEMU_ENTRY Status cuOccupancyMaxPotentialClusterSize(int* size, Function* handle, const LaunchRequest*) {
  return query([&](Context& context) {
    const Function& function = function_in(context, handle);
    out(size) = static_cast<int>(
        function.kernel.info().required_cluster.value_or(function.largest_cluster()).count());
  });
}

}  // namespace ptxemu::driver
