// Notes which bytes of global memory a launch uses.
#pragma once

#include <deque>
#include <map>

#include "checkers/checkers.hpp"
#include "checkers/streams/use.hpp"

namespace ptxemu::checkers {

class Timeline;

Conduct conduct_of(const engine::Executable& code);

struct Recording {
  Timeline& timeline;
  // Otherwise, of memory that the host cannot reach, it notes only the range that holds the writes, and that
  // there were reads. That costs next to nothing.
  bool is_exact = true;
  bool starts_early = false;
};

class Recorder final : public Observer {
 public:
  Recorder(const engine::Launch& launch, const Recording& recording);

  // For GlobalAreas.
  void prepare(Area& area, const engine::Op& first, engine::Intent intent);
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override;
  // Since the last time. No CTA may be running.
  std::vector<Segment> take_segments();

 private:
  friend class CtaRecorder;

  // Where one op last went.
  struct Route {
    const Area* area = nullptr;
    Use* use = nullptr;
    std::size_t site = 0;
  };
  // One host thread's.
  struct alignas(64) Part {
    std::multimap<std::uint64_t, Use> uses;  // By allocation.
    std::vector<Route> routes;
  };

  Route route_for(Part& part, const Area& area, const engine::Op& op, engine::Intent intent,
                  bool is_early) const;
  void cut();

  const engine::Launch& launch_;
  const Recording recording_;
  boost::container::small_vector<Part, 1> parts_;
  std::vector<Use> rough_reads_;
  std::vector<Segment> segments_;
  std::size_t requests_ = 0;
};

}  // namespace ptxemu::checkers
