// Computes the values of a top-k again from its indices, where they are an expression of broadcast vectors. The
// derivative of n points' k nearest distances then has n * k elements, and not n * n.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// As `gather_elements` along the last axis, for a broadcast.
Value picked_from(Value broadcast, Value indices) {
  const Value small = source(broadcast);
  if (small.dim(-1) == 1) return broadcast_to(small, indices.shape());
  if (small.size() == broadcast.dim(-1)) return gather(flatten(small), indices, 0);
  // The rows that share a vector pick from it together.
  if (small.rank() < 2 || !repeats_along(broadcast, small.rank() - 2)) return gather_elements(broadcast, indices, -1);
  const Value together = merge_axes(indices, -2, indices.rank());
  return reshape(gather_elements(pick(broadcast, -2, 0), together, -1), indices.shape());
}

Rewrite recompute_ranked_values(Node& node, Context& /*context*/) {
  if (!node.is<op::TopK>() || node.result().uses() == 0 || !made_by<op::Map>(node.inputs[0])) return no_match();
  const Node& map = node.inputs[0].node();
  if (!std::all_of(map.inputs.begin(), map.inputs.end(), [](Value x) { return made_by<op::Broadcast>(x); }))
    return no_match();
  const Value indices = node.graph->add(node.op, node.inputs, node.types).result(1);
  Values inputs;
  for (const Value input : map.inputs) inputs.push_back(picked_from(input, indices));
  return Values{with_inputs(map, inputs, indices.shape()), indices};
}

}  // namespace

Rules ranked_values() { return {{"compute ranked values from their indices", recompute_ranked_values}}; }

}  // namespace sofie::rules
