#include "compiler/onnx/ops/layers/attention_parts.hpp"

#include <algorithm>
#include <limits>

#include "compiler/onnx/ops/common/layer_parts.hpp"

namespace sofie::onnx {
namespace {

constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// Integers [batch] as int64 that broadcast against the scores.
Value per_sample(Value x) { return padded_to_rank(cast(x, DType::i64), 4); }

}  // namespace

std::int64_t heads_attr(const Node& node, const std::string& name) {
  const auto heads = node.attr<std::int64_t>(name);
  if (heads < 1) throw invalid("the attribute '{}' is {}, but must be positive", name, heads);
  return heads;
}

Value split_heads(Value x, const Dim& heads) {
  require(x.graph(), equal(floor_mod(x.dim(2), heads), 0), "{} features do not form {} equal heads", {x.dim(2), heads});
  return swap_axes(split_axis(x, 2, {heads, floor_div(x.dim(2), heads)}), 1, 2);
}

Value grouped_product(Value a, Value b) {
  if (a.dim(1) == b.dim(1)) return matmul(a, b);
  const Dim group = floor_div(a.dim(1), b.dim(1));
  require(a.graph(), equal(group * b.dim(1), a.dim(1)), "{} query heads cannot share {} key and value heads",
          {a.dim(1), b.dim(1)});
  const Value product = matmul(split_axis(a, 1, {b.dim(1), group}), unsqueeze(b, 2));
  return reshape(product, {a.dim(0), a.dim(1), a.dim(2), b.dim(3)});
}

Value scaled_for_attention(Value x, std::optional<float> scale, const Dim& features) {
  return scale ? x * *scale : x * (1 / sqrt(from_dim(x.graph(), features, x.dtype())));
}

Value attention_scores(Value q, Value k, std::optional<float> scale) {
  return scaled_for_attention(grouped_product(q, swap_axes(k, 2, 3)), scale, q.dim(3));
}

void AttentionMask::include(Value mask) {
  may_blind_ = true;
  if (mask.rank() == 0) mask = unsqueeze(mask, 0);
  if (mask.dtype() == DType::boolean) return hide_unless(mask);
  mask = cast(mask, scores_.dtype());
  bias_ = bias_ ? bias_ + mask : mask;
}

void AttentionMask::limit_lengths(Value lengths) {
  include(less(iota(scores_.graph(), scores_.dim(3)), per_sample(lengths)));
}

void AttentionMask::limit_reach(const Reach& reach, const Dim& first) {
  // A query sees the key at its own place, if there is one.
  if (reach.before && !proves(less_equal(first + scores_.dim(2), scores_.dim(3)))) may_blind_ = true;
  if (reach.after && !proves(less_equal(0, first))) may_blind_ = true;
  hide_beyond(reach, from_dim(scores_.graph(), first));
}

void AttentionMask::limit_reach(const Reach& reach, Value first) {
  if (reach.before || reach.after) may_blind_ = true;
  hide_beyond(reach, per_sample(first));
}

Value AttentionMask::blind_queries() const {
  return may_blind_ ? equal(reduce(bias_, Reduction::maximum, {-1}, Keep::axes), hidden_score) : Value();
}

void AttentionMask::hide_unless(Value allowed) {
  bias_ = where(allowed, bias_ ? bias_ : scalar(scores_.graph(), scores_.dtype(), 0), hidden_score);
}

void AttentionMask::hide_beyond(const Reach& reach, Value first) {
  sofie::Graph& graph = scores_.graph();
  const Value key = iota(graph, scores_.dim(3)), query = unsqueeze(iota(graph, scores_.dim(2)), 1) + first;
  // Exporters write the largest integer for "no limit", which must not overflow here.
  if (reach.before) hide_unless(greater_equal(key, query - std::min(*reach.before, max_extent)));
  if (reach.after) hide_unless(less_equal(key, query + std::min(*reach.after, max_extent)));
}

Attended attend(Value scores, Value v, const AttentionMask& mask, const Weighting& weighting) {
  const float cap = weighting.softcap;
  const Value capped = cap > 0 ? tanh(scores / cap) * cap : scores, bias = mask.bias(), blind = mask.blind_queries();
  const auto plus = [&](Value addend) { return addend ? capped + broadcast_to(addend, capped.shape()) : capped; };
  const auto zero_if_blind = [&](Value x) { return blind ? where(blind, 0, x) : x; };

  // A row of nothing but -infinity would raise the invalid flag, and put NaN into derivatives.
  const Value logits = plus(zero_if_blind(bias));
  const Value weights = cast(softmax(weighting.in_double ? cast(logits, DType::f64) : logits, -1), scores.dtype());
  const Value output = grouped_product(weights, cast(v, scores.dtype()));
  return {capped, blind ? plus(bias) : logits, zero_if_blind(weights), zero_if_blind(output)};
}

Value rotate_pairs(Value x, Value cosine, Value sine, bool is_interleaved) {
  const Dim pairs = cosine.dim(2), rotated = 2 * pairs;
  require(x.graph(), less_equal(rotated, x.dim(3)), "cannot rotate {} of {} features", {rotated, x.dim(3)});
  for (Value* table : {&cosine, &sine})
    *table = broadcast_to(unsqueeze(*table, 1), {x.dim(0), x.dim(1), x.dim(2), pairs});

  const int member = is_interleaved ? 4 : 3;
  const Value split = split_axis(slice(x, 3, 0, rotated), 3, is_interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Value a = pick(split, member, 0), b = pick(split, member, 1);
  const Value a_cosine = a * cosine, a_sine = a * sine;
  const Value turned = concat({unsqueeze(a_cosine - b * sine, member), unsqueeze(a_sine + b * cosine, member)}, member);
  const Value y = merge_axes(turned, 3, 5);
  return rotated == x.dim(3) ? y : concat({y, slice(x, 3, rotated, x.dim(3) - rotated)}, 3);
}

}  // namespace sofie::onnx
