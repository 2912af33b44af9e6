// Attention, QAttention and MultiHeadAttention of com.microsoft. Unlike ONNX's own, their masks add a finite number, so
// a query that sees no key still gives an average of values.
#include <algorithm>
#include <limits>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/attention_parts.hpp"
#include "compiler/onnx/ops/quantization/quantized.hpp"

namespace sofie::onnx {
namespace {

/// Each is [batch, heads, positions, features].
struct Projections {
  Value q, k, v;
};

/// A vector holds each sample's length; or the ends and then the starts; or the lengths and then their running sums.
Value keys_in_range(Value bounds, const Dim& batch, const Dim& keys) {
  const Dim count = bounds.dim(0), has_starts = count == batch ? 0 : equal(count, 2 * batch);
  require(bounds.graph(), either(equal(count, batch), either(has_starts, equal(count, 3 * batch + 2))),
          "a mask of {} numbers does not fit a batch of {}", {count, batch});
  const auto part = [&](const Dim& first) {
    return padded_to_rank(cast(slice(bounds, 0, first, batch), DType::i64), 4);
  };
  const Value key = iota(bounds.graph(), keys), before_end = less(key, part(0));
  if (has_starts == 0) return before_end;
  return before_end & greater_equal(key, part(has_starts * batch) * from_dim(bounds.graph(), has_starts));
}

/// Bools that broadcast against the scores.
Value unmasked_keys(const Node& n, int i, const Shape& scores) {
  const Value mask = n.input(i);
  const Dim &batch = scores[0], &queries = scores[2], &keys = scores[3];
  if (!is_integer(mask.dtype())) throw invalid("{} must hold integers", input_label(n, i));
  if (mask.rank() == 1) return keys_in_range(mask, batch, keys);
  // One number for all keys changes no weight.
  if (mask.rank() == 2 && mask.dim(1) == 1) return scalar(n.graph(), DType::boolean, 1);
  if (mask.rank() == 2) return greater(reshape(shaped_input(n, i, {batch, keys}), {batch, 1, 1, keys}), 0);
  if (mask.rank() == 3) return greater(unsqueeze(shaped_input(n, i, {batch, queries, keys}), 1), 0);
  throw unsupported("{} has rank {}, but only masks of rank 1 to 3 are supported", input_label(n, i), mask.rank());
}

/// Where the node has its optional inputs. It has no input -1.
struct MaskInputs {
  int mask, bias;
};

/// The first `past` keys came from a cache.
Value masked_scores(const Node& n, const Projections& x, const Dim& past, MaskInputs inputs) {
  const Value scores = attention_scores(x.q, x.k, microsoft_scale(n));
  const Dim queries = scores.dim(2), keys = scores.dim(3);
  const Value zero = scalar(n.graph(), scores.dtype(), 0);
  const float penalty = n.float_attr("mask_filter_value", -10000);

  Value addend = n.has_input(inputs.mask) ? where(unmasked_keys(n, inputs.mask, scores.shape()), zero, penalty) : zero;
  if (n.flag("unidirectional")) {
    const Value query = unsqueeze(iota(n.graph(), queries), 1);
    Value is_seen = less_equal(iota(n.graph(), keys), query + from_dim(n.graph(), past));
    // In ONNX Runtime the last query sees all keys, however many there are.
    if (past + queries != keys) is_seen = is_seen | equal(query, from_dim(n.graph(), queries - 1));
    addend = where(is_seen, addend, std::numeric_limits<float>::lowest());
  }
  if (n.has_input(inputs.bias)) addend = addend == zero ? n.input(inputs.bias) : addend + n.input(inputs.bias);
  return addend == zero ? scores : scores + broadcast_to(addend, scores.shape());
}

Value weighted_values(Value scores, Value v) { return merge_heads(matmul(softmax(scores, -1), v)); }

/// `project` gives some of the columns of the joined projection. Input `cache` is [2, batch, heads, past, features].
Values self_attention(const Node& n, const std::function<Value(const Dim&, const Dim&)>& project, int cache,
                      MaskInputs inputs) {
  if (n.flag("do_rotary")) {
    throw unsupported("'do_rotary' is not supported, as on ONNX Runtime's CPU provider")
        .hint("fuse the model with MultiHeadAttention and RotaryEmbedding instead");
  }
  n.ignore_attr("rotary_embedding_dim");
  if (n.flag("past_present_share_buffer")) throw unsupported("'past_present_share_buffer' is not supported");

  const Dim columns = ranked_input(n, 1, 2).dim(1);
  const Ints stated = n.ints_attr("qkv_hidden_sizes", {});
  const Dims widths = stated.empty() ? Dims(3, floor_div(columns, 3)) : Dims(stated.begin(), stated.end());
  if (widths.size() != 3 || widths[0] != widths[1] || std::ranges::any_of(stated, [](auto size) { return size < 1; }))
    throw invalid("'qkv_hidden_sizes' is {}, but needs three positive sizes, the first two equal", to_string(widths));
  require(n.graph(), equal(2 * widths[0] + widths[2], columns),
          "the weights have {} columns, which are not {} queries, as many keys and {} values",
          {columns, widths[0], widths[2]});

  const auto part = [&](int i) { return split_heads(project(widths[0] * i, widths[i]), heads_attr(n, "num_heads")); };
  Projections x{part(0), part(1), part(2)};
  Value present;
  if (n.has_input(cache) || n.wants_output(1)) present = concat({unsqueeze(x.k, 0), unsqueeze(x.v, 0)}, 0);
  if (n.has_input(cache)) {
    present = concat({with_dim(ranked_input(n, cache, 5), 0, 2, input_label(n, cache)), present}, 3);
    x.k = pick(present, 0, 0);
    x.v = pick(present, 0, 1);
  }
  const Value y = weighted_values(masked_scores(n, x, x.k.dim(2) - x.q.dim(2), inputs), x.v);
  return {y, present};
}

/// Adds its columns of input i, if the node has it. That has `total` of them.
Value plus_bias_columns(const Node& n, int i, Value y, const Dim& first, const Dim& total) {
  return n.has_input(i) ? y + slice(shaped_input(n, i, {total}), 0, first, y.dim(-1)) : y;
}

Values import_packed_attention(Node& n) {
  const auto project = [&](const Dim& first, const Dim& count) {
    const Value w = n.input(1);
    return plus_bias_columns(n, 2, matmul(float_input(n, 0, 3), slice(w, 1, first, count)), first, w.dim(1));
  };
  return self_attention(n, project, 4, {.mask = 3, .bias = 5});
}

Values import_quantized_attention(Node& n) {
  const Value w = ranked_input(n, 1, 2);
  const Value rows = centered(ranked_input(n, 0, 3), n.has_input(6) ? std::optional(scalar_input(n, 6)) : std::nullopt);
  const Value weights = centered(w, parameter_along(n, 7, w, 1));
  const Value scales = broadcast_to(scalar_input(n, 3) * scale_along(n, 4, w, 1), {w.dim(1)});
  const auto project = [&](const Dim& first, const Dim& count) {
    const Value sums = cast(matmul(rows, slice(weights, 1, first, count)), DType::f32);
    return plus_bias_columns(n, 2, sums * slice(scales, 0, first, count), first, w.dim(1));
  };
  return self_attention(n, project, 8, {.mask = 5, .bias = -1});
}

/// Of MultiHeadAttention. Inputs of rank 5 are [batch, positions, heads, 3 or 2, features]. Keys and values of rank 4
/// are already in heads, and have had their bias.
Projections given_projections(const Node& n) {
  const Dim heads = heads_attr(n, "num_heads");
  Values given;
  for (int i = 0; given.size() < 3; ++i) {
    const Value x = float_input(n, i);
    if (x.rank() == 5) {
      for (int k = 0; k < 3 - i; ++k)
        given.push_back(merge_axes(pick(with_dim(x, 3, 3 - i, input_label(n, i)), 3, k), 2, 4));
    } else {
      given.push_back(i > 0 && x.rank() == 4 ? with_dim(x, 1, heads, input_label(n, i)) : ranked_input(n, i, 3));
    }
  }
  const Dim width = given[0].dim(2), total = 2 * width + given[2].dim(-1) * (given[2].rank() == 4 ? heads : 1);
  const auto part = [&](int i) {
    return given[i].rank() == 4 ? given[i] : split_heads(plus_bias_columns(n, 3, given[i], width * i, total), heads);
  };
  const Value q = part(0), k = with_dim(part(1), 0, q.dim(0), "the key"), v = part(2);
  return {q, k, with_shape(v, {k.dim(0), heads, k.dim(2), v.dim(3)}, "the value")};
}

Values import_multi_head_attention(Node& n) {
  if (n.has_input(6) != n.has_input(7)) throw invalid("past keys and past values must be given together");
  if (n.has_input(9)) throw unsupported("'cache_indirection', which serves beam search, is not supported");
  Projections x = given_projections(n);
  Dim past = 0;
  Values present{x.k, x.v};
  if (n.has_input(6)) {
    // A cache of fixed capacity comes with the number of its positions that are in use.
    const bool is_fixed = n.has_input(8);
    const Dim capacity = ranked_input(n, 6, 4).dim(2);
    past = is_fixed ? n.dim(n.input(8)) : capacity;
    const Dim total = past + x.k.dim(2), spare = is_fixed ? capacity - total : 0;
    require(n.graph(), less_equal(0, past) * less_equal(0, spare), "a cache of {} positions cannot hold {} and {} more",
            {capacity, past, x.k.dim(2)});
    const auto after_cache = [&](int i, Value& fresh) {
      const Value cache = with_dim(ranked_input(n, i, 4), 2, capacity, input_label(n, i));
      const Value whole = concat({slice(cache, 2, 0, past), fresh, slice(cache, 2, total, spare)}, 2);
      fresh = slice(whole, 2, 0, total);
      return whole;
    };
    present = {after_cache(6, x.k), after_cache(7, x.v)};
  }
  const Value scores = masked_scores(n, x, past, {.mask = 4, .bias = 5});
  return {weighted_values(scores, x.v), present[0], present[1], scores};
}

}  // namespace

void add_microsoft_attention(Registry& registry) {
  const std::string limits = "Without `do_rotary`, `past_present_share_buffer` or a mask of rank 4.";
  registry.add("com.microsoft.Attention", import_packed_attention, Halves::widened, limits);
  registry.add("com.microsoft.QAttention", import_quantized_attention, Halves::widened, limits);
  registry.add("com.microsoft.MultiHeadAttention", import_multi_head_attention, Halves::widened,
               "Without `cache_indirection`.");
}

}  // namespace sofie::onnx
