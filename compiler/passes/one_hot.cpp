// An embedding that is written as a product with one-hot rows.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// The bool tensor of which x is 1 where it is true, and 0 elsewhere.
Value indicated_by(Value x) {
  const auto* map = made_by<op::Map>(x);
  if (!map || x.node().inputs.size() != 1) return {};
  const std::vector<Expr::Term>& terms = map->expr.terms;
  const auto is_number = [&](int arg, double number) {
    const Expr::Term& term = terms[terms.back().args[arg]];
    return term.fn == Fn::constant && term.value().double_at(0) == number && !std::signbit(term.value().double_at(0));
  };
  const bool converts = terms.size() == 2 && terms.back().fn == Fn::cast;
  const bool chooses = terms.size() == 4 && terms.back().fn == Fn::select && is_number(1, 1) && is_number(2, 0);
  if (!converts && !chooses) return {};
  return source(x).dtype() == DType::boolean ? source(x) : indicated_by(source(x));
}

bool counts_along_last_axis(Value x) {
  if (made_by<op::Broadcast>(x)) x = source(x);
  const auto* known = made_by<op::Constant>(x);
  if (!known || x.dim(-1) != x.size()) return false;
  Ints counted(known->value.size());
  std::iota(counted.begin(), counted.end(), 0);
  return known->value.ints() == counted;
}

/// For each row, the int64 position of its 1. A row of zeros has one that is out of range.
Value hot_positions(Value rows) {
  const Value is_hot = indicated_by(rows);
  const auto* map = is_hot ? made_by<op::Map>(is_hot) : nullptr;
  if (!map || map->expr.terms.size() != 3 || map->expr.root().fn != Fn::equal) return {};
  const Values& sides = is_hot.node().inputs;
  for (std::size_t i = 0; i < 2 && sides.size() == 2; ++i)
    if (sides[i].dtype() == DType::i64 && repeats_along(sides[i], -1) && !repeats_along(sides[1 - i], -1) &&
        counts_along_last_axis(sides[1 - i]))
      return pick(sides[i], -1, 0);
  return {};
}

Rewrite gather_rows_of_table(Node& node, Context& context) {
  const auto* product = node.as<op::MatMul>();
  if (!product || product->finish != op::Finish{} || node.inputs[1].rank() != 2 || is_live(node.inputs[1]) ||
      context.target.has_plain_loops())
    return no_match();
  const Value positions = hot_positions(node.inputs[0]), weights = node.inputs[1];
  if (!positions) return no_match();
  const std::optional<Tensor> known = context.known.tensor(weights);
  if (!known || !std::ranges::all_of(known->doubles(), [](double w) { return std::isfinite(w); }))
    return declined("a weight may be infinite, and its product with 0 is NaN");

  // A sum starts from 0, so it is never -0.
  const Value table = pad(weights + 0, 0, 0, 1, 0);
  const std::int64_t none = weights.dim(0).offset();
  const Value rows = where(greater_equal(positions, 0), minimum(positions, none), none);
  return node.graph->add(op::Gather{0}, {table, rows}, node.types[0]);
}

}  // namespace

Rules one_hot() { return {{"gather instead of multiplying by one-hot rows", gather_rows_of_table}}; }

}  // namespace sofie::rules
