#include "compiler/onnx/survey.hpp"

#include <algorithm>
#include <set>

#include "compiler/onnx/registry.hpp"
#include "compiler/onnx/scope.hpp"

namespace sofie::onnx {
namespace {

/// As in ONNX's checker.
constexpr std::size_t deepest_call = 100;

/// A newer opset may change what an operator means without changing how it looks.
void check_opset(const Opsets& opsets, const std::string& domain) {
  static const Opsets newest{{"", 27}, {"ai.onnx.ml", 5}};
  const auto used = opsets.find(domain), known = newest.find(domain);
  if (used == opsets.end() || known == newest.end() || used->second <= known->second) return;
  throw unsupported("the model uses opset {} of {}, but the newest that sofie-gen knows is {}", used->second,
                    domain.empty() ? "ai.onnx" : domain, known->second)
      .hint("export it with an older opset, or convert it with onnx.version_converter");
}

class Survey {
 public:
  explicit Survey(const Model& model) : model_(model) { visit(model.graph, model.opsets); }

  /// How many nodes use each unsupported operator.
  const std::map<std::string, int>& missing() const { return missing_; }

 private:
  void visit(const Graph& graph, const Opsets& opsets) {
    for (const NodeData& node : graph.nodes) {
      check_opset(opsets, node.domain);
      visit(node.attributes, opsets);
      if (const Function* function = find_function(model_, node))
        visit(*function);
      else if (!registry().find(node.domain, node.op_type))
        ++missing_[node.domain.empty() ? node.op_type : node.domain + "." + node.op_type];
    }
  }

  void visit(const Attributes& attributes, const Opsets& opsets) {
    for (const auto& [name, attribute] : attributes)
      if (const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute)) visit(**subgraph, opsets);
  }

  void visit(const Function& function) {
    if (std::find(calls_.begin(), calls_.end(), &function) != calls_.end())
      throw invalid("the function '{}' calls itself, which ONNX forbids", function.name);
    if (calls_.size() == deepest_call) throw unsupported("functions are nested more than {} deep", deepest_call);
    if (!visited_.insert(&function).second) return;
    calls_.push_back(&function);
    visit(function.defaults, function.opsets);
    visit(function.body, function.opsets);
    calls_.pop_back();
  }

  const Model& model_;
  std::map<std::string, int> missing_;
  std::vector<const Function*> calls_;
  std::set<const Function*> visited_;
};

}  // namespace

void check_operators(const Model& model) {
  const Survey survey(model);
  if (survey.missing().empty()) return;
  std::string list;
  for (const auto& [name, count] : survey.missing())
    list += fmt::format("{}{} ({} node{})", list.empty() ? "" : ", ", name, count, count == 1 ? "" : "s");
  throw unsupported("unsupported operator{}: {}", survey.missing().size() == 1 ? "" : "s", list)
      .hint("'sofie-gen ops' lists the supported operators");
}

}  // namespace sofie::onnx
