// Attention and RotaryEmbedding. Inside, tensors are [batch, heads, positions, features].
#include <limits>

#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/numeric.hpp"
#include "compiler/onnx/registry.hpp"

namespace sofie::onnx {
namespace {

constexpr double never = -std::numeric_limits<double>::infinity();

/// An input of rank 3 is [batch, positions, heads * features], and the attribute gives its heads.
Value input_in_heads(const Node& n, int i, const std::string& heads_attribute) {
  const Value x = float_input(n, i);
  if (x.rank() != 3 && x.rank() != 4)
    throw invalid("{} has rank {}, but must have rank 3 or 4", input_label(n, i), x.rank());
  n.ignore_attr(heads_attribute);
  if (x.rank() == 4) return x;
  const auto heads = n.attr<std::int64_t>(heads_attribute);
  if (heads < 1) throw invalid("the attribute '{}' is {}, but must be positive", heads_attribute, heads);
  require(n.graph(), equal(floor_mod(x.dim(2), heads), 0), "{} features do not form {} equal heads", {x.dim(2), heads});
  return swap_axes(split_axis(x, 2, {heads, floor_div(x.dim(2), heads)}), 1, 2);
}

/// In the layout of input 0.
Value as_output(const Node& n, Value y) { return n.input(0).rank() == 4 ? y : merge_axes(swap_axes(y, 1, 2), 2, 4); }

Value after_cache(const Node& n, int cache, Value x) { return n.has_input(cache) ? concat({n.input(cache), x}, 2) : x; }

/// A matrix product in which each head of `b` serves a run of heads of `a`, without being copied for each.
Value grouped_product(Value a, Value b) {
  if (a.dim(1) == b.dim(1)) return matmul(a, b);
  const Dim group = floor_div(a.dim(1), b.dim(1));
  require(a.graph(), equal(group * b.dim(1), a.dim(1)), "{} query heads cannot share {} key and value heads",
          {a.dim(1), b.dim(1)});
  const Value stacked = merge_axes(split_axis(a, 1, {b.dim(1), group}), 2, 4);
  return reshape(matmul(stacked, b), {a.dim(0), a.dim(1), a.dim(2), b.dim(3)});
}

Value scaled(const Node& n, Value scores, const Dim& features) {
  if (const auto scale = n.optional_attr<float>("scale")) return scores * *scale;
  return scores * (1 / sqrt(from_dim(n.graph(), features, scores.dtype())));
}

/// All that the node's masks add to the scores, in no more elements than they need; empty if it has none.
/// `past` positions precede the first query.
Value mask_bias(const Node& n, Value scores, const Dim& past) {
  const Dim queries = scores.dim(2), keys = scores.dim(3);
  Value bias;
  const auto restrict_to = [&](Value allowed) {
    bias = where(allowed, bias ? bias : scalar(n.graph(), scores.dtype(), 0), never);
  };

  if (const auto mask = n.optional_input(3)) {
    if (mask->dtype() == DType::boolean) {
      restrict_to(*mask);
    } else {
      bias = cast(*mask, scores.dtype());
    }
    if (bias.rank() == 0) bias = unsqueeze(bias, 0);
    const bool may_be_short = n.opset() >= 24 && bias.dim(-1) != keys;
    if (may_be_short) bias = pad(bias, -1, 0, max(keys - bias.dim(-1), 0), never);
  }
  if (n.flag("is_causal")) {
    const Value query = unsqueeze(iota(n.graph(), queries), 1), latest = query + from_dim(n.graph(), past);
    restrict_to(less_equal(iota(n.graph(), keys), latest));
  }
  if (n.has_input(6)) {
    const Value length = padded_to_rank(shaped_input(n, 6, {scores.dim(0)}), 4);
    restrict_to(less(iota(n.graph(), keys), length));
  }
  return bias;
}

Values import_attention(Node& n) {
  if (n.has_input(4) != n.has_input(5)) throw invalid("past keys and past values must be given together");
  const std::int64_t shown = n.int_attr("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) throw invalid("the attribute 'qk_matmul_output_mode' is {}, but must be 0 to 3", shown);
  const float cap = n.float_attr("softcap", 0);
  const bool wants_double = static_cast<ElementType>(n.int_attr("softmax_precision", 0)) == ElementType::float64;

  const Value q = input_in_heads(n, 0, "q_num_heads");
  const Value new_k = with_dim(input_in_heads(n, 1, "kv_num_heads"), 0, q.dim(0), "the key");
  Value new_v = input_in_heads(n, 2, "kv_num_heads");
  new_v = with_shape(new_v, {q.dim(0), new_k.dim(1), new_k.dim(2), new_v.dim(3)}, "the value");
  const Value k = after_cache(n, 4, new_k), v = after_cache(n, 5, new_v);

  const Value scores = scaled(n, grouped_product(q, swap_axes(k, 2, 3)), q.dim(3));
  const Value bias = mask_bias(n, scores, k.dim(2) - new_k.dim(2));
  const auto masked = [&](Value x) { return bias ? x + broadcast_to(bias, x.shape()) : x; };
  const auto capped = [&](Value x) { return cap > 0 ? tanh(x / cap) * cap : x; };
  const Value logits = n.wants_output(3) ? capped(masked(scores)) : masked(capped(scores));
  const Value weights = cast(softmax(wants_double ? cast(logits, DType::f64) : logits, -1), q.dtype());
  Value y = grouped_product(weights, cast(v, q.dtype()));
  if (n.has_input(3) || n.has_input(6)) {
    const Value sees_nothing = equal(reduce(bias, Reduction::maximum, {-1}, Keep::axes), never);
    y = where(broadcast_to(sees_nothing, y.shape()), 0, y);
  }
  n.set_output_type(2, n.input_type(2));
  return {as_output(n, y), k, v, Values{scores, masked(scores), logits, weights}[shown]};
}

/// Input i as [batch, 1, positions, pairs], where the batch may be 1.
Value rotation_table(const Node& n, int i, Value x, const Dim& pairs) {
  Value table = float_input(n, i, n.has_input(3) ? 2 : 3);
  if (n.has_input(3)) table = gather(table, ranked_input(n, 3, 2), 0);
  table = with_shape(table, {table.dim(0), x.dim(2), pairs}, input_label(n, i));
  return broadcast_to(unsqueeze(table, 1), {x.dim(0), x.dim(1), x.dim(2), pairs});
}

Values import_rotary_embedding(Node& n) {
  const Value x = input_in_heads(n, 0, "num_heads");
  const std::int64_t asked = n.int_attr("rotary_embedding_dim", 0);
  const Dim rotated = asked == 0 ? x.dim(3) : asked, pairs = floor_div(rotated, 2);
  require(n.graph(), equal(2 * pairs, rotated) * less_equal(0, rotated) * less_equal(rotated, x.dim(3)),
          "cannot rotate {} of {} features in pairs", {rotated, x.dim(3)});
  const Value cosine = rotation_table(n, 1, x, pairs), sine = rotation_table(n, 2, x, pairs);

  // The two members of a pair are neighbours, or lie in the two halves.
  const bool is_interleaved = n.flag("interleaved");
  const int member = is_interleaved ? 4 : 3;
  const Value split = split_axis(slice(x, 3, 0, rotated), 3, is_interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Value a = pick(split, member, 0), b = pick(split, member, 1);
  const Value a_cosine = a * cosine, a_sine = a * sine;
  const Value turned = concat({unsqueeze(a_cosine - b * sine, member), unsqueeze(a_sine + b * cosine, member)}, member);
  const Value y = merge_axes(turned, 3, 5);
  return {as_output(n, rotated == x.dim(3) ? y : concat({y, slice(x, 3, rotated, x.dim(3) - rotated)}, 3))};
}

}  // namespace

void add_attention(Registry& registry) {
  registry.add("Attention", import_attention, Halves::widened,
               "As in ONNX Runtime, a query whose keys are all masked gives zeros, and 'softcap' comes before the "
               "mask. If the scores are an output, it comes after, as in the test suite of ONNX 1.21.");
  registry.add("RotaryEmbedding", import_rotary_embedding);
}

}  // namespace sofie::onnx
