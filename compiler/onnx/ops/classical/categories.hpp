// An encoder's list of numbers or strings. A weight file may replace numbers; strings stay in the header.
#pragma once

#include "compiler/onnx/import/node.hpp"
#include "compiler/onnx/import/strings.hpp"

namespace sofie::onnx {

class Categories {
 public:
  /// The attribute's name says its type: it ends in "tensor" or "floats", or has "string" or "int64" in it.
  Categories(const Node& n, const std::string& attribute);

  ElementType type() const { return data_.type; }
  std::int64_t size() const { return data_.values.size(); }
  bool has_repeats() const;
  bool has_nan() const;

  void reverse() { is_reversed_ = !is_reversed_; }
  /// A vector.
  Item item() const;
  /// The position of each element of a tensor, the last if there are several, or `size()` if it is not there.
  Value find(const Item& x) const;

 private:
  StringList strings() const;

  const Node* node_;
  std::string attribute_;
  TensorData data_;
  bool is_reversed_ = false;
};

}  // namespace sofie::onnx
