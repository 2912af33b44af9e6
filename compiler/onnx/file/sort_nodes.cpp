#include "compiler/onnx/file/sort_nodes.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

using NameList = std::vector<std::string_view>;
/// For each node, the indices of some others.
using Edges = std::vector<std::vector<std::size_t>>;

/// What a sorted graph reads from the graphs around it.
NameList captures_of(const Graph& graph) {
  std::unordered_set<std::string_view> seen;
  for (const ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const TensorData& initializer : graph.initializers) seen.insert(initializer.name);

  NameList captures;
  const auto read = [&](std::string_view name) {
    if (seen.insert(name).second) captures.push_back(name);
  };
  for (const NodeData& node : graph.nodes) {
    for (const std::string_view name : reads_of(node)) read(name);
    seen.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const ValueInfo& output : graph.outputs) read(output.name);
  return captures;
}

/// Inputs and initializers. One name may be both.
std::unordered_set<std::string_view> given_names(const Graph& graph) {
  std::unordered_set<std::string_view> inputs, initializers;
  for (const ValueInfo& input : graph.inputs)
    if (!inputs.insert(input.name).second && !input.name.empty())
      throw invalid("input '{}' is defined twice", input.name);
  for (const TensorData& initializer : graph.initializers)
    if (!initializers.insert(initializer.name).second)
      throw invalid("initializer '{}' is defined twice", initializer.name);
  inputs.merge(initializers);
  return inputs;
}

/// For each node, the nodes that it reads from.
Edges find_sources(const Graph& graph) {
  const auto given = given_names(graph);
  std::unordered_map<std::string_view, std::size_t> maker;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i)
    for (const std::string& name : graph.nodes[i].outputs)
      if (!name.empty() && (given.contains(name) || !maker.emplace(name, i).second))
        throw invalid("value '{}' is defined twice", name).within(describe_node(graph.nodes[i]));

  Edges sources(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i)
    for (const std::string_view name : reads_of(graph.nodes[i]))
      if (const auto found = maker.find(name); found != maker.end()) sources[i].push_back(found->second);
  return sources;
}

/// Every node that still waits does so for another one, so going back from any of them leads into a cycle.
std::size_t node_on_cycle(const Edges& sources, const std::vector<std::size_t>& waits) {
  std::size_t node = 0;
  while (waits[node] == 0) ++node;
  std::vector<bool> visited(waits.size());
  while (!visited[node]) {
    visited[node] = true;
    node = *std::ranges::find_if(sources[node], [&](std::size_t source) { return waits[source] > 0; });
  }
  return node;
}

}  // namespace

NameList reads_of(const NodeData& node) {
  NameList names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes)
    if (const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute))
      for (const std::string_view captured : captures_of(**subgraph)) names.push_back(captured);
  return names;
}

void sort_nodes(Graph& graph) {
  const Edges sources = find_sources(graph);
  Edges readers(sources.size());
  std::vector<std::size_t> waits(sources.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const std::size_t source : sources[i]) readers[source].push_back(i);
    waits[i] = sources[i].size();
    if (waits[i] == 0) ready.push(i);
  }

  std::vector<NodeData> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const std::size_t reader : readers[next])
      if (--waits[reader] == 0) ready.push(reader);
  }
  if (sorted.size() < graph.nodes.size())
    throw invalid("the graph has a cycle: {} depends on its own output",
                  describe_node(graph.nodes[node_on_cycle(sources, waits)]));
  graph.nodes = std::move(sorted);
}

std::string describe_node(const NodeData& node) {
  if (!node.name.empty()) return fmt::format("node '{}' ({})", node.name, node.op_type);
  for (const std::string& output : node.outputs)
    if (!output.empty()) return fmt::format("node that makes '{}' ({})", output, node.op_type);
  return fmt::format("unnamed node ({})", node.op_type);
}

}  // namespace sofie::onnx
