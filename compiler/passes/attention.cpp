// Recognises attention: a product, a softmax and a second product, with any maps between them.
//
// Exporters merge, split and swap axes between these as they go. All operands are brought to one of those shapes.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/softmax_guards.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

/// A layer's matrix of weights makes no keys, and no values.
bool is_product_of_heads(Value x) {
  const auto* product = made_by<op::MatMul>(x);
  return product && product->finish == op::Finish{} && x.rank() >= 2 && has_vectors(x.dtype()) &&
         (x.node().inputs[1].rank() > 2 || is_live(x.node().inputs[1]));
}

bool is_softmax(Value x) { return made_by<op::Softmax>(x) && !made_by<op::Softmax>(x)->logarithm; }

bool rearranges(Value x) {
  return (made_by<op::Reshape>(x) || made_by<op::Transpose>(x)) && x.rank() >= 2 && source(x).rank() >= 2;
}

/// Such a broadcast comes from a mask whose extents are spelt differently. It hardly ever repeats anything.
bool is_decided_by_run(Value x) {
  for (int axis = 0; axis < x.rank(); ++axis)
    if (repeats_along(x, axis)) return false;
  return made_by<op::Broadcast>(x) != nullptr;
}

/// Whether it is a reshape that merely spells one extent differently.
bool respells(Value x) {
  if (!made_by<op::Reshape>(x) || x.rank() != source(x).rank()) return false;
  int changes = 0;
  for (int axis = 0; axis < x.rank(); ++axis) changes += x.dim(axis) != source(x).dim(axis) ? 1 : 0;
  return changes == 1;
}

bool keeps_last_axis(Value x) {
  if (const auto* swap = made_by<op::Transpose>(x)) return swap->order.back() == x.rank() - 1;
  return !x.node().is_view() || (made_by<op::Reshape>(x) && (x.dim(-1) == source(x).dim(-1) || respells(x)));
}

/// Scores and weights keep their type, but for being rounded to 16 bits on the way.
bool carries_scores(Value x, Value input) {
  return input.dtype() == x.dtype() || (is_float(input.dtype()) && (is_half(input.dtype()) || is_half(x.dtype())));
}

/// From a product to x, through maps and views. Empty if there is no such way.
Values way_from_product(Value x, const std::function<bool(Value)>& may_pass, int reach = 12) {
  if (!may_pass(x)) return {};
  if (is_product_of_heads(x)) return {x};
  if (reach == 0 || !(made_by<op::Map>(x) || rearranges(x) || is_decided_by_run(x))) return {};
  for (const Value input : x.node().inputs) {
    if (!carries_scores(x, input)) continue;
    Values way = way_from_product(input, may_pass, reach - 1);
    if (way.empty()) continue;
    way.push_back(x);
    return way;
  }
  return {};
}

/// The input of a map or view that comes from a softmax in the same way, or nothing.
Value towards_softmax(Value x, int reach = 8) {
  if (reach == 0 || !(made_by<op::Map>(x) || (rearranges(x) && keeps_last_axis(x)))) return {};
  for (const Value input : x.node().inputs)
    if (carries_scores(x, input) && (is_softmax(input) || towards_softmax(input, reach - 1))) return input;
  return {};
}

/// What lies between a softmax and the product that takes its result.
struct Weights {
  explicit Weights(Value x) : origin(x), is_shared(x.uses() > 1) {
    while (const Value earlier = towards_softmax(origin)) {
      const bool guards_nans = without_nan_guard(origin) == earlier,
                 guards_blind = without_blind_guard(origin) == earlier;
      const bool is_map = !origin.node().is_view() && !guards_nans && !guards_blind;
      // The kernel guards the softmax itself.
      if (is_map && drops_nans) return;
      if (is_map || origin.node().is_view()) way.insert(way.begin(), origin);
      has_maps = has_maps || is_map;
      drops_nans = drops_nans || guards_nans;
      drops_blind = drops_blind || guards_blind;
      origin = earlier;
      is_shared = is_shared || origin.uses() > (guards_nans ? 2 : 1);
    }
  }

