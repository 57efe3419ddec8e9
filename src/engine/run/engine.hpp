// Runs launches on a pool of host threads. An execution can be put aside, and taken up again.
#pragma once

#include <memory>
#include <vector>

#include "engine/run/grid.hpp"
#include "engine/run/worker.hpp"
#include "queue/task.hpp"

namespace ptxemu::engine {

// What one execution leaves for the next, which saves allocating it.
struct Engine {
  // 0 threads: as many as the process may use. None is started until a launch is long enough to need it.
  explicit Engine(unsigned wanted);

  // The most that give the launch its one result.
  unsigned threads_for(const Launch& launch) const;

  const unsigned threads;
  std::shared_ptr<const Geometry> geometry;
  std::vector<std::unique_ptr<Cluster>> spares;  // One for each worker.
};

// One pass of a launch through the engine. Both must outlive it.
class Execution {
 public:
  Execution(Engine& engine, const Launch& launch);

  // With a budget, it uses one host thread.
  queue::Progress advance(queue::Budget budget = queue::unlimited);
  // Ends one that is blocked, as a deadlock.
  void give_up();
  std::uint64_t blocks_done() const { return grid_.done(); }
  // The result has at most one finding: the one that ended the launch. Throws std::bad_alloc.
  LaunchResult finish() { return grid_.finish(); }

 private:
  Engine& engine_;
  const Launch& launch_;
  std::shared_ptr<const Geometry> geometry_;
  Grid grid_;
  Worker first_;
  std::vector<std::unique_ptr<Worker>> others_;
};

}  // namespace ptxemu::engine
