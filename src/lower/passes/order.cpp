// Orders a function's blocks so that threads which run the lowest block first meet again as early as they
// can.
#include <algorithm>
#include <utility>

#include "lower/draft.hpp"
#include "lower/limits.hpp"
#include "lower/passes/components.hpp"

namespace ptxemu::lower {
namespace {

using Blocks = std::vector<std::uint32_t>;

struct Region {
  Blocks blocks;
  std::uint32_t loops = 0;  // Around it.
};

constexpr std::uint32_t absent = UINT32_MAX;

Block block_of(Step::Kind kind, std::uint32_t target) {
  return {.steps = {Step{.kind = kind, .targets = {target}}}};
}

class Orderer {
 public:
  explicit Orderer(Body& body)
      : blocks_(body.blocks), discovery_(blocks_.size(), absent), position_(blocks_.size(), absent) {}

  Blocks order() && {
    // Regions that are still to be ordered, the next one last. One of a single block is ready.
    pending_.push_back({reachable()});
    Blocks ordered;
    while (!pending_.empty()) {
      const auto [region, loops] = std::move(pending_.back());
      pending_.pop_back();
      if (region.size() == 1) {
        ordered.push_back(region[0]);
      } else {
        split(region, loops);
      }
    }
    return ordered;
  }

 private:
  Blocks reachable() {
    Blocks found{0};
    discovery_[0] = 0;
    for (std::size_t index = 0; index < found.size(); ++index) {
      for_each_successor(blocks_[found[index]], [&](std::uint32_t next) {
        if (discovery_[next] != absent) return;
        discovery_[next] = found.size();
        found.push_back(next);
      });
    }
    std::ranges::sort(found);
    return found;
  }

  void split(const Blocks& region, std::uint32_t loops) {
    Graph graph(region.size());
    for (std::uint32_t node = 0; node < region.size(); ++node) position_[region[node]] = node;
    for (std::uint32_t node = 0; node < region.size(); ++node) {
      for_each_successor(blocks_[region[node]], [&](std::uint32_t next) {
        if (next < position_.size() && position_[next] != absent) graph[node].push_back(position_[next]);
      });
    }
    for (const std::uint32_t block : region) position_[block] = absent;

    auto components = components_in_order(graph);
    for (auto component = components.rbegin(); component != components.rend(); ++component) {
      const bool is_loop = is_cyclic(graph, *component);
      for (std::uint32_t& node : *component) node = region[node];
      if (is_loop) {
        loop_depth.check(loops + 1);
        pending_.push_back({Blocks{close_loop(*component)}});
      }
      pending_.push_back({std::move(*component), loops + 1});
    }
  }

  // Leads all edges to the loop's header through a new block, the latch, which comes after the loop's body.
  std::uint32_t close_loop(const Blocks& loop) {
    const std::uint32_t header =
        std::ranges::min(loop, {}, [&](std::uint32_t block) { return discovery_[block]; });
    const auto latch = static_cast<std::uint32_t>(blocks_.size());
    blocks_.push_back(block_of(Step::Kind::loop, header));
    for (const std::uint32_t block : loop) {
      for_each_successor(blocks_[block], [&](std::uint32_t& next) { next = next == header ? latch : next; });
    }
    return latch;
  }

  std::vector<Block>& blocks_;
  Blocks discovery_;
  Blocks position_;  // In the region that is being split.
  std::vector<Region> pending_;
};

}  // namespace

void join_blocks(Body& body) {
  std::vector<std::uint32_t> entries(body.blocks.size());
  for (const Block& block : body.blocks)
    for_each_successor(block, [&](std::uint32_t next) { ++entries[next]; });
  // Threads are parked only at the start of a block, and a step that waits has one of its own.
  const auto stands_alone = [](const Step& step) { return step.may_wait(); };
  for (std::uint32_t head = 0, index = 1; index < body.blocks.size(); ++index) {
    std::vector<Step>&steps = body.blocks[head].steps, &more = body.blocks[index].steps;
    const bool goes_on = body.blocks[index - 1].next == index && entries[index] == 1 &&
                         (steps.empty() || (steps.back().targets.empty() && !is_call(steps.back()) &&
                                            !stands_alone(steps.back()))) &&
                         (more.empty() || (!stands_alone(more[0]) && more[0].kind != Step::Kind::loop));
    if (!goes_on || (!more.empty() && body.blocks[index].next != index + 1)) {
      head = index;
      continue;
    }
    std::ranges::move(more, std::back_inserter(steps));
    more.clear();
  }
}

void order_blocks(Body& body) {
  const Blocks order = Orderer(body).order();
  std::vector<Block> ordered;
  Blocks index_of(body.blocks.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    index_of[order[place]] = ordered.size();
    Block& block = ordered.emplace_back(std::move(body.blocks[order[place]]));
    const std::uint32_t following = place + 1 < order.size() ? order[place + 1] : absent;
    if (!block.next || block.next == following) continue;
    if (Step* last = block.steps.empty() ? nullptr : &block.steps.back();
        last != nullptr && last->kind == Step::Kind::branch && last->targets[0] == following) {
      std::swap(last->targets[0], *block.next);
      last->negated = !last->negated;
      continue;
    }
    const std::uint32_t target = *block.next;
    block.next = index_of.size();
    index_of.push_back(ordered.size());
    ordered.push_back(block_of(Step::Kind::jump, target));
  }
  for (Block& block : ordered) for_each_successor(block, [&](std::uint32_t& next) { next = index_of[next]; });
  body.blocks = std::move(ordered);
}

}  // namespace ptxemu::lower