  Value origin;
  Values way;  ///< The maps and views after it, without the guards.
  bool is_shared, has_maps = false, drops_nans = false, drops_blind = false;
};

/// Does to x what the view does to its source, or undoes that. x has their axes, with 1 where it repeats, and may have
/// one more. Empty if that would take a copy of x for each query or key.
Value through_view(Value x, Value view, bool is_undone) {
  Shape from = source(view).shape(), to = view.shape();
  if (is_undone) std::swap(from, to);
  const int rank = static_cast<int>(from.size());
  const bool keeps_matrices = std::equal(from.end() - 2, from.end(), to.end() - 2);
  for (Shape* shape : {&from, &to}) shape->insert(shape->end(), x.shape().begin() + rank, x.shape().end());

  if (const auto* swap = made_by<op::Transpose>(view)) {
    std::vector<int> order = is_undone ? inverse(swap->order) : swap->order;
    if (x.rank() > rank) order.push_back(rank);
    return transpose(x, order);
  }
  if (made_by<op::Broadcast>(view) || respells(view)) {
    for (int axis = 0; axis < rank; ++axis)
      if (x.dim(axis) == 1) to[axis] = 1;
    return respells(view) ? reshape(x, to) : broadcast_to(x, to);
  }
  if (const auto shape = reshaped_source(x.graph().add(op::Broadcast{}, {x}, Type{x.dtype(), from}), to))
    return reshape(x, *shape);
  if (!keeps_matrices) return {};
  for (Shape* shape : {&from, &to}) std::copy_backward(x.shape().begin() + rank - 2, x.shape().end(), shape->end());
  return reshape(broadcast_to(x, from), to);
}

/// The values from the first product's result to the second's left side, and the one whose shape attention takes.
class Frame {
 public:
  /// What repeats along an axis can be split without a copy, but not merged. So the finest axes are best, and then the
  /// most queries.
  explicit Frame(Values way) : way_(std::move(way)), place_(way_.size() - 1) {
    const auto merit = [&](std::size_t i) { return std::pair(way_[i].rank(), estimate(way_[i].dim(-2))); };
    for (std::size_t i = place_; i > 0 && keeps_last_axis(way_[i]); --i)
      if (merit(i - 1) > merit(place_)) place_ = i - 1;
  }

  const Shape& shape() const { return way_[place_].shape(); }

  /// x has the axes of value i of the way, as in `through_view`.
  Value brought(Value x, std::size_t i) const {
    for (; x && i < place_; ++i)
      if (way_[i + 1].node().is_view()) x = through_view(x, way_[i + 1], false);
    for (; x && i > place_; --i)
      if (way_[i].node().is_view()) x = through_view(x, way_[i], true);
    return x;
  }

  /// Of an operand with one more axis: a matrix for each head, with a row for each query (-2) or key (-1). Empty unless
  /// it repeats along the other.
  Value matrices(Value x, int axis) const {
    const int other = axis == -2 ? -2 : -3;
    if (!x || x.dim(other) != 1) return {};
    Shape whole(shape().begin(), shape().end() - 2);
    whole.insert(whole.end(), {shape().end()[axis], x.dim(-1)});
    return broadcast_to(squeeze(x, other), whole);
  }

  /// Attention's result, with the axes of the second product's.
  Value restored(Value y) const {
    for (std::size_t i = place_ + 1; i < way_.size(); ++i) {
      Shape shape = way_[i].shape();
      shape.back() = y.dim(-1);
      const auto* swap = made_by<op::Transpose>(way_[i]);
      y = swap ? transpose(y, swap->order) : reshape(y, shape);
    }
    return y;
  }

 private:
  Values way_;
  std::size_t place_;
};

