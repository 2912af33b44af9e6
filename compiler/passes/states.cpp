#include "compiler/passes/states.hpp"

#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

/// Before any reshapes that only spell one extent differently.
Value as_first_spelt(Value x) {
  for (; made_by<op::Reshape>(x) && x.rank() == source(x).rank(); x = source(x)) {
    int changes = 0;
    for (int axis = 0; axis < x.rank(); ++axis) changes += x.dim(axis) != source(x).dim(axis) ? 1 : 0;
    if (changes > 1) break;
  }
  return x;
}

bool stays_in_place(Value part, Value state, int axis, const Dim& position) {
  part = as_first_spelt(part);
  const auto* cut = made_by<op::Slice>(part);
  if (!cut) return part == state && position == 0;
  return as_first_spelt(source(part)) == state && cut->axis == axis && cut->step == 1 && cut->start == position;
}

std::optional<Splice> splice_between(Value now, Value next) {
  const Value whole = as_first_spelt(next);
  const auto* join = made_by<op::Concat>(whole);
  if (!join) return std::nullopt;
  const int axis = join->axis;
  const Value first = whole.node().inputs.front(), last = whole.node().inputs.back();
  if (!stays_in_place(first, now, axis, 0)) return std::nullopt;
  return Splice{whole, axis, as_first_spelt(first) == now,
                stays_in_place(last, now, axis, whole.dim(axis) - last.dim(axis))};
}

/// Passes each part that a splice writes through `change`, whose nodes go just before it.
void change_new_parts(const Splice& splice, const std::function<Value(Value)>& change) {
  Node& join = splice.whole.node();
  std::vector<Node*>& nodes = join.graph->main.nodes;
  const std::ptrdiff_t count = std::ssize(nodes);
  join.graph->origins = join.origins;
  for (auto part = join.inputs.begin() + 1; part != join.inputs.end() - (splice.keeps_last ? 1 : 0); ++part)
    *part = change(*part);
  std::rotate(std::ranges::find(nodes, &join), nodes.begin() + count, nodes.end());
}

/// An operator that computes in float widens a 16-bit cache, splices it and rounds it again. Only the new parts need
/// that. Where the model's own Casts do so, the readers between them must see those parts unrounded.
bool keep_wide(Graph& graph, const State& state) {
  const Value narrow = graph.successor(state);
  if (!state.is_rounded_by_operator || !is_cast(narrow) || state.value.uses() != 1) return false;
  const Value next = source(narrow);
  if (next.dtype() != DType::f32 || !made_by<op::Concat>(next)) return false;
  const Value wide = viewed(source(next));
  const std::optional<Splice> splice =
      is_cast(wide) && source(wide) == state.value ? splice_between(wide, next) : std::nullopt;
  if (!splice) return false;
  change_new_parts(*splice, [&](Value part) { return cast(cast(part, narrow.dtype()), DType::f32); });
  state.value.node().types[0].dtype = DType::f32;
  wide.node().op = op::Reshape{};
  graph.main.results[graph.result_of(state)] = next;
  return true;
}

/// The nodes of the main block that use x or a view of it, if nothing else does but one result.
struct Readers {
  Readers(const Graph& graph, Value x) {
    int uses = x.uses(), found = 0;
    for (Node* node : graph.main.nodes) {
      const auto count = std::ranges::count(node->inputs, x, viewed);
      if (count == 0) continue;
      found += static_cast<int>(count);
      (node->is_view() ? views : others).push_back(node);
      if (node->is_view()) uses += node->result().uses();
    }
    are_all = uses == found + 1;
  }

  /// The function that each of them is.
  const op::Map* common_map() const {
    const auto is_alike = [&](const Node* node) { return node->inputs.size() == 1 && node->op == others[0]->op; };
    return are_all && !others.empty() && std::ranges::all_of(others, is_alike) ? others[0]->as<op::Map>() : nullptr;
  }

  std::vector<Node*> views, others;
  bool are_all;
};

bool keep_mapped(Graph& graph, const State& state) {
  const std::optional<Splice> splice = splice_of(graph, state);
  // Zeros need not be what the function gives for zeros.
  if (!splice || !splice->appends || splice->keeps_last || state.first_shape[splice->axis] != 0) return false;
  Node& join = splice->whole.node();
  Values old{join.inputs[0]};
  while (old.back() != state.value) old.push_back(source(old.back()));
  if (std::ranges::any_of(old, [](Value x) { return x.uses() != 1; })) return false;
  const Readers readers(graph, splice->whole);
  if (!readers.common_map()) return false;

  const op::Map function = *readers.common_map();
  const DType type = function.expr.root().type;
  change_new_parts(*splice, [&](Value part) { return graph.add(function, {part}, Type{type, part.shape()}); });
  for (const Value x : old) x.node().types[0].dtype = type;
  join.types[0].dtype = type;
  for (Node* view : readers.views) view->types[0].dtype = type;
  for (Node* map : readers.others) map->op = op::Reshape{};
  return true;
}

/// How many neighbouring heads have the same matrix, if x is a view of a repetition that has been merged into them.
std::optional<Dim> repeats_within(Value x, const Dim& heads) {
  for (; x.node().is_view(); x = source(x)) {
    if (!made_by<op::Reshape>(x)) continue;
    const Value repeated = source(x);
    for (const AxisGroup& group : axis_groups(repeated.shape(), x.shape()).value_or(std::vector<AxisGroup>()))
      if (group.from.size() == 2 && repeats_along(repeated, group.from[1]) &&
          repeated.dim(group.from[0]) * repeated.dim(group.from[1]) == heads)
        return repeated.dim(group.from[1]);
  }
  return std::nullopt;
}

/// With an axis of its own, the repetition of a cache for grouped queries is a view, and no copy.
Rewrite split_grouped_heads(Node& node, Context& /*context*/) {
  if (!node.is<op::Attention>() || node.graph->states.empty() || node.result().rank() < 3) return no_match();
  const Shape& shape = node.types[0].shape;
  const int axis = node.result().rank() - 3;
  const std::optional<Dim> group = repeats_within(node.inputs[1], shape[axis]);
  if (!group || !group->is_constant() || !shape[axis].is_constant() || group == shape[axis]) return no_match();
  const Shape parts{floor_div(shape[axis], *group), *group};
  Values inputs;
  for (const Value x : node.inputs) inputs.push_back(split_axis(x, axis, parts));
  Shape split = inputs[0].shape();
  split.back() = shape.back();
  return reshape(with_inputs(node, inputs, split), shape);
}

}  // namespace

Value viewed(Value x) {
  while (x.node().is_view()) x = source(x);
  return x;
}

std::optional<Splice> splice_of(const Graph& graph, const State& state) {
  return splice_between(state.value, graph.successor(state));
}

bool keep_mapped_states(Graph& graph) {
  if (graph.states.empty()) return false;
  count_uses(graph);
  bool has_changed = false;
  for (const State& state : graph.states)
    has_changed = keep_wide(graph, state) || keep_mapped(graph, state) || has_changed;
  return has_changed;
}

Rules rules::grouped_heads() { return {{"split grouped heads", split_grouped_heads}}; }

}  // namespace sofie
