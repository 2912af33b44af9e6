// The layers of state-space models, which carry a state of fixed size from one call to the next.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/attention_parts.hpp"

namespace sofie::onnx {
namespace {

/// Input i, or zeros.
Value past_state(const Node& n, int i, const Type& type) {
  return n.has_input(i) ? cast(shaped_input(n, i, type.shape), type.dtype) : full(n.graph(), type, 0);
}

Values import_causal_conv(Node& n) {
  const Value weights = with_dim(float_input(n, 1, 3), 1, 1, input_label(n, 1));
  const auto channels = weights.dim(0).constant(), taps = weights.dim(2).constant();
  if (!channels || !taps)
    throw unsupported("the kernel's shape {} is not constant", to_string(weights.shape()))
        .hint("fix it with --dim or --shape");
  if (*taps < 1) throw invalid("the kernel's shape {} is empty", to_string(weights.shape()));
  const std::int64_t dilation = n.opset() < 29 ? 1 : n.int_attr("dilation", 1);
  if (dilation < 1 || (*taps > 1 && dilation > max_extent))
    throw invalid("the attribute 'dilation' cannot be {}", dilation);

  const Value x = with_dim(float_input(n, 0, 3), 1, *channels, input_label(n, 0));
  const WindowAxis time{.taps = *taps, .dilation = *taps > 1 ? dilation : 1, .positions = x.dim(2)};
  const Dim history = time.span() - 1;
  const Value past = past_state(n, 3, {x.dtype(), {x.dim(0), x.dim(1), history}});
  const Value signal = concat({to_channels_last(past), to_channels_last(x)}, 1);

  Value y = plus_bias(n, 2, conv(signal, swap_axes(weights, 0, 2), {time}, std::max<std::int64_t>(*channels, 1)));
  if (n.choice("activation", {"none", "silu", "swish"}) > 0) y = y * sigmoid(y);
  return {to_channels_first(y), to_channels_first(slice(signal, 1, x.dim(2), history))};
}

/// The inputs of LinearAttention as [batch, heads, steps, features]. All but the queries have the state's heads.
struct LinearAttentionInputs {
  explicit LinearAttentionInputs(const Node& n) {
    const std::int64_t q_heads = heads_attr(n, "q_num_heads"), k_heads = heads_attr(n, "kv_num_heads");
    const bool has_more_values = n.opset() >= 29 && n.int_attr("v_num_heads", 0) != 0;
    const std::int64_t heads = has_more_values ? heads_attr(n, "v_num_heads") : k_heads;
    if (has_more_values && (q_heads != k_heads || heads % k_heads != 0))
      throw invalid("{} value heads cannot share {} query heads and {} key heads", heads, q_heads, k_heads);

    const Value queries = float_input(n, 0, 3);
    const auto along_queries = [&](int i) {
      return shaped_input(n, i, {queries.dim(0), queries.dim(1), float_input(n, i, 3).dim(2)});
    };
    const auto repeated = [&](Value x) {
      return merge_axes(broadcast_to(unsqueeze(x, 2), {x.dim(0), x.dim(1), heads / k_heads, x.dim(2), x.dim(3)}), 1, 3);
    };
    q = repeated(split_heads(queries, q_heads));
    k = repeated(with_dim(split_heads(along_queries(1), k_heads), 3, q.dim(3), "a head of the key"));
    v = split_heads(along_queries(2), heads);

    const std::vector<std::string> rules{"gated_delta", "gated", "delta", "linear"};
    const std::string& rule = rules[n.choice("update_rule", rules)];
    const auto takes = [&](int i, const char* name, bool is_needed) {
      if (n.has_input(i) != is_needed)
        throw invalid("the rule '{}' {} the input '{}'", rule, is_needed ? "needs" : "does not take", name);
      return is_needed;
    };
    if (takes(4, "decay", rule.starts_with("gated")))
      kept = broadcast_to(exp(split_heads(along_queries(4), heads)), k.shape());
    if (takes(5, "beta", rule.ends_with("delta")))
      rate = broadcast_to(unsqueeze(swap_axes(along_queries(5), 1, 2), 3), {k.dim(0), heads, k.dim(2), 1});
  }

  Value q, k, v;
  Value kept;  ///< The share of each row of the state that a step keeps. Empty if that is all.
  Value rate;  ///< Of the delta rule, if it applies.
};

Values import_linear_attention(Node& n) {
  n.ignore_attr("chunk_size");
  const LinearAttentionInputs in(n);
  const bool wants_states = n.opset() >= 29 && n.wants_output(2);
  const Value past = past_state(n, 3, {in.q.dtype(), {in.k.dim(0), in.k.dim(1), in.k.dim(3), in.v.dim(3)}});

  const Values results = loop(n.graph(), in.q.dim(2), {past}, [&](const Dim& step, const Values& carried) {
    const auto row = [&](Value x) { return slice(x, 2, step, 1); };
    const auto column = [&](Value x) { return swap_axes(row(x), 2, 3); };
    const Value decayed = in.kept ? carried[0] * column(in.kept) : carried[0];
    const Value news = in.rate ? (row(in.v) - matmul(row(in.k), decayed)) * row(in.rate) : row(in.v);
    const Value state = decayed + column(in.k) * news;
    const Value output = merge_axes(grouped_product(row(in.q), state), 1, 4);
    return Iteration{{state}, wants_states ? Values{output, state} : Values{output}};
  });

  const float scale = n.float_attr("scale", 0);
  const Value y =
      scaled_for_attention(swap_axes(results[1], 0, 1), scale == 0 ? std::nullopt : std::optional(scale), in.q.dim(3));
  for (const int output : {1, 2}) n.set_output_type(output, n.input_type(n.has_input(3) ? 3 : 0));
  return {y, results[0], wants_states ? swap_axes(results[2], 0, 1) : Value()};
}

}  // namespace

void add_state_space(Registry& registry) {
  registry.add("CausalConvWithState", import_causal_conv, Halves::widened, "The kernel's shape must be constant.");
  registry.add("LinearAttention", import_linear_attention);
}

}  // namespace sofie::onnx
