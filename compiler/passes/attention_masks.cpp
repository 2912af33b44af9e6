// Lets attention work out its masks from what they are made of. Then no tensor has an element for each query and key.
#include <algorithm>
#include <utility>

#include "compiler/passes/loop_edits.hpp"
#include "compiler/passes/masks.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

/// Whether the view can be taken of a map's operands instead, without a copy.
bool is_free_view(Value x) {
  if (made_by<op::Broadcast>(x) || made_by<op::Slice>(x) || made_by<op::Transpose>(x)) return true;
  if (!made_by<op::Reshape>(x) || source(x).rank() < 2) return false;
  const auto groups = axis_groups(source(x).shape(), x.shape());
  return groups && std::ranges::all_of(*groups, [](const AxisGroup& group) { return group.from.size() == 1; });
}

/// Each head would have to transpose a second operand of pairs, or to convert a wide one.
bool is_worth_working_out(const Mask& mask, DType lanes) {
  const auto is_cheap = [&](Value x) { return x.dtype() == lanes || x.dtype() == DType::boolean; };
  return mask.expr.terms.size() > 1 && mask.of_pairs.size() <= 1 && std::ranges::all_of(mask.of_pairs, is_cheap);
}

/// Whether floats may hold all positions up to that one. If so, the run checks that they do.
bool require_small_positions(Graph& graph, const Dim& largest) {
  const Dim is_exact = less(largest, 1 << 24);
  if (is_exact == 0) return false;
  require(graph, is_exact, "the mask compares positions of up to {}, which is more than attention allows", {largest});
  return true;
}

/// The reductions along the keys from which maps and views lead to a mask.
std::set<const Node*> reductions_for_masks(const Graph& graph) {
  Values pending;
  for_each_node(graph.main, [&](const Node& node) {
    if (node.is<op::Attention>()) pending.insert(pending.end(), node.inputs.begin() + 3, node.inputs.end());
  });
  std::set<const Node*> seen, reductions;
  while (!pending.empty()) {
    const Node& node = pending.back().node();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    if (node.is_view() || node.is<op::Map>()) pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    const auto* reduce = node.as<op::Reduce>();
    if (reduce && reduce->axis == node.inputs[0].rank() - 1 && is_of_pairs(node.inputs[0])) reductions.insert(&node);
  }
  return reductions;
}

/// The same reduction of a map of floats that nothing else reads, so that the two become a row program. Or nothing.
Value worked_out(const Node& node, const Target& target) {
  Graph& graph = *node.graph;
  const Value x = node.inputs[0];
  const DType lanes = has_vectors(x.dtype()) ? x.dtype() : DType::f32;
  const Reduction reduction = node.as<op::Reduce>()->reduction;
  Mask mask(x);
  if (!is_worth_working_out(mask, lanes)) return {};

  Dim largest = 0;
  if (x.dtype() != lanes) {
    // Truth values are counted as floats.
    const int root = static_cast<int>(mask.expr.terms.size()) - 1;
    const bool is_converted = mask.expr.root().fn == Fn::cast && size_of(x.dtype()) >= 4;
    const int truth = is_converted ? mask.expr.root().args[0] : root;
    if (mask.expr.terms[truth].type != DType::boolean) return {};
    mask.expr = mask.expr.rooted_at(mask.expr.add({Fn::cast, lanes, {truth}}));
    largest = x.dim(-1);
  }
  largest = max(largest, convert_integers(mask, lanes, target));
  if (!is_vectorisable(mask.expr, lanes) || !require_small_positions(graph, largest)) return {};

  Values inputs;
  for (Expr::Term& term : mask.expr.terms)
    if (term.fn == Fn::operand) term.payload = place_in(inputs, mask.operands[term.payload]);
  const Value result = reduce(graph.add(op::Map{mask.expr}, inputs, Type{lanes, x.shape()}), reduction, {-1});
  return x.dtype() == DType::boolean ? greater(result, 0) : cast(result, x.dtype());
}

}  // namespace

bool is_of_pairs(Value x) {
  if (x.rank() < 2 || x.dim(-1) == 1 || x.dim(-2) == 1) return false;
  return !made_by<op::Broadcast>(x) || is_of_pairs(source(x));
}

int Mask::operand(Value x) { return expr.add_operand(place_in(operands, x), x.dtype()); }