/// The right side of a product of that rank, with an axis along which it repeats for each row of the left side.
Value along_rows(Value matrices, int rank) {
  Shape shape = matrices.shape();
  shape.insert(shape.end() - 2, rank + 1 - shape.size(), 1);
  return reshape(matrices, shape);
}

Rewrite recognise_attention(Node& node, Context& context) {
  if (!node.is<op::MatMul>() || !is_product_of_heads(node.result()) ||
      !context.target.has_tuned_layers(node.types[0].dtype))
    return no_match();
  const DType lanes = node.types[0].dtype;
  const Weights weights(node.inputs[0]);
  if (!is_softmax(weights.origin)) return no_match();
  const Value logits = source(weights.origin);
  Values way = way_from_product(
      logits, [&](Value x) { return x == logits && weights.drops_blind ? x.uses() == 2 : context.is_private(x); });
  if (way.empty() && way_from_product(logits, [](Value) { return true; }).empty()) return no_match();
  if (way.empty() || weights.is_shared) return declined("the scores or the weights are used elsewhere too");
  // Attention's powers are not those of a softmax, to the last bit.
  if (const Objection objection = weights.has_maps ? context.rounding.to_changing(weights.origin) : std::nullopt)
    return declined(*objection);
  const std::size_t first_weights = way.size();
  way.insert(way.end(), weights.way.begin(), weights.way.end());

  // Queries fill the kernel's lanes. A few that are no rows of the product, as in pooling, are better off apart.
  const Frame frame(way);
  if (const Dim queries = frame.shape().end()[-2]; queries != way[0].dim(-2) && queries.bounds().high < 8)
    return no_match();

  const Values& factors = way[0].node().inputs;
  Value q = frame.brought(unsqueeze(factors[0], -2), 0);
  Value k = frame.brought(along_rows(swap_axes(factors[1], -2, -1), way[0].rank()), 0);
  if (q && q.dim(-2) != 1) std::swap(q, k);
  const Value v = frame.brought(along_rows(node.inputs[1], way.back().rank()), way.size() - 1);
  Values inputs{frame.matrices(q, -2), frame.matrices(k, -1), frame.matrices(v, -1)};

  Values masks;
  const auto maps_of = [&](std::size_t first, std::size_t last) {
    Expr expr;
    int result = expr.add_operand(0, lanes);
    for (std::size_t i = first; i < last; ++i) {
      const auto* map = made_by<op::Map>(way[i]);
      if (!map) continue;
      const Value earlier = i < first_weights ? way[i - 1] : towards_softmax(way[i]);
      std::vector<int> operands;
      for (const Value x : way[i].node().inputs)
        operands.push_back(x == earlier ? result
                                        : expr.add_operand(1 + place_in(masks, frame.brought(x, i)), x.dtype()));
      result = expr.add_all(map->expr, operands);
    }
    return expr.rooted_at(result);
  };
  const Expr scores = maps_of(1, first_weights), reweighing = maps_of(first_weights, way.size());
  inputs.insert(inputs.end(), masks.begin(), masks.end());
  if (std::ranges::count(inputs, Value()) > 0) return declined("a reshape mixes the queries with the heads or keys");
  if (!is_vectorisable(scores, lanes) || !is_vectorisable(reweighing, lanes))
    return declined("the scores or the weights pass through another number type");
  inputs[1] = swap_axes(inputs[1], -2, -1);
  for (std::size_t i = 3; i < inputs.size(); ++i) inputs[i] = broadcast_to(inputs[i], frame.shape());

  const bool divides_first = weights.has_maps || context.rounding.to_changing(node.result()).has_value();
  Type type{lanes, frame.shape()};
  type.shape.back() = node.types[0].shape.back();
  const op::Attention attention{scores, weights.has_maps ? reweighing : Expr{}, weights.drops_nans, weights.drops_blind,
                                divides_first};
  return frame.restored(node.graph->add(attention, inputs, type));
}

}  // namespace

Rules attention() { return {{"recognise attention", recognise_attention}}; }

}  // namespace sofie::rules
