// Works out what does not depend on the inputs' elements: constants, and arithmetic on shapes.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

double bytes_of(Value value) { return estimate(value.size()) * static_cast<double>(size_of(value.dtype())); }

/// What would make the header larger is left for when the weights are loaded.
Rewrite fold_constants(Node& node, Context& context) {
  if (node.stage != Stage::generation || node.is<op::Constant>() || node.is<op::Broadcast>()) return no_match();
  double allowance = 16 * 1024;
  for (Value input : node.inputs) {
    if (node.is_view() && !made_by<op::Constant>(input)) return no_match();
    while (input.node().is_view()) input = source(input);
    if (!made_by<op::Constant>(input)) return no_match();
    allowance += bytes_of(input);
  }
  Values constants;
  for (const Value result : node.results()) {
    const std::optional<Tensor> value = bytes_of(result) <= allowance ? context.known.tensor(result) : std::nullopt;
    if (!value) return no_match();
    constants.push_back(constant(*node.graph, *value));
  }
  return constants;
}

Rewrite fold_shape_arithmetic(Node& node, Context& context) {
  if (node.stage != Stage::run || node.inputs.empty() || node.types.size() != 1 || node.is<op::Broadcast>())
    return no_match();
  std::optional<Dims> values = context.known.dims(node.result());
  if (!values) return no_match();
  return node.graph->add(op::DimValues{*std::move(values)}, {}, node.types[0]);
}

Rewrite drop_empty_work(Node& node, Context& /*context*/) {
  if (node.types.size() != 1 || node.inputs.empty() || node.is_view() || node.result().size() != 0) return no_match();
  return full_like(node.result(), 0);
}

/// An exclusive upper limit on indices that are known not to be negative.
std::optional<Dim> index_limit(Value indices) {
  while (indices.node().is_view()) indices = source(indices);
  if (const auto* check = made_by<op::CheckIndex>(indices)) return check->extent;
  if (made_by<op::TopK>(indices) && indices.index() == 1) return source(indices).dim(-1);
  if (made_by<op::Iota>(indices)) return indices.dim(0);
  return std::nullopt;
}

Rewrite trust_indices(Node& node, Context& /*context*/) {
  const auto* check = node.as<op::CheckIndex>();
  if (!check) return no_match();
  const Value indices = node.inputs[0];
  if (const std::optional<Dim> limit = index_limit(indices); limit && proves(less_equal(*limit, check->extent)))
    return indices;
  // As for bytes, or for a walk down a tree whose nodes are in constant tables.
  constexpr int reach = 64;
  const Interval range = Ranges(reach).of(indices);
  const bool fits = range.low >= 0 && range.high < static_cast<double>(check->extent.bounds().low);
  return fits ? cast(indices, DType::i64) : no_match();
}

Rewrite gather_by_slicing(Node& node, Context& /*context*/) {
  const auto* gather = node.as<op::Gather>();
  if (!gather) return no_match();
  const Value data = node.inputs[0], indices = node.inputs[1];
  Dim start = 0, step = 1;
  if (const auto* known = made_by<op::Constant>(indices); known && known->value.size() > 0) {
    const Ints list = known->value.ints();
    const std::int64_t gap = list.size() > 1 ? list[1] - list[0] : 1;
    if (std::adjacent_find(list.begin(), list.end(), [&](std::int64_t a, std::int64_t b) { return b - a != gap; }) !=
        list.end())
      return no_match();
    start = list[0];
    step = gap;
  } else if (const auto* sizes = made_by<op::DimValues>(indices); sizes && sizes->values.size() == 1) {
    start = sizes->values[0];
  } else if (!made_by<op::Iota>(indices)) {
    return no_match();
  }
  return reshape(slice(data, gather->axis, start, indices.size(), step), node.types[0].shape);
}

}  // namespace

Rules constants() {
  return {{"fold constants", fold_constants},
          {"fold shape arithmetic", fold_shape_arithmetic},
          {"drop empty work", drop_empty_work},
          {"trust indices", trust_indices},
          {"gather by slicing", gather_by_slicing}};
}

}  // namespace sofie::rules
