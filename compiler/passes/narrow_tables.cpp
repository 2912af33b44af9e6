// Gathers from an embedding table before it is widened, so that only the rows of one call ever are floats.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

double table_bytes(Value x) { return estimate(x.size()) * static_cast<double>(size_of(x.dtype())); }

bool only_decodes(const op::Map& map) {
  return std::ranges::all_of(map.expr.terms, [](const Expr::Term& term) {
    return term.fn <= Fn::cast || term.fn == Fn::subtract || term.fn == Fn::multiply || term.fn == Fn::shift_right ||
           term.fn == Fn::both;
  });
}

/// The axis of the first input that is that axis of the node's result, and that the node leaves alone.
std::optional<int> untouched_axis(const Node& node, int axis) {
  if (const auto* swap = node.as<op::Transpose>()) return swap->order[axis];
  const auto* part = node.as<op::Slice>();
  const auto* spread = node.as<op::Gather>();
  if (node.is<op::Broadcast>() || (part && part->axis != axis) ||
      (spread && spread->axis != axis && node.inputs[1].rank() == 1))
    return axis;
  if (!node.is<op::Reshape>()) return std::nullopt;
  if (const auto groups = axis_groups(node.inputs[0].shape(), node.types[0].shape))
    for (const AxisGroup& group : *groups)
      if (group.to == std::vector{axis} && group.from.size() == 1) return group.from[0];
  return std::nullopt;
}

/// Repeats, for the rows that are picked, the work that makes a table.
struct EarlyGather {
  Value picks;  ///< A vector.
  double room;  ///< The bytes that are left for the tensors that it gathers from. It gives up when there are none.

  Value rows_of(Value x, int axis) {
    const Node& node = x.node();
    Shape shape = x.shape();
    shape[axis] = picks.dim(0);
    Values inputs = node.inputs;
    if (repeats_along(x, axis)) return broadcast_to(source(x), shape);
    if (const auto* map = node.as<op::Map>(); map && only_decodes(*map) && room > 0) {
      for (Value& input : inputs) input = rows_of(input, axis);
    } else if (const std::optional<int> own = untouched_axis(node, axis)) {
      inputs[0] = rows_of(inputs[0], *own);
    } else {
      room -= table_bytes(x);
      return x.graph().add(op::Gather{axis}, {x, picks}, {x.dtype(), shape});
    }
    return with_inputs(node, inputs, shape);
  }
};

Rewrite gather_before_widening(Node& node, Context& context) {
  // A smaller table stays in a cache, and copying its rows is the fastest.
  constexpr double least_bytes = 512 * 1024;
  const auto* gather = node.as<op::Gather>();
  if (!gather || node.stage != Stage::run || context.target.is_gpu() || context.target.has_plain_loops())
    return no_match();
  const Value table = node.inputs[0];
  if (is_live(table) || !table.size().is_constant() || table_bytes(table) < least_bytes || table.dim(gather->axis) == 1)
    return no_match();
  EarlyGather early{flatten(node.inputs[1]), 0.75 * table_bytes(table)};
  const Value rows = early.rows_of(table, gather->axis);
  return early.room > 0 ? reshape(rows, node.types[0].shape) : no_match();
}

}  // namespace

Rules narrow_tables() { return {{"gather before widening", gather_before_widening}}; }

}  // namespace sofie::rules
