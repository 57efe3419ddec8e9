// A vector clock over all agents of a launch: for each, the time before which its accesses are known.
//
// It is an immutable radix tree, and copies share their nodes. So a join costs as much as the two have
// changed since they last met, and a chain of CTAs, each of which knows all before it, needs no more memory
// than the last of them.
#pragma once

#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>

namespace ptxemu::checkers {

// In what sense accesses are known.
enum class Sense : std::uint8_t {
  ordered,
  // A proxy fence has followed them: for asynchronous operations in that space, or for tensor maps.
  fenced_shared,
  fenced_global,
  fenced_maps,
  settled,       // Their warp has since passed a barrier, or got the result of a product.
  released,      // The order does not rest on a relaxed arrival or wait that lacks its fence.
  fenced_inits,  // Their warp has run a fence.mbarrier_init.
  loaded,        // Only their loads of shared memory are over, since a later wgmma of their warp is.
};

class Knowledge {
 public:
  using Times = std::array<std::uint32_t, 8>;  // By sense.

  Knowledge() = default;
  Knowledge(std::uint64_t agent, const Times& times);
  Knowledge(std::uint64_t agent, std::uint32_t time, Sense sense = Sense::ordered);

  bool empty() const { return !root_; }
  // 0 if nothing of it is known. Of several agents, the least: `count` is a power of two that divides
  // `agent`.
  std::uint32_t time_of(std::uint64_t agent, Sense sense = Sense::ordered, std::uint64_t count = 1) const;
  // All that is ordered becomes known in that sense too.
  void extend(Sense sense) {
    if (root_) root_ = extended(root_, static_cast<std::size_t>(sense));
  }
  // Nothing is known in that sense any more.
  void forget(Sense sense) {
    if (root_) root_ = without(root_, static_cast<std::size_t>(sense));
  }
  void join(const Knowledge& other) {
    if (other.root_ && other.root_ != root_) root_ = root_ ? merge(root_, other.root_) : other.root_;
  }
  bool includes(const Knowledge& other) const { return !other.root_ || includes(root_.get(), *other.root_); }
  // Whether they are the same tree.
  bool operator==(const Knowledge&) const = default;

 private:
  struct Node;
  using Tree = boost::intrusive_ptr<const Node>;

  struct Node : boost::intrusive_ref_counter<Node, boost::thread_unsafe_counter> {
    std::uint8_t lagging = 0;  // A bit for each sense in which some leaf knows less than is ordered.
    Times times{};             // The least of all agents that have the prefix.
    std::uint64_t prefix = 0;  // The bits above `bit` that all its agents share.
    std::uint64_t bit = 0;     // Tells `high` from `low`; 0 in a leaf.
    Tree low, high;
    // Of a branch: a number that no other has had, and those of the last branches that added nothing to it.
    std::uint64_t number = 0;
    mutable std::array<std::uint64_t, 2> covered{};

    bool covers(const Node& other) const {
      return other.number != 0 && (covered[0] == other.number || covered[1] == other.number);
    }
    void note_covered(const Node& other) const {
      if (other.number != 0) covered = {other.number, covered[0]};
    }
  };

  static Tree leaf(std::uint64_t agent, const Times& times);
  static Tree extended(const Tree& tree, std::size_t sense);
  static Tree without(const Tree& tree, std::size_t sense);
  static Tree branch(std::uint64_t prefix, std::uint64_t bit, Tree low, Tree high);
  static bool includes(const Node* tree, const Node& other);
  static Tree merge(const Tree& one, const Tree& other);

  Tree root_;
};

}  // namespace ptxemu::checkers
