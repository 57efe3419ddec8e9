#include "checkers/race/knowledge.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <utility>

namespace ptxemu::checkers {
namespace {

std::uint64_t bits_above(std::uint64_t agent, std::uint64_t bit) { return agent & ~(2 * bit - 1); }

}  // namespace

Knowledge::Knowledge(std::uint64_t agent, const Times& times) {
  if (times != Times{}) root_ = leaf(agent, times);
}

Knowledge::Knowledge(std::uint64_t agent, std::uint32_t time, Sense sense) {
  Times times{};
  times[static_cast<std::size_t>(sense)] = time;
  if (time != 0) root_ = leaf(agent, times);
}

Knowledge::Tree Knowledge::leaf(std::uint64_t agent, const Times& times) {
  auto* const node = new Node;
  node->times = times;
  node->prefix = agent;
  for (std::size_t sense = 1; sense < times.size(); ++sense)
    node->lagging |= (times[sense] < times[0] ? 1 : 0) << sense;
  return node;
}

Knowledge::Tree Knowledge::extended(const Tree& tree, std::size_t sense) {
  if ((tree->lagging >> sense & 1) == 0) return tree;
  if (tree->bit != 0)
    return branch(tree->prefix, tree->bit, extended(tree->low, sense), extended(tree->high, sense));
  Times times = tree->times;
  times[sense] = times[0];
  return leaf(tree->prefix, times);
}

Knowledge::Tree Knowledge::without(const Tree& tree, std::size_t sense) {
  if (tree->bit != 0) {
    Tree low = without(tree->low, sense), high = without(tree->high, sense);
    if (low == tree->low && high == tree->high) return tree;
    return branch(tree->prefix, tree->bit, std::move(low), std::move(high));
  }
  Times times = tree->times;
  return std::exchange(times[sense], 0) == 0 ? tree : leaf(tree->prefix, times);
}

std::uint32_t Knowledge::time_of(std::uint64_t agent, Sense sense, std::uint64_t count) const {
  const Node* node = root_.get();
  while (node != nullptr && node->bit >= count)
    node = ((agent & node->bit) != 0 ? node->high : node->low).get();
  const bool is_found = node != nullptr && node->prefix == agent && node->bit == count / 2;
  return is_found ? node->times[static_cast<std::size_t>(sense)] : 0;
}

Knowledge::Tree Knowledge::branch(std::uint64_t prefix, std::uint64_t bit, Tree low, Tree high) {
  static std::atomic<std::uint64_t> branches = 0;
  auto* const node = new Node;
  node->number = branches.fetch_add(1, std::memory_order_relaxed) + 1;
  node->prefix = prefix;
  node->bit = bit;
  node->lagging = low->lagging | high->lagging;
  if (low->bit == bit / 2 && high->bit == bit / 2)
    std::ranges::transform(low->times, high->times, node->times.begin(), std::ranges::min);
  node->low = std::move(low);
  node->high = std::move(high);
  return node;
}

bool Knowledge::includes(const Node* tree, const Node& other) {
  while (tree != nullptr && tree->bit > other.bit)
    tree = ((other.prefix & tree->bit) != 0 ? tree->high : tree->low).get();
  if (tree == nullptr || tree->bit != other.bit || tree->prefix != other.prefix) return false;
  if (tree == &other || tree->covers(other)) return true;
  if (tree->bit == 0) return std::ranges::equal(tree->times, other.times, std::greater_equal());
  if (!includes(tree->low.get(), *other.low) || !includes(tree->high.get(), *other.high)) return false;
  tree->note_covered(other);
  return true;
}

Knowledge::Tree Knowledge::merge(const Tree& one, const Tree& other) {
  if (one == other) return one;
  if (one->bit < other->bit) return merge(other, one);
  if (one->bit == 0 && one->prefix == other->prefix) {
    Times times;
    std::ranges::transform(one->times, other->times, times.begin(), std::ranges::max);
    return times == one->times ? one : times == other->times ? other : leaf(one->prefix, times);
  }

  if (one->bit == 0 || bits_above(other->prefix, one->bit) != one->prefix) {
    const std::uint64_t bit = std::bit_floor(one->prefix ^ other->prefix);
    const bool is_high = (one->prefix & bit) != 0;
    return branch(bits_above(one->prefix, bit), bit, is_high ? other : one, is_high ? one : other);
  }
  if (one->covers(*other)) return one;
  if (other->covers(*one)) return other;
  Tree low = one->low, high = one->high;
  if (one->bit == other->bit) {
    low = merge(low, other->low);
    high = merge(high, other->high);
    if (low == other->low && high == other->high) {
      other->note_covered(*one);
      return other;
    }
  } else {
    Tree& side = (other->prefix & one->bit) != 0 ? high : low;
    side = merge(side, other);
  }
  if (low != one->low || high != one->high) return branch(one->prefix, one->bit, low, high);
  one->note_covered(*other);
  return one;
}

}  // namespace ptxemu::checkers
