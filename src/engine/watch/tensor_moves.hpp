// Which of a CTA's tcgen05.ld and tcgen05.st are under way. Those of one kind and one warp end in order.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/state/cta.hpp"
#include "engine/watch/footprint.hpp"

namespace ptxemu::engine {

class TensorMoves {
 public:
  explicit TensorMoves(Cta& cta) : cta_(cta) {}

  void begin();
  // Gives the phase with which it ends.
  Phase issue(const lower::Step& step, std::uint32_t warp);
  // tcgen05.wait
  void await_all(bool loads, std::uint32_t warp);

  bool has_loads() const { return loading_warps_ != 0; }
  // For each step that is about to run meanwhile: a GPU waits for a load once its result is used.
  void follow(const lower::Step& step);

 private:
  // The counts go on from one CTA to the next, so an old number is that of a move which is over.
  struct Queue {
    std::uint64_t issued = 0, awaited = 0;
  };
  struct Warp {
    Queue loads, stores;
    std::vector<std::uint64_t> load_of_slot;  // Counted from 1.
  };

  void await(Queue& queue, std::uint32_t warp, std::uint64_t count);

  Cta& cta_;
  std::uint32_t loading_warps_ = 0;
  std::vector<Warp> warps_;  // Empty until the first move.
};

}  // namespace ptxemu::engine
