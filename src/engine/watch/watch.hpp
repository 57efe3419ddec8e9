// Runs a launch with observers looking on.
#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <array>
#include <mutex>
#include "engine/access/plan.hpp"
#include "engine/watch/areas.hpp"
#include "engine/watch/chunks.hpp"
#include "engine/watch/observer.hpp"
#include "engine/watch/tensor_moves.hpp"

namespace ptxemu::engine {

// Whether observers hear of it by `ran_opaque`.
bool is_opaque(const lower::Step& step);
// For each source of such a step, whether it is data. The others say where, or how.
std::vector<bool> data_sources(const lower::Step& step);

// What the CTAs of a watched launch share.
struct Watch {
  std::span<const std::unique_ptr<Observer>> observers;
  GlobalAreas& areas;
  mutable std::mutex mutex{};  // For the observers' `watch`.
};

// Passes each event of a CTA on to all observers.
class CtaWatch {
 public:
  CtaWatch(const Watch& watch, Cta& cta);

  template <class Event, class... Arguments>
  void tell(Event event, const Arguments&... arguments) {
    bool alert = false;
    for (const auto& observer : observers_) {
      (*observer.*event)(arguments...);
      alert |= observer->alert;
    }
    alert_ = alert;
  }
  template <class Question, class... Arguments>
  bool all_agree(Question question, const Arguments&... arguments) const {
    return std::ranges::all_of(observers_,
                               [&](const auto& observer) { return (*observer.*question)(arguments...); });
  }

  void begin();
  // Runs any op.
  const Op* run(const Op* op) {
    return alert_ || op->is_always_told || tensor_moves.has_loads() ? run_and_tell(op) : op->run(cta_, op);
  }
  // Whether an instruction must tell of its threads and teams one by one.
  bool wants_details() const { return alert_ || minds_details_; }

  // For a load, store or atomic that is about to follow that plan.
  void touch(const Op& op, const Addressing& addressing, const PlannedRows& planned) {
    const Window& window = areas.planned_window(op, addressing.intent);
    if (is_of_interest(window, addressing.intent)) touch_rows(op, addressing, window, planned);
  }
  void touch(const Op& op, const Addressing& addressing, const Scatter& plan);
  // For one that goes lane by lane in those warps. It leaves out the threads that will fault.
  void touch_lanes(const Op& op, const Addressing& addressing, std::uint32_t warps);
  // Whether nobody need hear of a load that follows the op's plan.
  bool ignores_planned_load(const Op& op) {
    return !alert_ && !is_of_interest(areas.planned_window(op, Intent::read), Intent::read);
  }
  // The same for any load within those bytes of one object.
  bool ignores_load(const Op& op, const Request& request) {
    return !is_of_interest(areas.window_at(op, request), Intent::read);
  }

  // For other instructions, once the requests have passed locate(). See Footprint for `until` and `data`.
  void access(const Op& op, std::uint32_t thread, const Request& request, std::optional<Phase> until = {},
              const std::byte* data = nullptr);
  // Each of the threads makes that request, at its own value of the slot plus that address.
  void access_each(const Op& op, const Mask& threads, Slot slot, const Request& pattern,
                   std::uint64_t width_mask, std::optional<Phase> until = {});
  // The thread reads them, in the shared memory that starts at that address.
  void read_chunks(const Op& op, std::uint32_t thread, std::uint64_t base, const ChunkSet& chunks,
                   std::optional<Phase> until);
  // A read, and then a write or an update with those bytes.
  void copy(const Op& op, std::uint32_t thread, const Request& to, const Request& from, const std::byte* data,
            std::optional<Phase> until, std::optional<Phase> reading_until);
  // Some columns of the strip of tensor memory that holds the cell. It may be another CTA's.
  void access_tensor(const Op& op, std::uint32_t thread, const Cta& owner, semantics::matrix::Cell first,
                     std::uint32_t columns, Intent intent, std::optional<Phase> until);
  void run_opaque(const Op& op, const Mask& threads, const std::function<void()>& run);
  // Whether none of the bytes of a request that has passed locate() is unwritten.
  bool is_written(const Op& op, const Request& request);

  CtaAreas areas;
  TensorMoves tensor_moves;

 private:
  using Window = CtaAreas::Window;

  bool is_of_interest(const Window& window, Intent intent) const {
    return window.area != nullptr && (intent != Intent::read || minds_settled_loads_ || !window.is_settled());
  }
  const Op* run_and_tell(const Op* op);
  // With all but its shape, and as far as the window reaches.
  Footprint outline(const Op& op, Intent intent, std::uint64_t bytes, const Window& window,
                    const Mask& threads) const;
  Footprint lone(const Op& op, const Mask& alone, Request request);
  void touch_rows(const Op& op, const Addressing& addressing, const Window& window,
                  const PlannedRows& planned);
  void deliver(const Footprint& footprint);

  const Watch& watch_;
  Cta& cta_;
  boost::container::small_vector<std::unique_ptr<CtaObserver>, 4> observers_;
  bool alert_ = false;
  bool minds_settled_loads_ = false;
  bool minds_details_ = false;
  std::array<std::uint32_t, max_threads> offsets_;
};

// Tells the CTA's observers, if it has any.
template <class Event, class... Arguments>
void notify(const Cta& cta, Event event, const Arguments&... arguments) {
  if (cta.watch) cta.watch->tell(event, arguments...);
}

// Calls `run`, which does an opaque op for those threads.
template <class Run>
void run_opaque(Cta& cta, const Op& op, const Mask& threads, Run run) {
  if (!cta.watch) return run();
  cta.watch->run_opaque(op, threads, run);
}

}  // namespace ptxemu::engine
