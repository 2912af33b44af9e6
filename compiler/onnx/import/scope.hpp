// The names that are visible while one graph is imported.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "compiler/eval/known.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/onnx/file/model.hpp"
#include "compiler/onnx/import/cases.hpp"
#include "compiler/onnx/import/trained.hpp"

namespace sofie::onnx {

struct CustomOperator;

/// What all the scopes of a model share.
struct ModelImport {
  const Model& model;
  sofie::Graph& graph;
  const std::vector<CustomOperator>& custom_operators;
  Known known{Known::Parameters::pinned};
  /// Positions in `graph.sources`. A node may be imported many times, but is one source.
  std::map<const NodeData*, int> sources{};
  TrainedNumbers trained{model, graph};
  CasePath path{};
};

class Scope {
 public:
  /// Of the main graph.
  explicit Scope(ModelImport& import);
  /// For a subgraph that is imported at the graph's cursor. It sees the names of this scope, and must not outlive it.
  Scope nested() const;

  ModelImport& import() const { return *import_; }
  std::optional<std::int64_t> find_opset(const std::string& domain) const;
  AttributeView attributes_of(const NodeData& node) const;

  void define(const std::string& name, Item item);
  void define_initializers(const Graph& graph);
  /// Throws if nothing has this name.
  const Item& find(const std::string& name) const;
  /// See Node::dims. A value is read at most once, so that shapes made from it are provably equal.
  Dims dims(Value value);

  /// Binds the arguments to the inputs by position, and gives the outputs.
  Items import_graph(const Graph& graph, const Items& arguments);
  /// The same for a caller that goes on with each rank that the outputs may have.
  Cases import_cases(const Graph& graph, const Items& arguments);
  /// Of the main graph, whose inputs and initializers must be defined.
  Items import_nodes(const Graph& graph);
  /// Inlines the function. Inputs without an argument are left out.
  Cases call(const Function& function, Items arguments, const AttributeView& attributes) const;

 private:
  void bind(const Graph& graph, const Items& arguments);

  ModelImport* import_;
  const Block* block_;
  const Scope* parent_ = nullptr;
  bool sees_parent_ = true;
  const Opsets* opsets_;
  const AttributeView* call_attributes_ = nullptr;
  std::map<std::string, Item> items_;
  std::map<Value, Dims> read_;
};

/// The function of the model that this node calls, if any.
const Function* find_function(const Model& model, const NodeData& node);

}  // namespace sofie::onnx
