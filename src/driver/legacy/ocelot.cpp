// The one function through which tinygrad's tests run PTX. It passes the host's own addresses, with no
// sizes, so a kernel may reach each mapping of the process that an argument points into, and nothing else.

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <set>

#include "driver/modules/images.hpp"
#include "driver/streams/work.hpp"

namespace ptxemu::driver {
namespace {

// The runs of adjacent writable mappings that hold one of the addresses.
std::vector<Memory> map_around(const std::set<std::uintptr_t>& addresses) {
  std::map<std::uintptr_t, std::uintptr_t> start_by_end;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t start = std::strtoull(line.c_str(), &rest, 16);
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    if (!std::string_view(rest).starts_with(" rw")) continue;
    const auto before = start_by_end.extract(start);
    start_by_end[end] = before ? before.mapped() : start;
  }
  std::vector<Memory> mapped;
  for (const auto& [end, start] : start_by_end) {
    if (addresses.lower_bound(start) == addresses.lower_bound(end)) continue;
    mapped.push_back(device().map_host({reinterpret_cast<std::byte*>(start), end - start}, "host memory"));
  }
  return mapped;
}

void run_on_host_memory(const char* ptx, std::span<void* const> values, const LaunchConfig& config,
                        const Caller& caller) {
  static auto& modules = *new std::map<std::string, Module, std::less<>>;
  auto known = modules.find(&in(ptx));
  if (known == modules.end()) known = modules.emplace(ptx, load_code({.images = {ptx}})).first;

  Launch launch{nullptr, known->second, known->second.kernel(), config};
  const KernelInfo& info = launch.kernel.info();
  if (values.size() != info.parameters.size()) {
    fail(Status::invalid_value,
         fmt::format("`{}` takes {} arguments, not {}", info.name, info.parameters.size(), values.size()));
  }
  launch.parameters.resize(info.parameter_bytes);
  std::set<std::uintptr_t> addresses;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Parameter& parameter = info.parameters[i];
    if (parameter.bytes > sizeof(void*))
      fail(Status::invalid_value, "ptx_run takes no argument of more than 8 bytes");
    std::ranges::copy(std::as_bytes(values.subspan(i)).first(parameter.bytes),
                      &launch.parameters[parameter.offset]);
    if (parameter.bytes == sizeof(void*)) addresses.insert(reinterpret_cast<std::uintptr_t>(values[i]));
  }
  const std::vector<Memory> mapped = map_around(addresses);
  Context context;
  const Queue queue(device());
  enqueue({context, queue, caller, true}, launch);
  queue.synchronize();
  context.require_sound();
}

}  // namespace

// It has no way to return an error, and going on would give wrong results.
PTXEMU_ENTRY void ptx_run(const char* ptx, unsigned count, void* const* values, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned shared) {
  const LaunchConfig config{
      .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}, .shared = shared};
  const Caller caller = Caller::here();
  if (cuInit(0) == Status::success && enter(Act::launch, [&] {
                                        run_on_host_memory(ptx, {values, count}, config, caller);
                                      }) == Status::success)
    return;
  say("ptx_run has failed, and can only end the process");
  std::abort();
}

}  // namespace ptxemu::driver
