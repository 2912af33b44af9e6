// The derivatives of the operators that combine groups of elements: reductions, scatters and the row normalisations.
#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

namespace {

/// What reductions and scatters have in common: each element of the members belongs to one element of the result.
struct Grouping {
  Values members;
  Value result;
  /// Takes tensors of the members' shapes.
  std::function<Value(const Values&, Reduction)> combine;
  /// Gives each element of a member its group's element of a tensor of the result's shape.
  std::function<Value(Value, int member)> spread;

  Value add_up(const Values& parts) const { return combine(parts, Reduction::sum); }
  template <class F>
  Values by_member(const F& function) const {
    Values values;
    for (int i = 0; i < std::ssize(members); ++i) values.push_back(function(members[i], i));
    return values;
  }
};

/// The rule for a result whose slope along each element of the members is `weigh(1, member)`.
Rule weighted(const Grouping& group, const std::function<Value(Value change, int member)>& weigh) {
  const auto push = [=](const Values& tangents) {
    return group.add_up(
        group.by_member([&](Value x, int i) { return tangents[i] ? weigh(tangents[i], i) : or_zeros({}, x); }));
  };
  return {push, [=](Value cotangent, int member) { return weigh(group.spread(cotangent, member), member); }};
}

/// Equal extremes share the derivative evenly.
Rule of_extreme(const Grouping& group) {
  const auto is_best = [=](int i) { return equal(group.members[i], group.spread(group.result, i)); };
  const Value ties = group.add_up(group.by_member([&](Value x, int i) { return cast(is_best(i), x.dtype()); }));
  const Value share = 1 / at_least(ties, 1);
  return weighted(group, [=](Value change, int i) {
    const Value part = change * group.spread(share, i);
    return where(is_best(i), part, 0);
  });
}

/// The slope is the product of the other members. Zeros are kept out of the division, but stay factors for the sake of
/// second derivatives: the sum of the other zeros is that zero itself if there is just one.
Rule of_product(const Grouping& group) {
  const Values is_zero = group.by_member([](Value x, int) { return equal(x, 0); });
  const Values factors = group.by_member([&](Value x, int i) { return where(is_zero[i], 1, x); });
  const Values zeros = group.by_member([&](Value x, int i) { return where(is_zero[i], x, 0); });
  const Values marks = group.by_member([&](Value x, int i) { return cast(is_zero[i], x.dtype()); });
  return weighted(group, [=](Value change, int i) {
    const Value other_factors = group.spread(group.combine(factors, Reduction::product), i) / factors[i];
    const Value other_zeros = group.spread(group.add_up(zeros), i) - zeros[i];
    const Value count = group.spread(group.add_up(marks), i) - marks[i];
    const Value vanishing = where(equal(count, 1), other_zeros, 0);
    return change * (other_factors * where(equal(count, 0), 1, vanishing));
  });
}

/// Only the last update of an element counts.
Rule of_replacement(const Grouping& group) {
  const Value data = group.members[0], updates = group.members[1];
  const Value numbers = reshape(iota(data.graph(), updates.size()), updates.shape());
  const Values turns{full(data.graph(), {DType::i64, data.shape()}, -1), numbers};
  const Value last = group.combine(turns, Reduction::replace);
  const auto push = [=](const Values& tangents) {
    return group.combine(group.by_member([&](Value x, int i) { return or_zeros(tangents[i], x); }), Reduction::replace);
  };
  const auto pull = [=](Value cotangent, int i) {
    const Value survives = equal(turns[i], group.spread(last, i));
    return where(survives, group.spread(cotangent, i), 0);
  };
  return {push, pull};
}

Rule of_grouping(const Grouping& group, Reduction reduction) {
  if (reduction == Reduction::sum) return weighted(group, [](Value change, int) { return change; });
  if (reduction == Reduction::replace) return of_replacement(group);
  return reduction == Reduction::product ? of_product(group) : of_extreme(group);
}

/// `take` gathers what the updates were scattered to.
template <class ScatterOp>
Rule of_scatter(const ScatterOp& op, Node& node, Value (*take)(Value, Value, int), int axis) {
  const Value indices = node.inputs[1];
  const auto combine = [=](const Values& parts, Reduction reduction) {
    return indices.graph().add(ScatterOp{reduction}, {parts[0], indices, parts[1]}, parts[0].type());
  };
  const auto spread = [=](Value x, int member) { return member == 0 ? x : take(x, indices, axis); };
  const Rule rule = of_grouping({{node.inputs[0], node.inputs[2]}, node.result(), combine, spread}, op.reduction);
  return {[=](const Values& tangents) {
            return rule.push({tangents[0], tangents[2]});
          },
          [=](Value cotangent, int input) { return rule.pull(cotangent, input / 2); }};
}

Value row_sum(Value x) { return sum(x, {-1}, Keep::axes); }
Value row_mean(Value x) { return mean(x, {-1}, Keep::axes); }

/// The row sums of cotangent * weights. In attention the cotangent is g V', and they are those of g * (weights V),
/// whose rows are shorter and whose product the model has already.
Value expectation(Value cotangent, Value weights) {
  if (!made_by<op::MatMul>(cotangent) || cotangent.node().inputs[1].rank() == 2) return row_sum(cotangent * weights);
  const Values factors = cotangent.node().inputs;
  return row_sum(factors[0] * matmul(weights, swap_axes(factors[1], -1, -2)));
}

}  // namespace

Rule linearise(const op::Reduce& op, Node& node) {
  const Value x = node.inputs[0];
  const auto combine = [&op](const Values& parts, Reduction reduction) {
    return reduce(parts[0], reduction, {op.axis});
  };
  const auto spread = [&op, x](Value y, int) { return broadcast_to(unsqueeze(y, op.axis), x.shape()); };
  return of_grouping({{x}, node.result(), combine, spread}, op.reduction);
}

Rule linearise(const op::Scatter& op, Node& node) { return of_scatter(op, node, gather, 0); }

Rule linearise(const op::ScatterElements& op, Node& node) { return of_scatter(op, node, gather_elements, -1); }

Rule linearise(const op::Softmax& op, Node& node) {
  const Value y = node.result();
  if (!op.logarithm)
    return {[=](const Values& tangents) { return y * (tangents[0] - row_sum(tangents[0] * y)); },
            [=](Value cotangent, int) { return y * (cotangent - expectation(cotangent, y)); }};
  const Value chances = exp(y);
  return {[=](const Values& tangents) { return tangents[0] - row_sum(tangents[0] * chances); },
          [=](Value cotangent, int) { return cotangent - chances * row_sum(cotangent); }};
}

Rule linearise(const op::Normalize& op, Node& node) {
  const Value x = node.inputs[0], y = node.result(), deviation = x - row_mean(x);
  const Value scale = 1 / sqrt(row_mean(deviation * deviation) + op.epsilon);
  const auto symmetric = [=](Value change) {
    const Value centred = change - row_mean(change);
    return (centred - y * row_mean(change * y)) * scale;
  };
  return {[=](const Values& tangents) { return symmetric(tangents[0]); },
          [=](Value cotangent, int) { return symmetric(cotangent); }};
}

}  // namespace sofie::derivatives
