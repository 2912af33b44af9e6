// GroupQueryAttention and RotaryEmbedding of com.microsoft, which language models use to decode with a cache.
#include <limits>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/attention_parts.hpp"

namespace sofie::onnx {
namespace {

/// With the cosines in input i and the sines after them, at `positions` [batch or 1, positions].
Value rotated_by_tables(const Node& n, int i, Value x, Value positions, bool is_interleaved) {
  const Value cosines = float_input(n, i, 2), sines = shaped_input(n, i + 1, cosines.shape());
  return rotate_pairs(x, gather(cosines, positions, 0), gather(sines, positions, 0), is_interleaved);
}

/// [1, count], from one number.
Value counting_from(Value first, const Dim& count) {
  return reshape(cast(first, DType::i64), {1, 1}) + iota(first.graph(), count);
}

Values import_cached_rotation(Node& n) {
  if (n.float_attr("scale", 1) != 1) throw unsupported("a 'scale' other than 1 is not supported");
  n.ignore_attr("is_packed_batching");
  const Value given = float_input(n, 0);
  const Dim turned = 2 * float_input(n, 2, 2).dim(1);
  const std::int64_t stated = n.int_attr("rotary_embedding_dim", 0), heads = n.int_attr("num_heads", 0);
  const Value x = given.rank() == 4
                      ? given
                      : split_heads(ranked_input(n, 0, 3), heads > 0 ? heads : floor_div(given.dim(2), turned));
  const Dim wanted = stated == 0 ? x.dim(3) : stated;
  require(n.graph(), equal(wanted, turned), "the tables turn {} features, but {} are to be turned", {turned, wanted});

  const Value positions = n.input(1).rank() < 2 ? counting_from(scalar_input(n, 1), x.dim(2))
                                                : with_dim(ranked_input(n, 1, 2), 1, x.dim(2), input_label(n, 1));
  const Value y = rotated_by_tables(n, 2, x, positions, n.flag("interleaved"));
  return {given.rank() == 4 ? y : merge_heads(y)};
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(const Node& node) : n_(node), total_(node.dim(node.input(total_input))) {
    refuse_other_caches();
    split_inputs();
    count_positions();
    n_.ignore_attr("rotary_interleaved");
    if (n_.flag("do_rotary")) rotate();
  }

  Values outputs() const {
    const Value keys = updated_cache(past_key_input, k_), values = updated_cache(past_value_input, v_);
    const Value v = slice(values, 2, 0, total_);
    const Value scores = attention_scores(q_, slice(keys, 2, 0, total_), microsoft_scale(n_));
    Attended stages = attend(scores, v, mask_for(scores), {n_.float_attr("softcap", 0)});
    if (n_.flag("smooth_softmax") || n_.has_input(sink_input)) {
      stages.weights = softmax_with_sink(stages.masked);
      stages.output = grouped_product(stages.weights, v);
    }
    const std::int64_t shown = n_.int_attr("qk_output", 0);
    if (n_.wants_output(3) && shown != 1 && shown != 2) throw invalid("its last output needs a 'qk_output' of 1 or 2");
    const Value is_hidden = equal(stages.masked, -std::numeric_limits<double>::infinity());
    return {merge_heads(stages.output), keys, values, shown == 1 ? where(is_hidden, 0, stages.masked) : stages.weights};
  }

 private:
  enum Input {
    query_input,
    key_input,
    value_input,
    past_key_input,
    past_value_input,
    last_position_input,
    total_input,
    cosine_input,
    positions_input = 9,
    bias_input,
    sink_input,
    query_norm_input = 14,
    key_norm_input,
    query_lengths_input
  };

  void refuse_other_caches() const {
    for (const char* name : {"k_quant_type", "v_quant_type"})
      if (n_.string_attr(name, "NONE") != "NONE") throw unsupported("a quantised cache is not supported");
    if (n_.flag("sliding_window_cache")) throw unsupported("'sliding_window_cache' is not supported");
    if (n_.has_input(query_norm_input) || n_.has_input(key_norm_input))
      throw unsupported("normalising queries and keys is not supported, as on ONNX Runtime's CPU provider");
    for (const char* name : {"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"})
      n_.ignore_attr(name);
    if (n_.has_input(past_key_input) != n_.has_input(past_value_input))
      throw invalid("past keys and past values must be given together");
  }

  void split_inputs() {
    const Dim heads = heads_attr(n_, "num_heads"), shared = heads_attr(n_, "kv_num_heads");
    if (n_.has_input(key_input)) {
      q_ = split_heads(float_input(n_, query_input, 3), heads);
      const Shape shape{q_.dim(0), ranked_input(n_, key_input, 3).dim(1), shared * q_.dim(3)};
      k_ = split_heads(shaped_input(n_, key_input, shape), shared);
      v_ = split_heads(shaped_input(n_, value_input, shape), shared);
    } else {
      const Value packed = split_heads(float_input(n_, query_input, 3), heads + 2 * shared);
      q_ = slice(packed, 1, 0, heads);
      k_ = slice(packed, 1, heads, shared);
      v_ = slice(packed, 1, heads + shared, shared);
    }
  }

  Value per_sample_input(int i) const {
    return cast(with_dim(flatten(n_.input(i)), 0, q_.dim(0), input_label(n_, i)), DType::i64);
  }

  /// A first prompt may be padded on the right, and is then shorter than the queries.
  void count_positions() {
    sofie::Graph& graph = n_.graph();
    const Value queries = from_dim(graph, q_.dim(2)), fresh = from_dim(graph, k_.dim(2));
    const bool is_chunk = n_.has_input(query_lengths_input);
    lengths_ = per_sample_input(last_position_input) + 1;
    const Value real_queries = is_chunk ? per_sample_input(query_lengths_input) : minimum(lengths_, queries);
    first_query_ = lengths_ - real_queries;
    // A layer that shares the cache of another has no keys of its own.
    written_ = is_chunk ? real_queries : fresh;
    kept_ = where(equal(fresh, 0), lengths_, first_query_);
    cached_ = n_.has_input(past_key_input) ? ranked_input(n_, past_key_input, 4).dim(2) : 0;

    require(graph, less_equal(0, total_) * either(equal(k_.dim(2), q_.dim(2)), equal(k_.dim(2), 0)),
            "{} queries do not fit {} new keys and a total length of {}", {q_.dim(2), k_.dim(2), total_});
    const Value are_counts = greater_equal(real_queries, 0) & less_equal(real_queries, minimum(lengths_, queries));
    require_all(
        n_, are_counts & less_equal(lengths_, from_dim(graph, total_)) & less_equal(kept_, from_dim(graph, cached_)),
        "the sequence lengths do not fit {} cached positions, {} new ones and a total of {}",
        {cached_, k_.dim(2), total_});
    if (n_.has_input(past_key_input) && graph.is_state(n_.input(past_key_input)))
      settled_ =
          read_dims(minimum(reduce(kept_, Reduction::minimum, {0}), from_dim(graph, cached_)), {0, max_extent})[0];
  }

  void rotate() {
    const Dim queries = q_.dim(2);
    Value positions = unsqueeze(first_query_, 1) + iota(n_.graph(), queries);
    if (n_.has_input(positions_input)) {
      const Value given = cast(ranked_input(n_, positions_input, 2), DType::i64);
      require(n_.graph(), less(0, given.size()) * less_equal(queries, given.dim(1)),
              "there are {} positions for {} queries", {given.dim(1), queries});
      // Of a first prompt's positions, only the first counts.
      const Dim is_prompt = n_.has_input(query_lengths_input) ? 0 : equal(total_, queries);
      positions = where(from_dim(n_.graph(), is_prompt, DType::boolean),
                        counting_from(pick(flatten(given), 0, 0), queries), slice(given, 1, 0, queries));
    }
    const bool is_interleaved = n_.flag("rotary_interleaved");
    q_ = rotated_by_tables(n_, cosine_input, q_, positions, is_interleaved);
    k_ = rotated_by_tables(n_, cosine_input, k_, slice(positions, 1, 0, k_.dim(2)), is_interleaved);
  }

  /// Each sample's kept rows of input i, then its new ones, then zeros.
  Value updated_cache(int i, Value fresh) const {
    sofie::Graph& graph = n_.graph();
    const Dim batch = fresh.dim(0), heads = fresh.dim(1), features = fresh.dim(3);
    const Dim unsettled = cached_ - settled_, rows = unsettled + fresh.dim(2) + 1;
    const Value past = n_.has_input(i) ? shaped_input(n_, i, {batch, heads, cached_, features}) : Value();
    Values parts{fresh, full(graph, {fresh.dtype(), {batch, heads, 1, features}}, 0)};
    if (past) parts.insert(parts.begin(), slice(past, 2, settled_, unsettled));

    const Value place = iota(graph, max(cached_, total_) - settled_);
    const Value beyond = place - padded_to_rank(settled_ == 0 ? kept_ : kept_ - from_dim(graph, settled_), 3);
    const Value new_row = where(less(beyond, padded_to_rank(written_, 3)), beyond, from_dim(graph, fresh.dim(2)));
    const Value row = where(less(beyond, 0), place, new_row + from_dim(graph, unsettled));
    const Value first_rows = reshape(iota(graph, batch * heads) * from_dim(graph, rows), {batch, heads, 1});
    const Value rest = gather(merge_axes(concat(parts, 2), 0, 3), first_rows + row, 0);
    return settled_ == 0 ? rest : concat({slice(past, 2, 0, settled_), rest}, 2);
  }

  AttentionMask mask_for(Value scores) const {
    AttentionMask mask(scores);
    if (n_.has_input(bias_input)) mask.include(float_input(n_, bias_input, 4));
    mask.limit_lengths(lengths_);
    Reach reach;
    if (n_.flag("causal", true)) reach.after = 0;
    // The window counts the query's own position.
    if (const std::int64_t window = n_.int_attr("local_window_size", -1); window >= 0) reach.before = window - 1;
    mask.limit_reach(reach, first_query_);
    return mask;
  }

  /// One more score for each head takes part in the softmax, and has no value.
  Value softmax_with_sink(Value scores) const {
    const Value sinks = n_.has_input(sink_input) ? padded_to_rank(shaped_input(n_, sink_input, {scores.dim(1)}), 3)
                                                 : scalar(n_.graph(), scores.dtype(), 0);
    const Value column = broadcast_to(sinks, {scores.dim(0), scores.dim(1), scores.dim(2), 1});
    return slice(softmax(concat({scores, column}, 3), 3), 3, 0, scores.dim(3));
  }

  const Node& n_;
  Dim total_, cached_;  ///< The longest sequence after this step, and the extent of the past.
  Dim settled_;         ///< Of a past that is a state: the rows that every sample keeps, which can stay where they are.
  Value q_, k_, v_;
  Value lengths_, first_query_, kept_, written_;  ///< For each sample.
};

}  // namespace

void add_microsoft_decoding(Registry& registry) {
  registry.add("com.microsoft.RotaryEmbedding", import_cached_rotation, Halves::widened, "The `scale` must be 1.");
  registry.add(
      "com.microsoft.GroupQueryAttention", [](Node& n) { return GroupQueryAttention(n).outputs(); }, Halves::widened,
      "Without a quantised or sliding cache, and without weights that normalise queries and keys.");
}

}  // namespace sofie::onnx
