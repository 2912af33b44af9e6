// Lets attention work out its masks from what they are made of, such as the positions of the queries and the keys. Then
// no tensor has an element for each pair of them.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

constexpr std::size_t most_score_terms = 40, most_masks = 8;
constexpr std::int64_t whole_floats_end = 1 << 24;
constexpr double largest_position_constant = 1 << 22;

/// Whether it has an element of its own for each query and key.
bool is_of_pairs(Value x) {
  if (x.rank() < 2 || x.dim(-1) == 1 || x.dim(-2) == 1) return false;
  return !made_by<op::Broadcast>(x) || is_of_pairs(source(x));
}

/// Whether the view can be taken of a map's operands instead, without a copy.
bool is_free_view(Value x) {
  if (made_by<op::Broadcast>(x) || made_by<op::Slice>(x) || made_by<op::Transpose>(x)) return true;
  if (!made_by<op::Reshape>(x) || source(x).rank() < 2) return false;
  const auto groups = axis_groups(source(x).shape(), x.shape());
  return groups && std::ranges::all_of(*groups, [](const AxisGroup& group) { return group.from.size() == 1; });
}

bool is_exact_in_floats(Fn fn) {
  return fn == Fn::add || fn == Fn::subtract || fn == Fn::negate || fn == Fn::abs || fn == Fn::minimum ||
         fn == Fn::maximum;
}

std::optional<Dim> magnitude(Value x, int reach = 8);

/// A bound on the magnitude of an integer term, if it is made of positions, sizes and constants.
std::optional<Dim> magnitude(const Expr& expr, int position, const Values& operands, int reach) {
  const Expr::Term& term = expr.terms[position];
  if (term.fn == Fn::operand) return magnitude(operands[term.payload], reach);
  if (term.type != DType::i64 && term.type != DType::i32) return std::nullopt;
  if (term.fn == Fn::constant) {
    const double size = std::abs(term.value().double_at(0));
    return size < largest_position_constant ? std::optional<Dim>(static_cast<std::int64_t>(size)) : std::nullopt;
  }
  if (term.fn != Fn::cast && !is_exact_in_floats(term.fn)) return std::nullopt;
  Dim total = 0;
  for (const int arg : term.args) {
    const std::optional<Dim> part = magnitude(expr, arg, operands, reach);
    if (!part) return std::nullopt;
    total = total + *part;
  }
  return total;
}

std::optional<Dim> magnitude(Value x, int reach) {
  if (reach == 0 || (x.dtype() != DType::i64 && x.dtype() != DType::i32)) return std::nullopt;
  if (made_by<op::Iota>(x)) return x.dim(0);
  if (x.node().is_view()) return magnitude(source(x), reach - 1);
  if (const auto* sizes = made_by<op::DimValues>(x); sizes && sizes->values.size() == 1)
    return max(sizes->values[0], -sizes->values[0]);
  if (const auto* constant = made_by<op::Constant>(x)) {
    double largest = 0;
    for (const double element : constant->value.doubles()) largest = std::max(largest, std::abs(element));
    return largest < largest_position_constant ? std::optional<Dim>(static_cast<std::int64_t>(largest)) : std::nullopt;
  }
  const auto* map = made_by<op::Map>(x);
  if (!map) return std::nullopt;
  return magnitude(map->expr, static_cast<int>(map->expr.terms.size()) - 1, x.node().inputs, reach - 1);
}

/// The maps that make a mask, as one expression of operands that have the mask's shape.
struct Mask {
  Mask() = default;
  explicit Mask(Value x) { expr = expr.rooted_at(add(x, {})); }

  /// `views` lead from x to the mask, the last one first.
  int add(Value x, Values views) {
    const bool may_grow = is_of_pairs(x) && expr.terms.size() < most_score_terms && ++visits < 4 * most_score_terms;
    if (may_grow && is_free_view(x)) {
      views.push_back(x);
      return add(source(x), std::move(views));
    }
    if (const auto* map = made_by<op::Map>(x); map && may_grow && !is_costly(map->expr)) {
      std::vector<int> terms;
      for (const Value input : x.node().inputs) terms.push_back(add(input, views));
      return expr.add_all(map->expr, terms);
    }
    if (is_of_pairs(x)) pair_types.push_back(x.dtype());
    for (auto view = views.rbegin(); view != views.rend(); ++view)
      x = x.graph().add(view->node().op, {x}, Type{x.dtype(), view->shape()});
    return expr.add_operand(place_in(operands, x), x.dtype());
  }

