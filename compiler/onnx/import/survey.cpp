#include "compiler/onnx/import/survey.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/limits.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/import/scope.hpp"

namespace sofie::onnx {
namespace {

/// Of a graph or function, once everything in it is inlined.
struct Size {
  std::int64_t nodes = 0;
  int nesting = 0;

  void include(const Size& inner) {
    nodes += inner.nodes;
    nesting = std::max(nesting, inner.nesting);
    if (nodes > limits::nodes)
      throw unsupported("the model has more than {} nodes, with its functions inlined", limits::nodes);
  }
};

void check_nesting(int depth) {
  if (depth > limits::nesting)
    throw unsupported("functions and subgraphs are nested more than {} deep", limits::nesting);
}

/// A newer opset may change what an operator means without changing how it looks.
void check_opset(const Opsets& opsets, const std::string& domain) {
  static const Opsets newest{{"", 29}, {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}};
  const auto used = opsets.find(domain), known = newest.find(domain);
  if (used == opsets.end() || known == newest.end() || used->second <= known->second) return;
  throw unsupported("the model uses opset {} of {}, but the newest that sofie-gen knows is {}", used->second,
                    domain.empty() ? "ai.onnx" : domain, known->second)
      .hint("export it with an older opset, or convert it with onnx.version_converter");
}

class Survey {
 public:
  Survey(const Model& model, const std::vector<CustomOperator>& custom) : model_(model), custom_(custom) {
    visit(model.graph, model.opsets);
  }

  const NodeCensus& census() const { return census_; }

 private:
  Size visit(const Graph& graph, const Opsets& opsets) {
    check_nesting(depth_++);
    Size size;
    for (const NodeData& node : graph.nodes) {
      check_opset(opsets, node.domain);
      size.include({1, 0});
      size.include(visit(node.attributes, opsets));
      ++census_.counts[operator_name(node)];
      if (is_custom(custom_, node)) continue;
      if (const Function* function = find_function(model_, node))
        size.include(visit(*function));
      else if (!registry().find(node.domain, node.op_type))
        census_.unsupported.push_back(&node);
    }
    check_nesting(--depth_ + size.nesting);
    return {size.nodes, size.nesting + 1};
  }

  Size visit(const Attributes& attributes, const Opsets& opsets) {
    Size size;
    for (const auto& [name, attribute] : attributes)
      if (const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute))
        size.include(visit(**subgraph, opsets));
    return size;
  }

  Size visit(const Function& function) {
    if (std::find(calls_.begin(), calls_.end(), &function) != calls_.end())
      throw invalid("the function '{}' calls itself, which ONNX forbids", function.name);
    if (const auto found = sizes_.find(&function); found != sizes_.end()) return found->second;
    calls_.push_back(&function);
    Size size = visit(function.defaults, function.opsets);
    size.include(visit(function.body, function.opsets));
    calls_.pop_back();
    return sizes_[&function] = size;
  }

  const Model& model_;
  const std::vector<CustomOperator>& custom_;
  NodeCensus census_;
  std::vector<const Function*> calls_;
  std::map<const Function*, Size> sizes_;
  int depth_ = 0;
};

}  // namespace

NodeCensus count_nodes(const Model& model, const std::vector<CustomOperator>& custom) {
  return Survey(model, custom).census();
}

void check_operators(const Model& model, const std::vector<CustomOperator>& custom) {
  const NodeCensus census = count_nodes(model, custom);
  std::map<std::string, int> missing;
  for (const NodeData* node : census.unsupported) ++missing[operator_name(*node)];
  if (missing.empty()) return;
  std::string list;
  for (const auto& [name, count] : missing)
    list += fmt::format("{}{} ({} node{})", list.empty() ? "" : ", ", name, count, count == 1 ? "" : "s");
  const auto is_for_one_machine = [](const NodeData* node) {
    return node->domain == "com.microsoft.nchwc" || node->domain == "com.ms.internal.nhwc";
  };
  throw unsupported("unsupported operator{}: {}", missing.size() == 1 ? "" : "s", list)
      .hint(std::ranges::any_of(census.unsupported, is_for_one_machine)
                ? "ONNX Runtime laid this file out for one kind of processor; use the original model, or save it with "
                  "graph_optimization_level = ORT_ENABLE_EXTENDED (in optimum, a level of at most 2)"
                : "'sofie-gen ops' lists the supported operators, and --custom-op adds your own");
}

}  // namespace sofie::onnx
