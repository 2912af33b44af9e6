// A tensor in a graph: one result of one node. Code that only builds graphs needs no more than this handle.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "compiler/ir/dim.hpp"
#include "compiler/ir/dtype.hpp"

namespace sofie {

class Graph;
struct Node;

using Shape = Dims;

struct Type {
  DType dtype;
  Shape shape;

  bool operator==(const Type&) const = default;
};

/// "float[n,3]"
std::string to_string(const Type& type);

class Value {
 public:
  Value() = default;
  Value(Node* node, int index) : node_(node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  Node& node() const { return *node_; }
  int index() const { return index_; }
  Graph& graph() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  /// Counts from the end if negative. Throws if there is no such axis.
  int axis(std::int64_t axis) const;
  const Dim& dim(std::int64_t axis) const { return shape()[this->axis(axis)]; }
  Dim size() const { return product(shape()); }

  /// By the nodes that read it and the blocks that return it.
  int uses() const;

  /// In order of creation. To compare elements, see `equal` and `less` in build.hpp.
  friend std::strong_ordering operator<=>(const Value& a, const Value& b);
  bool operator==(const Value&) const = default;

 private:
  Node* node_ = nullptr;
  int index_ = 0;
};

using Values = std::vector<Value>;

}  // namespace sofie
