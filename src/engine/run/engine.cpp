#include "engine/run/engine.hpp"

#include <algorithm>
#include <optional>

#include "engine/state/batch.hpp"
#include "host/threads.hpp"

namespace ptxemu::engine {
namespace {

std::shared_ptr<const Geometry> geometry_for(Engine& engine, const Launch& launch) {
  auto& geometry = engine.geometry;
  const Dim3 block = launch.config.block;
  const std::uint32_t ctas = batch_size(launch);
  if (!geometry || geometry->ctas != ctas || geometry->block != Dim3(block.x, block.y, block.z * ctas))
    geometry = std::make_shared<Geometry>(block, ctas);
  return geometry;
}

}  // namespace

Engine::Engine(unsigned wanted) : threads(wanted != 0 ? wanted : host::cores()), spares(threads) {}

unsigned Engine::threads_for(const Launch& launch) const {
  // Clusters that wait for each other cannot also wait for their turn.
  const bool is_serial =
      (launch.code.is_ordered && launch.code.may_poll) || launch.code.calls_runtime || launch.schedule;
  return is_serial || launch.clusters().count() == 1 ? 1 : threads;
}

Execution::Execution(Engine& engine, const Launch& launch)
    : engine_(engine),
      launch_(launch),
      geometry_(geometry_for(engine, launch)),
      grid_(launch),
      first_(launch, *geometry_, grid_, 0, engine.spares[0]) {}

queue::Progress Execution::advance(queue::Budget budget) {
  std::optional<host::Helpers> helpers;
  const auto recruit = [&] {
    while (others_.size() < std::min<std::uint64_t>(launch_.threads - 1, grid_.untaken()))
      others_.push_back(std::make_unique<Worker>(launch_, *geometry_, grid_, others_.size() + 1,
                                                 engine_.spares[others_.size() + 1]));

    helpers.emplace(others_.size(), [&](unsigned number) { others_[number - 1]->advance(); });
  };
  if (!others_.empty()) recruit();
  const bool may_recruit = !helpers && budget == queue::unlimited && launch_.threads > 1;
  first_.advance(budget, may_recruit ? std::function<void()>(std::ref(recruit)) : nullptr);
  helpers.reset();
  Worker::Report all = first_.take_report();
  for (const auto& other : others_) {
    const Worker::Report one = other->take_report();
    all = {all.has_work || one.has_work, all.is_stuck && one.is_stuck};
  }
  if (!all.has_work && !grid_.has_more()) return queue::Progress::finished;
  return all.is_stuck ? queue::Progress::blocked : queue::Progress::working;
}

void Execution::give_up() {
  first_.give_up();
  for (const auto& other : others_) other->give_up();
}

}  // namespace ptxemu::engine
