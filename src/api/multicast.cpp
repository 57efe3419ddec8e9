#include "ptxemu/multicast.hpp"

#include <mutex>

#include "api/state.hpp"

namespace ptxemu {

void map_multicast(const Device& device, Address start, std::size_t bytes,
                   const std::vector<Address>& copies) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  memory::Multicast range{static_cast<std::uint64_t>(start), bytes};
  if (state.memory.find(range.address, 1) != nullptr)
    throw Error(Status::invalid_value, "a multicast range cannot lie in an allocation");
  for (const Address copy : copies) {
    if (state.memory.find(range.copies.emplace_back(static_cast<std::uint64_t>(copy)), bytes) == nullptr)
      throw Error(Status::invalid_value, "each copy of a multicast range must lie within an allocation");
  }
  state.memory.set_multicast(std::move(range));
}

}  // namespace ptxemu
