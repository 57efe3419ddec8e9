// A graph in the language of Graphviz.

#include <fmt/format.h>

#include <fstream>

#include "driver/graphs/graphs.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

std::string label_of(const Node& node) {
  // In the order of Work.
  constexpr std::array<const char*, std::variant_size_v<Work>> kinds{
      "KERNEL",       "MEMCPY", "MEMSET",    "HOST",     "GRAPH",        "EMPTY",      "EVENT_WAIT",
      "EVENT_RECORD", "HOST",   "MEM_ALLOC", "MEM_FREE", "BATCH_MEM_OP", "CONDITIONAL"};
  std::string detail;
  if (const auto* launch = std::get_if<Launch>(&node.work))
    detail = fmt::format("{} <<<{}, {}, {}>>>", launch->kernel.info().name, to_text(launch->config.grid),
                         to_text(launch->config.block), launch->config.shared);
  if (const auto* copy = std::get_if<Copy>(&node.work))
    detail = counted(copy->width_bytes * copy->height * copy->depth, "byte");
  if (const auto* fill = std::get_if<Fill>(&node.work))
    detail = counted(fill->width * fill->element_bytes * fill->height, "byte");
  if (const auto* work = std::get_if<Allocate>(&node.work)) detail = counted(work->memory.bytes(), "byte");
  return fmt::format("{} {}\\n{}", node.local_id, kinds[node.work.index()], detail);
}

void print_graph(std::ostream& file, const Graph& graph) {
  file << fmt::format("  subgraph cluster_{0} {{\n    label=\"graph {0}\";\n", graph.id);
  for (Node* node : graph.nodes) {
    file << fmt::format("    node_{} [shape=box, label=\"{}\"];\n", node->id, label_of(*node));
    for (Node* before : node->dependencies)
      file << fmt::format("    node_{} -> node_{}{};\n", before->id, node->id,
                          node->edge_from(before) != EdgeData{} ? " [style=dashed]" : "");
  }
  file << "  }\n";
}

}  // namespace

// It gives the same details whatever the flags ask for.
PTXEMU_ENTRY Status cuGraphDebugDotPrint(Graph* graph, const char* path, unsigned /*flags*/) {
  constexpr Status operating_system{304};
  return enter([&] {
    graph_of(graph);
    std::ofstream file(&in(path));
    file << "digraph dot {\n";
    for_each_graph(*graph, [&](const Graph& each) { print_graph(file, each); });
    file << "}\n" << std::flush;
    require(file.good(), operating_system);
  });
}

}  // namespace ptxemu::driver
