// What can be proved of two computations in the case that a symbolic extent is 1.
#pragma once

#include <utility>

#include "compiler/ir/graph.hpp"

namespace sofie::onnx {

class UnitExtent {
 public:
  explicit UnitExtent(Dim extent) : extent_(std::move(extent)) {}

  bool are_equal(const Shape& a, const Shape& b) const { return evaluated(a) == evaluated(b); }
  /// Whether one is the other with axes of extent 1 added or removed.
  bool differ_in_ones_only(const Shape& a, const Shape& b) const;
  /// In row-major order, whatever their shapes.
  bool have_same_elements(Value a, Value b) const;

 private:
  Dim evaluated(const Dim& dim) const;
  Shape evaluated(Shape shape) const;
  Value before_reshaping(Value x) const;
  std::vector<std::pair<Dim, Dim>> growth_in(const sofie::Node& broadcast) const;
  bool work_alike(const sofie::Node& a, const sofie::Node& b) const;

  Dim extent_;
};

}  // namespace sofie::onnx
