// The state behind a Node, for the few operators that deal in more than plain tensors.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/import/scope.hpp"

namespace sofie::onnx {

class NodeContext {
 public:
  NodeContext(Scope& scope, const NodeData& data) : scope_(scope), data_(data) {}

  /// Runs the node's operator or function, and gives its outputs.
  Cases import();

  Scope& scope() const { return scope_; }
  const NodeData& data() const { return data_; }

  /// Input i as it is: never widened, and perhaps not a tensor. It is nothing if it is left out.
  const Item& item(int i) const;
  Items items(int first = 0) const;
  /// Gives all the strings among the inputs one text, and returns it.
  Value share_text_of_inputs();
  /// Gives output i exactly this. It takes the place of the Value that the operator returns, if any.
  void set_output(int i, Item item) { outputs_.insert_or_assign(i, std::move(item)); }
  void set_outputs(const Items& items);
  /// If output 0 becomes an output of the model, these name its columns. `labels.output` is filled in then.
  void set_labels(Labels labels) { labels_ = std::make_shared<const Labels>(std::move(labels)); }

  /// Imports the graph in this attribute at the cursor.
  Items import_subgraph(const std::string& attribute, const Items& arguments);

  /// For a node whose outputs may have no one rank. It takes the place of all other outputs.
  void set_cases(Cases cases) { cases_ = std::move(cases); }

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
  std::map<int, Value> output_texts_;
  std::map<int, Item> outputs_;
  std::shared_ptr<const Labels> labels_;
  std::optional<Cases> cases_;
};

}  // namespace sofie::onnx
