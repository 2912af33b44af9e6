// The Reduce operators, ArgMax and ArgMin.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

using Axes = std::vector<int>;
/// Its result may keep the axes or not.
using Reducer = std::function<Value(Value, const Axes&)>;

/// The axes that the node lists, or else all or none.
AxisList reduced_axes(Node& n, int rank, std::int64_t axes_input_since) {
  std::optional<Dims> listed = n.attr_or_input("axes", 1, axes_input_since);
  if (listed && listed->empty()) listed.reset();
  return {n.graph(), listed, rank, n.flag("noop_with_empty_axes") ? 0 : static_cast<std::size_t>(rank)};
}

Shape without_axes(const Shape& shape, const AxisList& axes) {
  Shape rest(shape.size() - axes.size(), 1);
  Dim position = 0;
  for (int i = 0; i < std::ssize(shape); ++i) {
    const Dim stays = 1 - axes.contains(i);
    for (int j = 0; j < std::ssize(rest); ++j) rest[j] = select(stays * equal(position, j), shape[i], rest[j]);
    position = position + stays;
  }
  return rest;
}

Values import_reduce(Node& n, const Reducer& reducer, std::int64_t axes_input_since) {
  const Value x = n.input(0);
  const AxisList listed = reduced_axes(n, x.rank(), axes_input_since);

  // An axis that may or may not be reduced becomes two, one kept and one reduced, of which one has extent 1.
  Shape split, kept;
  Axes axes;
  for (int i = 0; i < x.rank(); ++i) {
    const Dim is_reduced = listed.contains(i);
    kept.push_back(select(is_reduced, 1, x.dim(i)));
    if (is_reduced != 1) split.push_back(kept.back());
    if (is_reduced == 0) continue;
    axes.push_back(static_cast<int>(split.size()));
    split.push_back(select(is_reduced, x.dim(i), 1));
  }
  const Value result = reducer(reshape(x, split), axes);
  return {reshape(result, n.flag("keepdims", true) ? kept : without_axes(x.shape(), listed))};
}

Reducer plain(Reduction reduction) {
  return [reduction](Value x, const Axes& axes) { return reduce(x, reduction, axes); };
}

Reducer of_floats(const Reducer& reducer) {
  return [reducer](Value x, const Axes& axes) { return through_floats(x, [&](Value y) { return reducer(y, axes); }); };
}

Value log_sum_exp(Value x, const Axes& axes) {
  const Value largest = reduce(x, Reduction::maximum, axes, Keep::axes);
  const Value shift = where(apply(Fn::is_inf, {largest}), 0, largest);
  return log(sum(exp(x - shift), axes, Keep::axes)) + shift;
}

Values import_arg_extreme(Node& n, bool largest) {
  const Value x = n.input(0);
  const int axis = x.axis(n.int_attr("axis", 0));
  const bool prefers_last = n.flag("select_last_index");
  Value index = top_k(prefers_last ? flip(x, axis) : x, axis, 1, largest).indices;
  if (prefers_last) index = from_dim(n.graph(), x.dim(axis) - 1) - index;
  return {n.flag("keepdims", true) ? index : squeeze(index, axis)};
}

}  // namespace

void add_reductions(Registry& registry) {
  const auto add = [&](const std::string& name, const Reducer& reducer, std::int64_t axes_input_since = 18) {
    registry.add(name, [=](Node& n) { return import_reduce(n, reducer, axes_input_since); });
  };
  add("ReduceSum", plain(Reduction::sum), 13);
  add("ReduceProd", plain(Reduction::product));
  add("ReduceMax", plain(Reduction::maximum));
  add("ReduceMin", plain(Reduction::minimum));
  add("ReduceMean", [](Value x, const Axes& axes) { return mean(x, axes); });
  add("ReduceSumSquare", [](Value x, const Axes& axes) { return sum(x * x, axes); });
  add("ReduceL1", [](Value x, const Axes& axes) { return sum(abs(x), axes); });
  add("ReduceL2", of_floats([](Value x, const Axes& axes) { return sqrt(sum(x * x, axes)); }));
  add("ReduceLogSum", of_floats([](Value x, const Axes& axes) { return log(sum(x, axes)); }));
  add("ReduceLogSumExp", of_floats(log_sum_exp));

  const std::string nan_order = "NaN counts as larger than any number.";
  registry.add(
      "ArgMax", [](Node& n) { return import_arg_extreme(n, true); }, Halves::widened, nan_order);
  registry.add(
      "ArgMin", [](Node& n) { return import_arg_extreme(n, false); }, Halves::widened, nan_order);
}

}  // namespace sofie::onnx
