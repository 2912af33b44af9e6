// One ONNX node, as the function that imports its operator sees it.
//
// Errors thrown while importing get the node's name, operator and opset put in front. An attribute that was never
// read is an error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

class NodeContext;
struct StringTensor;

class Node {
 public:
  explicit Node(NodeContext& context) : context_(context) {}

  sofie::Graph& graph() const;
  /// Of the operator's domain.
  std::int64_t opset() const;
  /// Scopes, subgraphs and sequences, for the few operators that need them.
  NodeContext& context() const { return context_; }

  int input_count() const;
  bool has_input(int i) const;
  /// Throws if it is left out, or is not a tensor. Of strings, it gives the handles.
  Value input(int i) const;
  /// Throws unless it is a tensor of strings.
  StringTensor strings(int i) const;
  std::optional<Value> optional_input(int i) const;
  Values inputs() const;
  const std::string& input_name(int i) const;
  /// As in the model: int4 where the Value is int8, or float16 where it has been widened to float.
  ElementType input_type(int i) const;

  int output_count() const;
  bool wants_output(int i) const;
  /// Rounds output i to `type`, which may be one that the IR lacks. Without this, see `Halves` in registry.hpp.
  void set_output_type(int i, ElementType type);
  /// Says that output i holds the handles of strings in this text; see strings.hpp.
  void set_output_text(int i, Value text) const;

  /// The elements, if they are the same in every run. Ask only for what determines a shape or the structure of the
  /// computation: a weight that is read here can no longer be replaced by a weight file.
  std::optional<Tensor> known(Value value) const;
  /// The elements of an integer tensor of constant size. Those that depend on data are read at run time.
  Dims dims(Value value) const;
  /// Of a tensor with one element.
  Dim dim(Value value) const;

  bool has_attr(const std::string& name) const;
  /// T is one of the types of Attribute. Throws if the attribute has another type.
  template <class T>
  std::optional<T> optional_attr(const std::string& name) const;
  template <class T>
  T attr(const std::string& name) const {
    if (auto value = optional_attr<T>(name)) return *std::move(value);
    throw invalid("the attribute '{}' is missing", name);
  }
  std::int64_t int_attr(const std::string& name, std::int64_t fallback) const;
  float float_attr(const std::string& name, float fallback) const;
  std::string string_attr(const std::string& name, const std::string& fallback) const;
  Ints ints_attr(const std::string& name, const Ints& fallback) const;
  bool flag(const std::string& name, bool fallback = false) const { return int_attr(name, fallback ? 1 : 0) != 0; }
  /// The position of a string attribute among `choices`. The first is the default.
  int choice(const std::string& name, const std::vector<std::string>& choices) const;
  /// For an attribute that has no effect on the results.
  void ignore_attr(const std::string& name) const;

  /// Trained numbers, which a weight file may replace. The fingerprint gets their type and shape in place of the
  /// attribute `name`, if there is one, so nothing else may depend on that attribute's values.
  Value trained(const std::string& name, Tensor values) const;
  /// As `trained`, for a vector of any length; see TableCheck.
  Value trained_table(const std::string& name, Tensor values, TableCheck check) const;
  /// For a further attribute whose values have gone into nothing but such tensors.
  void mark_trained(const std::string& attribute) const;

  /// Tells the user, with the node's name, of a result that may surprise.
  void warn(const std::string& message) const;

  /// A list that was the attribute `name` until it became input i in opset `since`.
  std::optional<Dims> attr_or_input(const std::string& name, int i, std::int64_t since) const;

 private:
  NodeContext& context_;
};

}  // namespace sofie::onnx