/// `views` lead from x to the mask, the last one first.
int Mask::add(Value x, Values views) {
  const bool may_grow = is_of_pairs(x) && expr.terms.size() < most_mask_terms && added_.size() < 4 * most_mask_terms;
  const auto [entry, is_new] = added_.try_emplace({x, views});
  if (!is_new) return entry->second;
  if (may_grow && is_free_view(x)) {
    views.push_back(x);
    return entry->second = add(source(x), std::move(views));
  }
  if (const auto* map = made_by<op::Map>(x); map && may_grow && !is_costly(map->expr)) {
    std::vector<int> terms;
    for (const Value input : x.node().inputs) terms.push_back(add(input, views));
    return entry->second = expr.add_all(map->expr, terms);
  }
  const Value given = x;
  for (auto view = views.rbegin(); view != views.rend(); ++view)
    x = x.graph().add(view->node().op, {x}, Type{x.dtype(), view->shape()});
  if (is_of_pairs(given)) of_pairs.insert(given);
  return entry->second = operand(x);
}

bool work_out_reduced_masks(Graph& graph, const Target& target) {
  const std::set<const Node*> reductions = reductions_for_masks(graph);
  if (reductions.empty()) return false;
  Substitution substitution;
  const std::function<void(Block&)> visit = [&](Block& block) {
    for (Node* node : std::exchange(block.nodes, {})) {
      for (Block& inner : node->blocks) visit(inner);
      block.nodes.push_back(node);
      if (!reductions.contains(node)) continue;
      graph.cursor = &block;
      graph.origins = node->origins;
      if (const Value successor = worked_out(*node, target)) substitution.values[node->result()] = successor;
    }
  };
  visit(graph.main);
  graph.cursor = &graph.main;
  substitution.apply_to(graph.main);
  return true;
}

namespace rules {

namespace {

/// The attention, with each operand listed once, and the mask's expression in place of `replaced`.
Value with_mask(const Node& node, Value replaced = {}, const Mask& mask = {}) {
  const DType lanes = node.types[0].dtype;
  op::Attention attention = *node.as<op::Attention>();
  Values masks;
  for (Expr* function : {&attention.scores, &attention.weights}) {
    if (function->terms.empty()) continue;
    Expr joined;
    const auto operand = [&](Value x) { return joined.add_operand(1 + place_in(masks, x), x.dtype()); };
    std::vector<int> inner(mask.operands.size()), outer{joined.add_operand(0, lanes)};
    for (const Expr::Term& term : mask.expr.terms)
      if (term.fn == Fn::operand) inner[term.payload] = operand(mask.operands[term.payload]);
    for (std::size_t i = 3; i < node.inputs.size(); ++i)
      outer.push_back(node.inputs[i] == replaced ? joined.add_all(mask.expr, inner) : operand(node.inputs[i]));
    *function = joined.rooted_at(joined.add_all(*function, outer));
    if (!is_vectorisable(*function, lanes) || function->terms.size() > most_mask_terms) return {};
  }
  if (masks.size() > most_mask_operands) return {};
  masks.insert(masks.begin(), node.inputs.begin(), node.inputs.begin() + 3);
  return node.graph->add(std::move(attention), masks, node.types[0]);
}

Rewrite take_in_mask(Node& node, Context& context) {
  for (std::size_t i = 3; node.is<op::Attention>() && i < node.inputs.size(); ++i) {
    Mask mask(node.inputs[i]);
    if (!is_worth_working_out(mask, node.types[0].dtype)) continue;
    const Dim largest = convert_integers(mask, node.types[0].dtype, context.target);
    const Value joined = with_mask(node, node.inputs[i], mask);
    if (joined && require_small_positions(*node.graph, largest)) return joined;
  }
  return no_match();
}

/// Two comparisons of the same positions each convert them, and only later do those turn out to be equal.
Rewrite merge_equal_masks(Node& node, Context& /*context*/) {
  if (!node.is<op::Attention>()) return no_match();
  const std::set<Value> distinct(node.inputs.begin() + 3, node.inputs.end());
  const Value merged = distinct.size() + 3 < node.inputs.size() ? with_mask(node) : Value();
  return merged ? merged : no_match();
}

}  // namespace

Rules attention_masks() {
  return {{"merge equal masks", merge_equal_masks}, {"work out a mask within attention", take_in_mask}};
}

}  // namespace rules

}  // namespace sofie
