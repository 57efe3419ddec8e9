// locate(), for the many accesses of one size that an op makes in a row, in global or shared memory.
#pragma once

#include <cstdint>

#include "engine/access/locate.hpp"

namespace ptxemu::engine {

class Locator {
 public:
  // Each access is aligned to its size. A generic address must be one of shared memory.
  Locator(Cta& cta, const Op& op, isa::Space space, std::uint64_t bytes, Intent intent)
      : cta_(cta), op_(op), pattern_{space, 0, bytes, bytes, intent}, mask_(address_mask(space)) {
    recall();
  }

  std::byte* operator()(std::uint32_t thread, std::uint64_t address) {
    const std::uint64_t offset = (address & mask_) - first_;
    if (offset < starts_ && (address & (pattern_.bytes - 1)) == 0) [[likely]]
      return host_ + offset;
    return look_up(thread, address);
  }

  // Plans all those threads' accesses at once, if they lie in the region that the op last touched.
  bool plan(Scatter& plan, Slot addresses, const Mask& threads) const;

  Request request(std::uint64_t address) const {
    return {pattern_.space, address & mask_, pattern_.bytes, pattern_.alignment, pattern_.intent};
  }

 private:
  std::byte* look_up(std::uint32_t thread, std::uint64_t address);
  // Takes the region that the op last touched.
  void recall();

  Cta& cta_;
  const Op& op_;
  Request pattern_;
  std::uint64_t mask_;
  std::uint64_t first_ = 0;
  std::uint64_t starts_ = 0;  // How many addresses from the first on leave room for an access.
  std::byte* host_ = nullptr;
};

}  // namespace ptxemu::engine
