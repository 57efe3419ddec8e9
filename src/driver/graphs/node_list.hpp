// Nodes of a graph, as a list that may grow long.
#pragma once

#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>
#include <vector>

#include "driver/abi/abi.hpp"

namespace ptxemu::driver {

// Each once, in the order in which they were added. Any is quick to find and to remove.
class NodeList {
 public:
  // These say whether they changed it.
  bool add(Node* node) { return nodes_.push_back(node).second; }
  bool remove(Node* node) { return nodes_.get<1>().erase(node) != 0; }
  void clear() { nodes_.clear(); }

  std::vector<Node*> to_vector() const { return {nodes_.begin(), nodes_.end()}; }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  std::size_t size() const { return nodes_.size(); }

 private:
  boost::multi_index_container<
      Node*,
      boost::multi_index::indexed_by<boost::multi_index::sequenced<>,
                                     boost::multi_index::ordered_unique<boost::multi_index::identity<Node*>>>>
      nodes_;
};

}  // namespace ptxemu::driver
