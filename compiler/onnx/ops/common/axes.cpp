#include "compiler/onnx/ops/common/axes.hpp"

#include <algorithm>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

Dims first_axes(std::size_t count) {
  Dims axes;
  while (axes.size() < count) axes.emplace_back(std::ssize(axes));
  return axes;
}

}  // namespace

bool depends_on_data(const Dim& dim) {
  const Dims symbols = dim.symbols();
  return std::any_of(symbols.begin(), symbols.end(), [](const Dim& symbol) { return symbol.bounds().low < 0; });
}

void require_extents(sofie::Graph& graph, const Dims& dims, const std::string& what) {
  for (const Dim& dim : dims) {
    require(graph, less_equal(0, dim), what + " is {}, but must not be negative", {dim});
    // A product of extents may be larger, but a number from outside could overflow the sizes that are made from it.
    if (depends_on_data(dim)) require(graph, less_equal(dim, max_extent), what + " is {}, which is too large", {dim});
  }
}

Dim as_symbol(sofie::Graph& graph, const Dim& extent) {
  return depends_on_data(extent) ? read_dims(from_dim(graph, extent), {0, Bounds().high})[0] : extent;
}

AxisList::AxisList(sofie::Graph& graph, const Dims& axes, int rank) {
  if (std::ssize(axes) > rank) throw invalid("{} axes are listed for a tensor of rank {}", axes.size(), rank);
  for (const Dim& given : axes) {
    const Dim tamed = min(max(given, -rank - 1), rank);
    require(graph, less_equal(-rank, tamed) * less(tamed, rank), "there is no axis {} in a tensor of rank {}",
            {given, rank});
    const Dim axis = given + less(given, 0) * rank;
    for (const Dim& earlier : axes_) require(graph, 1 - equal(axis, earlier), "the axis {} is given twice", {axis});
    axes_.push_back(axis);
  }
}

AxisList::AxisList(sofie::Graph& graph, const std::optional<Dims>& axes, int rank, std::size_t count)
    : AxisList(graph, axes ? *axes : first_axes(count), rank) {}

bool AxisList::is_constant() const {
  return std::all_of(axes_.begin(), axes_.end(), [](const Dim& axis) { return axis.is_constant(); });
}

Dim AxisList::contains(int axis) const { return value_for(axis, Dims(size(), 1), 0); }

Dim AxisList::value_for(int axis, const Dims& values, const Dim& fallback) const {
  Dim value = fallback;
  for (std::size_t i = 0; i < size(); ++i) value = value + equal(axes_[i], axis) * (values[i] - fallback);
  return value;
}

Dim AxisList::extent_at(std::size_t position, const Shape& shape) const {
  Dim extent = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) extent = extent + equal(axes_[position], axis) * shape[axis];
  return extent;
}

}  // namespace sofie::onnx
