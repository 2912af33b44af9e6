// Chooses between doing the work on a loop's inputs for all turns at once, and doing it turn by turn.
#include <algorithm>

#include "compiler/ir/turns.hpp"
#include "compiler/passes/loop_edits.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

/// The slice that x is, if that picks this turn's part of a tensor.
Node* turn_pick(Value x, const LoopEditor& loop) {
  if (made_by<op::Reshape>(x) && changes_only_unit_axes(source(x).shape(), x.shape())) x = source(x);
  return direction_of_pick(x.node(), loop.node()) ? &x.node() : nullptr;
}

/// A selective scan first makes tensors of all its turns' factors. In the loop, they fuse with their user instead.
bool move_maps_in(LoopEditor& loop) {
  constexpr std::int64_t least_elements = 256;  // Fewer would leave a turn's vectors waiting for one another.
  const std::vector<Node*>& around = loop.graph().cursor->nodes;
  bool changed = false;
  for (const Node* user : std::vector(loop.body().nodes)) {
    for (const Value x : user->is<op::Map>() ? user->inputs : Values{}) {
      Node* const pick = x.uses() == 1 ? turn_pick(x, loop) : nullptr;
      if (!pick || pick->result().uses() != 1) continue;
      const Value whole = pick->inputs[0];
      Shape fixed = x.shape();
      std::erase_if(fixed, [](const Dim& extent) { return !extent.is_constant(); });
      if (!made_by<op::Map>(whole) || !is_live(whole) || whole.uses() != 1 ||
          product(fixed).offset() < least_elements || std::ranges::count(around, &whole.node()) == 0)
        continue;

      loop.graph().origins = whole.node().origins;
      loop.everywhere.values[x] = loop.build_in_body(pick, [&] {
        Values parts;
        for (const Value input : whole.node().inputs) {
          const Type type{input.dtype(), pick->types[0].shape};
          parts.push_back(reshape(loop.graph().add(pick->op, {input}, type), x.shape()));
        }
        return with_inputs(whole.node(), parts, x.shape());
      });
      changed = true;
    }
  }
  return changed;
}

bool is_of_body(Value x, const LoopEditor& loop) {
  return std::ranges::count(loop.body().nodes, &x.node()) + std::ranges::count(loop.body().arguments, x) > 0;
}

/// Whether x is there before the loop, or is a weight that its body declares.
bool is_at_hand(Value x, const LoopEditor& loop) {
  if (!is_of_body(x, loop)) return true;
  return !is_live(x) && (x.node().inputs.empty() || (x.node().is_view() && is_at_hand(source(x), loop)));
}

Value before_loop(Value x, const LoopEditor& loop) {
  if (!is_of_body(x, loop)) return x;
  Values inputs = x.node().inputs;
  for (Value& input : inputs) input = before_loop(input, loop);
  return with_inputs(x.node(), inputs, x.shape());
}

/// A product with the rows of many turns reads its weights once for them all.
bool move_products_out(LoopEditor& loop) {
  bool changed = false;
  for (Node* node : std::vector(loop.body().nodes)) {
    const auto* product = node->as<op::MatMul>();
    if (!product || product->finish.has_addend || node->inputs[1].rank() != 2 || loop.op().conditional) continue;
    const Node* const pick = turn_pick(node->inputs[0], loop);
    if (!pick) continue;
    const int axis = pick->as<op::Slice>()->axis;
    Values inputs = node->inputs;
    inputs[0] = pick->inputs[0];
    if (axis == inputs[0].rank() - 1 || inputs[0].dim(axis) != loop.op().trips ||
        inputs[0].dim(-1) != node->inputs[0].dim(-1) || !is_steady(node->types[0].shape, loop.node()) ||
        !std::ranges::all_of(inputs, [&](Value x) { return is_at_hand(x, loop); }))
      continue;

    loop.graph().origins = node->origins;
    for (Value& input : inputs) input = before_loop(input, loop);
    Shape shape = inputs[0].shape();
    shape.back() = node->result().dim(-1);
    const Value all = with_inputs(*node, inputs, shape);
    loop.everywhere.values[node->result()] = loop.build_in_body(
        node, [&] { return reshape(slice(all, axis, pick->as<op::Slice>()->start, 1), node->types[0].shape); });
    changed = true;
  }
  return changed;
}

}  // namespace

bool move_work_across_loops(Graph& graph) {
  const LoopEdit edits[] = {move_products_out, move_maps_in};
  return edit_loops(graph, edits);
}

}  // namespace sofie
