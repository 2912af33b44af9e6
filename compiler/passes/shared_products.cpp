// Takes a matrix product before the gather or broadcast that repeats its rows: once per node of a graph network, and
// not once per edge.
#include <algorithm>

#include "compiler/passes/estimate.hpp"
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
  const bool is_unrelated = rows.is_symbol() && picks.is_symbol() && rows != picks;
  return is_unrelated || estimate(picks) > 1.5 * estimate(rows);
}

/// x times the weights, for an x that `repeats_rows`.
Value multiply_once(Value x, Value weights) {
  Shape shape = x.shape();
  shape.back() = weights.dim(1);
  Values inputs = x.node().inputs;
  inputs[0] = regroups_rows(x) || moves_rows(x) ? multiply_once(inputs[0], weights) : matmul(inputs[0], weights);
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

/// (centre, neighbour - centre) as in EdgeConv. Expanding the difference adds no larger rounding error than the
/// centre's own term has.
void expand_differences(std::vector<PartProduct>& terms) {
  for (PartProduct& term : terms) {
    const auto difference = match(term.rows, Fn::subtract, repeats_rows);
    if (!difference) continue;
    const auto centre = std::find_if(terms.begin(), terms.end(),
                                     [&](const PartProduct& other) { return other.rows == difference->second.value; });
    if (centre == terms.end()) continue;
    centre->weights = centre->weights - term.weights;
    term.rows = difference->first;
  }
}

Rewrite multiply_before_repeating(Node& node, Context& context) {
  if (!node.is<op::MatMul>() || node.inputs[1].rank() != 2 || node.types[0].dtype != DType::f32 ||
      context.target.plain_loops)
    return no_match();
  const Value x = node.inputs[0], weights = node.inputs[1];
  if (!is_live(x)) return no_match();
  if (repeats_rows(x)) return multiply_once(x, weights);

  const auto* join = made_by<op::Concat>(x);
  if (!join || join->axis != x.rank() - 1 || std::none_of(x.node().inputs.begin(), x.node().inputs.end(), repeats_rows))
    return no_match();
  std::vector<PartProduct> terms = split_by_parts(x, weights);
  expand_differences(terms);
  // The full products come last, so that each can add what came before while its sums are in registers.
  std::stable_partition(terms.begin(), terms.end(), [](const PartProduct& term) { return repeats_rows(term.rows); });
  Value total;
  for (const PartProduct& term : terms) {
    const Value product = matmul(term.rows, term.weights);
    total = total ? product + total : product;
  }
  return total;
}

}  // namespace

Rules shared_products() { return {{"multiply before repeating rows", multiply_before_repeating}}; }

}  // namespace sofie::rules
