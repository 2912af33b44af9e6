// Attention, FlexAttention and RotaryEmbedding. Inside, tensors are [batch, heads, positions, features].
#include <limits>

#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/attention_parts.hpp"

namespace sofie::onnx {
namespace {

/// An input of rank 3 is [batch, positions, heads * features], and the attribute gives its heads.
Value input_in_heads(const Node& n, int i, const std::string& heads_attribute) {
  const Value x = float_input(n, i);
  if (x.rank() != 3 && x.rank() != 4)
    throw invalid("{} has rank {}, but must have rank 3 or 4", input_label(n, i), x.rank());
  n.ignore_attr(heads_attribute);
  return x.rank() == 4 ? x : split_heads(x, heads_attr(n, heads_attribute));
}

/// In the layout of input 0.
Value as_output(const Node& n, Value y) { return n.input(0).rank() == 4 ? y : merge_heads(y); }

Value after_cache(const Node& n, int cache, Value x) { return n.has_input(cache) ? concat({n.input(cache), x}, 2) : x; }

Value values_for_keys(Value v, Value k) { return with_shape(v, {k.dim(0), k.dim(1), k.dim(2), v.dim(3)}, "the value"); }

std::optional<std::int64_t> window_size_attr(const Node& n, const std::string& name) {
  const std::int64_t size = n.int_attr(name, -1);
  if (size < -1) throw invalid("the attribute '{}' is {}, but must be -1 or more", name, size);
  return size == -1 ? std::nullopt : std::optional(size);
}

/// From opset 24 on, a mask may end early, and then hides the remaining keys.
Value mask_input(const Node& n, const Dim& keys) {
  const Value mask = n.input(3);
  if (n.opset() < 24 || mask.rank() == 0 || mask.dim(-1) == keys) return mask;
  const Dim missing = max(keys - mask.dim(-1), 0);
  if (mask.dtype() == DType::boolean) return pad(mask, -1, 0, missing, 0);
  const Value addend = is_float(mask.dtype()) ? mask : cast(mask, DType::f32);
  return pad(addend, -1, 0, missing, -std::numeric_limits<double>::infinity());
}

/// `past` keys came from the cache.
AttentionMask attention_mask_of(const Node& n, Value scores, const Dim& past) {
  AttentionMask mask(scores);
  if (n.has_input(3)) mask.include(mask_input(n, scores.dim(3)));

  Reach reach{window_size_attr(n, "left_window_size"), window_size_attr(n, "right_window_size")};
  if (n.flag("is_causal")) reach.after = 0;
  const Value lengths = n.has_input(6) ? cast(shaped_input(n, 6, {scores.dim(0)}), DType::i64) : Value();
  if (lengths) mask.limit_lengths(lengths);
  // In a cache that the caller keeps, the queries belong to the last keys that count.
  if (lengths && !n.has_input(4))
    mask.limit_reach(reach, lengths - from_dim(n.graph(), scores.dim(2)));
  else
    mask.limit_reach(reach, past);
  return mask;
}

Values import_attention(Node& n) {
  if (n.has_input(4) != n.has_input(5)) throw invalid("past keys and past values must be given together");
  const std::int64_t shown = n.int_attr("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) throw invalid("the attribute 'qk_matmul_output_mode' is {}, but must be 0 to 3", shown);
  const Weighting weighting{n.float_attr("softcap", 0),
                            static_cast<ElementType>(n.int_attr("softmax_precision", 0)) == ElementType::float64};

  const Value q = input_in_heads(n, 0, "q_num_heads");
  const Value new_k = with_dim(input_in_heads(n, 1, "kv_num_heads"), 0, q.dim(0), "the key");
  const Value new_v = values_for_keys(input_in_heads(n, 2, "kv_num_heads"), new_k);
  const Value k = after_cache(n, 4, new_k), v = after_cache(n, 5, new_v);

  const Value scores = attention_scores(q, k, n.optional_attr<float>("scale"));
  const Attended stages = attend(scores, v, attention_mask_of(n, scores, k.dim(2) - new_k.dim(2)), weighting);
  n.set_output_type(2, n.input_type(2));
  return {as_output(n, stages.output), k, v, Values{scores, stages.capped, stages.masked, stages.weights}[shown]};
}

/// x after the graph in this attribute, if there is one. The graph works in `precision`.
Value modified(const Node& n, const std::string& attribute, Value x, DType precision) {
  if (!n.has_attr(attribute)) return x;
  const Items results = n.context().import_subgraph(attribute, {tensor_item(cast(x, precision))});
  const Value* y = results.size() == 1 ? std::get_if<Value>(&results[0].content) : nullptr;
  if (!y || y->rank() != x.rank()) throw invalid("'{}' must give one tensor of rank {}", attribute, x.rank());
  return cast(with_shape(*y, x.shape(), fmt::format("the result of '{}'", attribute)), x.dtype());
}

Values import_flex_attention(Node& n) {
  const Value q = float_input(n, 0, 4), k = with_dim(float_input(n, 1, 4), 0, q.dim(0), "the key");
  const Value v = values_for_keys(float_input(n, 2, 4), k);
  const auto asked = n.optional_attr<std::int64_t>("softmax_precision");
  const DType precision = asked ? exact_type(static_cast<ElementType>(*asked)).value_or(DType::boolean) : q.dtype();
  if (!is_float(precision)) throw invalid("the attribute 'softmax_precision' must name a float type");

  Value scores = attention_scores(q, k, n.optional_attr<float>("scale"));
  if (precision == DType::f64) scores = cast(scores, precision);
  const Value weights = modified(n, "prob_mod", softmax(modified(n, "score_mod", scores, precision), -1), precision);
  return {cast(grouped_product(weights, cast(v, weights.dtype())), q.dtype())};
}

/// Input i as [batch, positions, pairs], where the batch may be 1.
Value rotation_table(const Node& n, int i, Value x, const Dim& pairs) {
  Value table = float_input(n, i, n.has_input(3) ? 2 : 3);
  if (n.has_input(3)) table = gather(table, ranked_input(n, 3, 2), 0);
  return with_shape(table, {table.dim(0), x.dim(2), pairs}, input_label(n, i));
}

Values import_rotary_embedding(Node& n) {
  const Value x = input_in_heads(n, 0, "num_heads");
  const std::int64_t asked = n.int_attr("rotary_embedding_dim", 0);
  const Dim rotated = asked == 0 ? x.dim(3) : asked, pairs = floor_div(rotated, 2);
  require(n.graph(), equal(2 * pairs, rotated) * less_equal(0, rotated) * less_equal(rotated, x.dim(3)),
          "cannot rotate {} of {} features in pairs", {rotated, x.dim(3)});
  const Value cosine = rotation_table(n, 1, x, pairs), sine = rotation_table(n, 2, x, pairs);
  return {as_output(n, rotate_pairs(x, cosine, sine, n.flag("interleaved")))};
}

}  // namespace

void add_attention(Registry& registry) {
  registry.add("Attention", import_attention);
  registry.add("ai.onnx.preview.FlexAttention", import_flex_attention);
  registry.add("RotaryEmbedding", import_rotary_embedding);
}

}  // namespace sofie::onnx
