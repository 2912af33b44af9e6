// Takes a matrix product before the gather or broadcast that repeats its rows: once per node of a graph network, and
// not once per edge.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

bool regroups_rows(Value x) {
  return made_by<op::Reshape>(x) && source(x).rank() > 0 && source(x).dim(-1) == x.dim(-1);
}

bool moves_rows(Value x) {
  return made_by<op::Transpose>(x) && made_by<op::Transpose>(x)->order.back() == x.rank() - 1;
}

/// Whether the rows of x are those of a tensor with fewer. A gather from an unrelated number of rows counts.
bool repeats_rows(Value x) {
  if (regroups_rows(x) || moves_rows(x)) return repeats_rows(source(x));
  if (made_by<op::Broadcast>(x)) return source(x).dim(-1) == x.dim(-1);
  const auto* gather = made_by<op::Gather>(x);
  if (!gather || gather->axis == source(x).rank() - 1) return false;
  const Dim rows = source(x).dim(gather->axis), picks = x.node().inputs[1].size();
  // The product with a table of weights is taken once, when they are loaded.
  if (!is_live(source(x))) return estimate(rows) <= 1024;
  return outnumber(picks, rows);
}

/// For an x that `repeats_rows`: applies a function of rows before they are repeated.
Value on_distinct_rows(Value x, const std::function<Value(Value)>& function) {
  Values inputs = x.node().inputs;
  inputs[0] = regroups_rows(x) || moves_rows(x) ? on_distinct_rows(inputs[0], function) : function(inputs[0]);
  Shape shape = x.shape();
  shape.back() = inputs[0].dim(-1);
  return with_inputs(x.node(), inputs, shape);
}

struct PartProduct {
  Value rows, weights;
};

std::vector<PartProduct> split_by_parts(Value x, Value weights) {
  std::vector<PartProduct> terms;
  Dim start = 0;
  for (const Value part : x.node().inputs) {
    const Value own = slice(weights, 0, start, part.dim(-1));
    start = start + part.dim(-1);
    if (!terms.empty() && !repeats_rows(part) && !repeats_rows(terms.back().rows) && !match(part, Fn::subtract)) {
      terms.back() = {concat({terms.back().rows, part}, -1), concat({terms.back().weights, own}, 0)};
    } else {
      terms.push_back({part, own});
    }
  }
  return terms;
}

/// The tensors that were joined to give the columns of x, or else the one that has its rows.
Values column_groups(Value x) {
  while (regroups_rows(x) || moves_rows(x) || repeats_rows(x)) x = source(x);
  const auto* join = made_by<op::Concat>(x);
  return join && join->axis == x.rank() - 1 ? x.node().inputs : Values{x};
}

/// (centre, neighbour - centre) as in EdgeConv. For a layer's results, expanding the difference adds no larger rounding
/// error than they have anyway. Raw inputs have none, so their columns keep a product of their own, after the
/// difference.
void expand_differences(std::vector<PartProduct>& terms, RoundingGuard& rounding) {
  std::vector<PartProduct> raw_terms;
  for (PartProduct& term : terms) {
    const auto difference = match(term.rows, Fn::subtract, repeats_rows);
    if (!difference) continue;
    const auto centre = std::find_if(terms.begin(), terms.end(),
                                     [&](const PartProduct& other) { return other.rows == difference->second.value; });
    if (centre == terms.end()) continue;
    const Values groups = column_groups(difference->first);
    const auto is_raw = [&](Value x) { return rounding.is_raw(x); };
    if (std::all_of(groups.begin(), groups.end(), is_raw) ||
        (is_raw(centre->rows) && groups != column_groups(centre->rows)))
      continue;

    Values shared_weights;
    Dim start = 0;
    for (const Value group : groups) {
      const auto columns = [&](Value x) { return slice(x, -1, start, group.dim(-1)); };
      const Value own = slice(term.weights, 0, start, group.dim(-1));
      if (is_raw(group))
        raw_terms.push_back({on_distinct_rows(difference->first, columns) - columns(centre->rows), own});
      shared_weights.push_back(is_raw(group) ? full_like(own, 0) : own);
      start = start + group.dim(-1);
    }
    term = {difference->first, concat(shared_weights, 0)};
    centre->weights = centre->weights - term.weights;
  }
  terms.insert(terms.end(), raw_terms.begin(), raw_terms.end());
}

Rewrite multiply_before_repeating(Node& node, Context& context) {
  if (!node.is<op::MatMul>() || node.inputs[1].rank() != 2 || !has_vectors(node.types[0].dtype) ||
      context.target.has_plain_loops())
    return no_match();
  const Value x = node.inputs[0], weights = node.inputs[1];
  if (!is_live(x)) return no_match();
  // A row's bits do not depend on its batch, so this changes none.
  if (repeats_rows(x)) return on_distinct_rows(x, [&](Value rows) { return matmul(rows, weights); });

  const auto* join = made_by<op::Concat>(x);
  if (!join || join->axis != x.rank() - 1 || std::none_of(x.node().inputs.begin(), x.node().inputs.end(), repeats_rows))
    return no_match();
  // The parts keep their weights, so only a difference that is known to span them stands in the way.
  if (weights.node().stage == Stage::generation)
    if (const Objection objection = context.rounding.to_changing_weights(node)) return declined(*objection);
  std::vector<PartProduct> terms = split_by_parts(x, weights);
  expand_differences(terms, context.rounding);
  // The full products come last, so that each can add what came before while its sums are in registers.
  std::stable_partition(terms.begin(), terms.end(), [](const PartProduct& term) { return repeats_rows(term.rows); });
  Value total;
  for (const PartProduct& term : terms) {
    const Value product = matmul(term.rows, term.weights);
    total = total ? product + total : product;
  }
  return context.if_rounding_may_change(node, total);
}

}  // namespace

Rules shared_products() { return {{"multiply before repeating rows", multiply_before_repeating}}; }

}  // namespace sofie::rules
