#include "compiler/onnx/import/unit_extent.hpp"

#include <set>

namespace sofie::onnx {

bool UnitExtent::differ_in_ones_only(const Shape& a, const Shape& b) const {
  Shape left = evaluated(a), right = evaluated(b);
  std::erase(left, 1);
  std::erase(right, 1);
  return left == right;
}

bool UnitExtent::have_same_elements(Value a, Value b) const {
  std::set<std::pair<Value, Value>> seen;
  std::vector<std::pair<Value, Value>> to_prove{{a, b}};
  while (!to_prove.empty()) {
    const Value x = before_reshaping(to_prove.back().first), y = before_reshaping(to_prove.back().second);
    to_prove.pop_back();
    if (x == y || !seen.emplace(x, y).second) continue;
    if (!work_alike(x.node(), y.node())) return false;
    for (std::size_t i = 0; i < x.node().inputs.size(); ++i)
      to_prove.emplace_back(x.node().inputs[i], y.node().inputs[i]);
  }
  return true;
}

Dim UnitExtent::evaluated(const Dim& dim) const {
  return dim == extent_ ? 1 : dim.substitute([&](const Dim& symbol) { return symbol == extent_ ? 1 : symbol; });
}

Shape UnitExtent::evaluated(Shape shape) const {
  for (Dim& extent : shape) extent = evaluated(extent);
  return shape;
}

Value UnitExtent::before_reshaping(Value x) const {
  while (made_by<op::Reshape>(x) || (made_by<op::Broadcast>(x) && are_equal(x.shape(), x.node().inputs[0].shape())))
    x = x.node().inputs[0];
  return x;
}

/// The extents before and after it, of the axes that matter.
std::vector<std::pair<Dim, Dim>> UnitExtent::growth_in(const sofie::Node& broadcast) const {
  const Shape from = evaluated(broadcast.inputs[0].shape()), to = evaluated(broadcast.types[0].shape);
  std::vector<std::pair<Dim, Dim>> growth;
  for (std::size_t axis = 0; axis < to.size(); ++axis)
    if (to[axis] != 1) growth.emplace_back(from[axis], to[axis]);
  return growth;
}

/// Whether the two give the same elements if their inputs have the same elements.
bool UnitExtent::work_alike(const sofie::Node& a, const sofie::Node& b) const {
  if (a.op != b.op || a.inputs.size() != b.inputs.size() || a.types.size() != 1) return false;
  if (a.is<op::Broadcast>()) return growth_in(a) == growth_in(b);
  const Shape &x = a.types[0].shape, &y = b.types[0].shape;
  if (!differ_in_ones_only(x, y)) return false;
  if (a.is<op::Constant>() || a.is<op::Parameter>() || a.is<op::DimValues>() || a.is<op::Map>()) return true;
  if (a.is<op::Softmax>() || a.is<op::Normalize>()) return evaluated(x.back()) == evaluated(y.back());
  return a.is<op::MatMul>() && a.inputs[1].rank() == 2 && are_equal(a.inputs[1].shape(), b.inputs[1].shape());
}

}  // namespace sofie::onnx
