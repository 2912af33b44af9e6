// An ONNX model as plain structs. Only the files that fill them in know about protobuf.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/tensor.hpp"
#include "compiler/onnx/file/element_type.hpp"

namespace sofie::onnx {

struct Forest;
struct Graph;

/// Sparse tensors arrive dense, and external data arrives loaded.
struct TensorData {
  std::string name;
  ElementType type;
  Tensor values;                     ///< In `storage_type(type)`. Of a string tensor, only the shape means anything.
  std::vector<std::string> strings;  ///< The elements of a string tensor.
};

/// A number, a name, or neither: then it is unknown and unrelated to all others.
struct DeclaredDim {
  std::optional<std::int64_t> value;
  std::string name;
};

struct DeclaredType {
  enum class Kind { unknown, tensor, sequence, optional, map, other };

  Kind kind = Kind::unknown;
  /// Of the tensor, or of the innermost tensor of a sequence, optional or map.
  ElementType element = ElementType::undefined;
  std::optional<std::vector<DeclaredDim>> shape;
  std::vector<Kind> contents{};              ///< Of a sequence, optional or map: the kinds within, outermost first.
  ElementType key = ElementType::undefined;  ///< Of a map.

  bool has(Kind wanted) const { return kind == wanted || std::ranges::count(contents, wanted) > 0; }
};

struct ValueInfo {
  std::string name;
  DeclaredType type;
};

/// Inside a function: "the caller's attribute of this name".
struct AttributeReference {
  std::string name;
};

/// Only the readers of other formats give a Forest or doubles.
using Attribute = std::variant<std::int64_t, float, std::string, Ints, std::vector<float>, std::vector<std::string>,
                               TensorData, std::shared_ptr<const Graph>, DeclaredType, AttributeReference,
                               std::shared_ptr<const Forest>, std::vector<double>>;
using Attributes = std::map<std::string, Attribute>;

/// From domain to version. The default domain is always "", here and in nodes and functions.
using Opsets = std::map<std::string, std::int64_t>;

struct NodeData {
  std::string name, op_type, domain, overload;
  std::vector<std::string> inputs, outputs;  ///< "" marks one that is left out.
  Attributes attributes;
};

struct Graph {
  std::string name;
  std::vector<ValueInfo> inputs, outputs;  ///< As in the file: inputs may name initializers too.
  std::vector<TensorData> initializers;
  std::vector<NodeData> nodes;  ///< Each after all that it, or a subgraph of it, reads; otherwise in the file's order.
};

struct Function {
  std::string domain, name, overload;
  Opsets opsets;
  Attributes defaults;
  Graph body;  ///< Its inputs and outputs have names only.
};

struct Model {
  Opsets opsets;
  Graph graph;
  std::vector<Function> functions;
  std::map<std::string, std::string> metadata{};
  std::vector<std::string> warnings{};
  std::set<std::string> external_files{};  ///< As the model names them.
  bool is_translated = false;  ///< From another format. The nodes are then named after the parts of its file.
};

}  // namespace sofie::onnx
