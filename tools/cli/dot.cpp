#include "tools/cli/dot.hpp"

#include <algorithm>
#include <set>

#include "compiler/onnx/file/sort_nodes.hpp"
#include "emitters/text/text.hpp"
#include "tools/cli/difference.hpp"

namespace sofie::cli {
namespace {

std::string escaped(std::string_view name) {
  std::string text;
  for (const char c : comment_text(name)) text += c == '"' ? "\\\"" : c == '&' ? "&amp;" : std::string(1, c);
  return text;
}

}  // namespace

std::string dot_text(const onnx::Graph& graph, const onnx::NodeCensus& census) {
  std::string text = "digraph model {\n  node [shape=box, fontname=Helvetica];\n";
  std::map<std::string, std::string, std::less<>> weights, makers;
  int count = 0;
  const auto add_vertex = [&](const std::string& label, std::string_view style) {
    std::string vertex = fmt::format("n{}", count++);
    text += fmt::format("  {} [label=\"{}\"{}];\n", vertex, label, style);
    return vertex;
  };
  const auto add_edge = [&](std::string_view value, const std::string& reader) {
    if (const auto maker = makers.find(value); maker != makers.end() && !value.empty())
      text += fmt::format("  {} -> {};\n", maker->second, reader);
  };

  for (const onnx::TensorData& weight : graph.initializers) weights[weight.name] = type_text(weight.values);
  for (const onnx::ValueInfo& input : graph.inputs)
    if (!weights.contains(input.name)) makers[input.name] = add_vertex(escaped(input.name), ", shape=ellipse");
  for (const onnx::NodeData& node : graph.nodes) {
    std::string label = escaped(node.op_type) + (node.name.empty() ? "" : "\\n" + escaped(node.name));
    for (const std::string& input : node.inputs)
      if (weights.contains(input)) label += fmt::format("\\n{}: {}", escaped(input), weights.at(input));
    const bool is_supported = std::ranges::count(census.unsupported, &node) == 0;
    const std::string vertex = add_vertex(label, is_supported ? "" : ", style=filled, fillcolor=salmon");
    std::set<std::string_view> seen;
    for (const std::string_view value : onnx::reads_of(node))
      if (seen.insert(value).second) add_edge(value, vertex);
    for (const std::string& output : node.outputs) makers[output] = vertex;
  }
  for (const onnx::ValueInfo& output : graph.outputs)
    add_edge(output.name, add_vertex(escaped(output.name), ", shape=ellipse"));
  return text + "}\n";
}

}  // namespace sofie::cli
