// Every use of an mbarrier must be ordered after its mbarrier.init, and before its mbarrier.inval or the next
// init.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "checkers/race/judge.hpp"

namespace ptxemu::checkers {

// Those of the CTAs that one host thread runs.
class MbarrierLives {
 public:
  void note(const engine::MbarrierUse& use, const Order& order, std::uint32_t threads,
            std::uint32_t cluster_size, Judge& judge);

 private:
  struct Life {
    Stamp start;
    std::vector<Stamp> uses;  // The last by each warp. The newest of them is at the back.
  };

  boost::unordered_flat_map<const std::byte*, Life> lives_;
};

}  // namespace ptxemu::checkers
