// One host thread's part in a launch.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <optional>
#include "engine/run/cluster.hpp"
#include "engine/run/grid.hpp"
#include "queue/task.hpp"

namespace ptxemu::engine {

class Worker final : private Supervisor {
 public:
  struct Report {
    bool has_work = false;
    bool is_stuck = true;  // It has changed nothing, and cannot by itself.
  };

  // `spare` is what the worker keeps from one launch for the next.
  Worker(const Launch& launch, const Geometry& geometry, Grid& grid, unsigned its_number,
         std::unique_ptr<Cluster>& spare);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Until no cluster is left, the budget is spent, or its clusters have waited for a while. What goes wrong
  // is kept in the grid. `recruit` is called once, if the launch proves long enough for more host threads.
  void advance(queue::Budget budget = queue::unlimited, std::function<void()> recruit = {}) noexcept;
  // Of its last advance, which is made now if the host had no thread for it.
  Report take_report();
  // Its clusters are in a deadlock.
  void give_up();

 private:
  void checkpoint(Cta& cta, const Op* op) override;
  void await_turn(const Cta& cta) override;
  std::optional<std::uint64_t> cancel_cluster() override;
  void look_up(Clock::time_point now, Cta& cta, const Op* op);

  std::unique_ptr<Cluster> fresh_cluster();
  // Runs one turn. A cluster that fails, or is no longer needed, counts as finished.
  Cluster::Outcome turn(Cluster& cluster, Cluster::Outcome (Cluster::*how)() = &Cluster::run);
  // False if it has paused.
  bool run_share();
  void run_independent_clusters();
  void run_waiting_clusters();
  bool start_another();
  // Gives each resident cluster a turn, and the best of their outcomes.
  Cluster::Outcome pass(Cluster::Outcome (Cluster::*how)());
  bool is_stuck();
  void flush_counts();

  const Launch& launch_;
  const Geometry& geometry_;
  Grid& grid_;

  std::unique_ptr<Cluster>& spare_;
  std::function<void()> recruit_;
  std::optional<Report> report_;

  std::vector<std::unique_ptr<Cluster>> resident_;  // In grid order.
  std::vector<std::unique_ptr<Cluster>> idle_;
  const Cluster* running_ = nullptr;
  bool must_look_up_ = false;
  std::uint64_t ctas_done_ = 0;
  std::uint64_t executed_ = 0;

  // Of independent clusters: what is left of its share.
  Share share_;
  bool has_turn_ = false;
  // Of waiting clusters: how far the pass has come, and counts of passes.
  std::size_t turn_ = 0;
  Cluster::Outcome best_ = Cluster::Outcome::quiet;
  std::uint64_t passes_ = 0, quiet_passes_ = 0, failed_passes_ = 0;
};

}  // namespace ptxemu::engine
