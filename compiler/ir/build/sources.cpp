// Constants, run-time checks and calls.
#include <algorithm>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

Value constant(Graph& graph, Tensor value) {
  Type type{value.dtype(), Shape(value.shape().begin(), value.shape().end())};
  return graph.add(op::Constant{std::move(value)}, {}, std::move(type));
}

Value scalar(Graph& graph, DType type, double value) { return constant(graph, Tensor::scalar(type, value)); }

Value full(Graph& graph, const Type& type, double value) {
  return broadcast_to(scalar(graph, type.dtype, value), type.shape);
}

Value from_dims(Graph& graph, const Dims& values) {
  return graph.add(op::DimValues{values}, {}, Type{DType::i64, {std::ssize(values)}});
}

Value from_dim(Graph& graph, const Dim& value, DType type) {
  return cast(graph.add(op::DimValues{{value}}, {}, Type{DType::i64, {}}), type);
}

Value iota(Graph& graph, const Dim& count) { return graph.add(op::Iota{}, {}, Type{DType::i64, {count}}); }

Value iota(Graph& graph, const Shape& shape, int axis) {
  const std::size_t position = axis < 0 ? axis + shape.size() : axis;
  Shape line(shape.size(), 1);
  line.at(position) = shape.at(position);
  return broadcast_to(reshape(iota(graph, shape[position]), line), shape);
}

Value random_key(Graph& graph) { return graph.add(op::RandomKey{}, {}, Type{DType::u64, {}}); }

void require(Graph& graph, const Dim& condition, const std::string& message, const Dims& facts) {
  if (!condition.is_constant()) graph.add(op::Require{condition, message, facts}, {}, std::vector<Type>{});
  if (condition != 0) return;
  std::string text = message;
  std::size_t position = 0;
  for (const Dim& fact : facts)
    if (position = text.find("{}", position); position != std::string::npos) text.replace(position, 2, to_string(fact));
  throw invalid("{}", text);
}

Dims read_dims(Value x, Bounds bounds) {
  const std::optional<std::int64_t> count = x.size().constant();
  if (!count)
    throw unsupported("a list of sizes or axes has {} elements, a number that is known only at run time", x.size());
  if (is_float(x.dtype())) throw invalid("a list of sizes or axes must hold integers, not {}", name_of(x.dtype()));
  if (*count == 0) return {};
  Node& node = x.graph().add(op::ReadDims{}, {cast(x, DType::i64)}, std::vector<Type>{});
  for (std::int64_t i = 0; i < *count; ++i)
    node.defines.push_back(Dim::symbol(next_symbol_name(x.graph(), "size"), bounds));
  return node.defines;
}

Values call(Graph& graph, const PortableKernel& kernel, const Dim& items, Values inputs, std::vector<Type> results,
            Dims arguments) {
  return graph.add(op::Kernel{kernel, items, std::move(arguments)}, std::move(inputs), std::move(results)).results();
}

}  // namespace sofie