  Expr expr;
  Values operands;
  std::vector<DType> pair_types;  ///< Of the operands that have an element for each pair.
  std::size_t visits = 0;
};

/// Vectors have no integers, so positions are subtracted and compared as floats. That is exact while they are small; of
/// the sides of a comparison, one may be large if it is merely converted. Returns a bound on what must be small.
Dim convert_positions(Mask& mask, DType lanes) {
  Dim largest = 0;
  const Expr old = mask.expr;
  const std::function<int(int)> as_float = [&](int position) {
    Expr::Term term = old.terms[position];
    if (term.fn == Fn::constant) return mask.expr.add_constant(Tensor::scalar(lanes, term.value().double_at(0)));
    if (term.fn == Fn::operand) {
      const Value converted = cast(mask.operands[term.payload], lanes);
      return mask.expr.add_operand(place_in(mask.operands, converted), lanes);
    }
    for (int& arg : term.args) arg = as_float(arg);
    return term.fn == Fn::cast ? term.args[0] : mask.expr.add({term.fn, lanes, term.args});
  };

  mask.expr = {};
  std::vector<int> positions;
  for (const Expr::Term& original : old.terms) {
    Expr::Term term = original;
    for (int& arg : term.args) arg = positions[arg];
    const auto size_of_side = [&](int i) { return magnitude(old, original.args[i], mask.operands, 8); };
    const auto is_leaf = [&](int i) { return old.terms[original.args[i]].args.empty(); };
    if (term.fn == Fn::cast && term.type == lanes && !is_leaf(0)) {
      if (const std::optional<Dim> size = size_of_side(0)) {
        largest = max(largest, *size);
        // Adding 0 turns a negated 0 into the integer's.
        term = {Fn::add, lanes, {as_float(original.args[0]), mask.expr.add_constant(Tensor::scalar(lanes, 0))}};
      }
    } else if (gives_bool(term.fn) && is_integer(old.terms[original.args[0]].type)) {
      const std::optional<Dim> left = size_of_side(0), right = size_of_side(1);
      if ((left && (right || is_leaf(1))) || (right && is_leaf(0))) {
        largest = max(largest, max(left.value_or(0), right.value_or(0)));
        term.args = {as_float(original.args[0]), as_float(original.args[1])};
      }
    }
    positions.push_back(mask.expr.add(term));
  }
  mask.expr = mask.expr.rooted_at(positions.back());
  return largest;
}

/// The attention, with each operand listed once, and the mask's expression in place of `replaced`.
Value with_mask(const Node& node, Value replaced = {}, const Mask& mask = {}) {
  op::Attention attention = *node.as<op::Attention>();
  Expr scores;
  Values masks;
  const auto operand = [&](Value x) { return scores.add_operand(1 + place_in(masks, x), x.dtype()); };
  std::vector<int> inner(mask.operands.size()), outer{scores.add_operand(0, node.types[0].dtype)};
  for (const Expr::Term& term : mask.expr.terms)
    if (term.fn == Fn::operand) inner[term.payload] = operand(mask.operands[term.payload]);
  for (std::size_t i = 3; i < node.inputs.size(); ++i)
    outer.push_back(node.inputs[i] == replaced ? scores.add_all(mask.expr, inner) : operand(node.inputs[i]));
  attention.scores = scores.rooted_at(scores.add_all(attention.scores, outer));
  if (!is_vectorisable(attention.scores, node.types[0].dtype) || attention.scores.terms.size() > most_score_terms ||
      masks.size() > most_masks)
    return {};
  masks.insert(masks.begin(), node.inputs.begin(), node.inputs.begin() + 3);
  return node.graph->add(std::move(attention), masks, node.types[0]);
}

Rewrite take_in_mask(Node& node, Context& /*context*/) {
  for (std::size_t i = 3; node.is<op::Attention>() && i < node.inputs.size(); ++i) {
    Mask mask(node.inputs[i]);
    // Each head would have to transpose a second operand of pairs, or to convert a wide one.
    const auto is_cheap = [&](DType type) { return type == node.types[0].dtype || type == DType::boolean; };
    if (mask.expr.terms.size() == 1 || mask.pair_types.size() > 1 || !std::ranges::all_of(mask.pair_types, is_cheap))
      continue;
    const Dim largest = convert_positions(mask, node.types[0].dtype), is_exact = less(largest, whole_floats_end);
    const Value joined = is_exact == 0 ? Value() : with_mask(node, node.inputs[i], mask);
    if (!joined) continue;
    require(*node.graph, is_exact, "the mask compares positions of up to {}, which is more than attention allows",
            {largest});
    return joined;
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

}  // namespace sofie::rules
