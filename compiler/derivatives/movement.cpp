// The derivatives of the operators that move elements, and of the kernels that are linear.
#include "compiler/derivatives/rules.hpp"
#include "compiler/passes/patterns.hpp"

namespace sofie::derivatives {

namespace {

/// The transpose of `gather(data, indices, axis)`, for data of this extent along `axis`.
Value ungather(Value gathered, Value indices, int axis, const Dim& extent) {
  const Value updates = move_axis(merge_axes(gathered, axis, axis + indices.rank()), axis, 0);
  Type type = updates.type();
  type.shape[0] = extent;
  return move_axis(scatter(full(gathered.graph(), type, 0), flatten(indices), updates, Reduction::sum), 0, axis);
}

Value ungather_elements(Value gathered, Value indices, Value data) {
  return scatter_elements(or_zeros({}, data), indices, gathered, -1, Reduction::sum);
}

Value unbroadcast(Value cotangent, const Shape& shape) {
  std::vector<int> repeated;
  for (int axis = 0; axis < cotangent.rank(); ++axis)
    if (shape[axis] == 1) repeated.push_back(axis);
  cotangent = sum(cotangent, repeated, Keep::axes);
  // Along the remaining axes, only the run knows whether the input was repeated.
  Graph& graph = cotangent.graph();
  for (int axis = 0; axis < cotangent.rank(); ++axis) {
    if (shape[axis] == cotangent.dim(axis)) continue;
    const Value last = from_dim(graph, shape[axis] - 1);
    cotangent = ungather(cotangent, minimum(iota(graph, cotangent.dim(axis)), last), axis, shape[axis]);
  }
  return cotangent;
}

/// Of [..., 2]: real and imaginary parts.
Value conjugate(Value x) { return x * constant(x.graph(), Tensor::from_ints(x.dtype(), {2}, Ints{1, -1})); }

}  // namespace

Rule linearise(const op::Reshape& /*op*/, Node& node) {
  return linear(node, [&](Value cotangent) { return reshape(cotangent, node.inputs[0].shape()); });
}

Rule linearise(const op::Transpose& op, Node& node) {
  return linear(node, [&](Value cotangent) { return transpose(cotangent, inverse(op.order)); });
}

Rule linearise(const op::Slice& op, Node& node) {
  return linear(node, [&](Value cotangent) {
    const Dim extent = node.inputs[0].dim(op.axis), count = cotangent.dim(op.axis);
    if (op.step == -1 && count == extent) return flip(cotangent, op.axis);
    const Value step = from_dim(*node.graph, op.step), start = from_dim(*node.graph, op.start);
    return ungather(cotangent, iota(*node.graph, count) * step + start, op.axis, extent);
  });
}

Rule linearise(const op::Broadcast& /*op*/, Node& node) {
  return linear(node, [&](Value cotangent) { return unbroadcast(cotangent, node.inputs[0].shape()); });
}

Rule linearise(const op::Concat& op, Node& node) {
  const auto push = [&](Values tangents) {
    for (std::size_t i = 0; i < tangents.size(); ++i) tangents[i] = or_zeros(tangents[i], node.inputs[i]);
    return applied_to(node, tangents);
  };
  const auto pull = [&](Value cotangent, int input) {
    Dim start = 0;
    for (int i = 0; i < input; ++i) start = start + node.inputs[i].dim(op.axis);
    return slice(cotangent, op.axis, start, node.inputs[input].dim(op.axis));
  };
  return {push, pull};
}

Rule linearise(const op::Gather& op, Node& node) {
  return linear(
      node, [&](Value cotangent) { return ungather(cotangent, node.inputs[1], op.axis, node.inputs[0].dim(op.axis)); });
}

Rule linearise(const op::GatherElements& /*op*/, Node& node) {
  return linear(node, [&](Value cotangent) { return ungather_elements(cotangent, node.inputs[1], node.inputs[0]); });
}

Rule linearise(const op::TopK& /*op*/, Node& node) {
  return {[&](const Values& tangents) { return gather_elements(tangents[0], node.result(1), -1); },
          [&](Value cotangent, int) { return ungather_elements(cotangent, node.result(1), node.inputs[0]); }};
}

Rule linearise(const op::Kernel& op, Node& node) {
  const auto run = [&](Value x, const Dims& arguments) {
    Values inputs = node.inputs;
    inputs[0] = x;
    return call(*node.graph, op.function, op.items, inputs, node.types, arguments)[0];
  };
  const auto push = [&op, run](const Values& tangents) { return run(tangents[0], op.arguments); };

  if (op.function.name == "cumulative_sum")
    return {push, [&op, run](Value cotangent, int) {
              Dims arguments = op.arguments;
              Dim& is_reversed = arguments.back();
              is_reversed = 1 - is_reversed;
              return run(cotangent, arguments);
            }};
  if (op.function.name == "fft")
    return {push, [&op, run](Value cotangent, int) { return conjugate(run(conjugate(cotangent), op.arguments)); }};
  throw no_rule(node, "this operator has no derivative");
}

}  // namespace sofie::derivatives
