// The state behind a Node, for the few operators that deal in more than plain tensors.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "compiler/onnx/registry.hpp"
#include "compiler/onnx/scope.hpp"

namespace sofie::onnx {

/// The part of a graph that follows a node.
struct Rest {
  /// Imports it at the cursor, with these outputs of the node, and gives the graph's outputs.
  std::function<Items(const Items& outputs, int more_forks)> import;
  const std::vector<ValueInfo>& declared_outputs;
  Scope& scope;
  /// The node that inlines the graph, if any. It may take over in its turn; then the graph need give no outputs.
  NodeContext* caller;
};

class NodeContext {
 public:
  using Successor = std::function<Items(const Rest&)>;

  NodeContext(Scope& scope, const NodeData& data) : scope_(scope), data_(data) {}

  /// Runs the node's operator or function, and gives its outputs.
  Items import();

  Scope& scope() const { return scope_; }
  const NodeData& data() const { return data_; }

  /// Input i as it is: never widened, and perhaps not a tensor. It is nothing if it is left out.
  const Item& item(int i) const;
  Items items(int first = 0) const;
  /// Gives output i exactly this. It takes the place of the Value that the operator returns, if any.
  void set_output(int i, Item item) { outputs_.insert_or_assign(i, std::move(item)); }
  void set_outputs(const Items& items);
  /// If output 0 becomes an output of the model, these name its columns. `labels.output` is filled in then.
  void set_labels(Labels labels) { labels_ = std::make_shared<const Labels>(std::move(labels)); }

  /// Imports the graph in this attribute at the cursor.
  Items import_subgraph(const std::string& attribute, const Items& arguments);

  /// For a node whose outputs have no one type: `successor` imports the rest of the graph, once for each case.
  void take_over(Successor successor) { successor_ = std::move(successor); }
  bool takes_over() const { return static_cast<bool>(successor_); }
  Items import_rest(const Rest& rest) const;

 private:
  friend class Node;

  /// Marks it as read. Null if there is none.
  const Attribute* attribute(const std::string& name);
  Items import_operator(const Operator& op);
  Item finish_output(int i, Value value) const;
  std::string place() const;

  Scope& scope_;
  const NodeData& data_;
  Items inputs_;
  AttributeView attributes_;
  std::set<std::string> read_attributes_, replaced_attributes_;
  Halves halves_ = Halves::kept;
  std::map<int, ElementType> output_types_;
  std::map<int, Item> outputs_;
  std::shared_ptr<const Labels> labels_;
  Successor successor_;
};

}  // namespace sofie::onnx
