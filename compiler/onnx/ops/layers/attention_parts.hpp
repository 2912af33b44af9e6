// What the operators of the attention kind share. Tensors are [batch, heads, positions, features].
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// A required attribute that counts heads.
std::int64_t heads_attr(const Node& node, const std::string& name);
/// From [batch, positions, heads * features].
Value split_heads(Value x, const Dim& heads);
/// To [batch, positions, heads * features].
inline Value merge_heads(Value x) { return merge_axes(swap_axes(x, 1, 2), 2, 4); }

/// A matrix product in which each head of `b` serves a run of heads of `a`, without being copied for each.
Value grouped_product(Value a, Value b);
/// x times `scale`, which by default is 1 / sqrt(features).
Value scaled_for_attention(Value x, std::optional<float> scale, const Dim& features);
/// The attribute `scale` of the operators of com.microsoft, where 0 stands for the default.
inline std::optional<float> microsoft_scale(const Node& node) {
  const float scale = node.float_attr("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}
/// [batch, heads, queries, keys]. Cached keys are simply joined in front of `k`.
Value attention_scores(Value q, Value k, std::optional<float> scale);

/// How far from its own position a query sees. Causal attention has `{.after = 0}`.
struct Reach {
  std::optional<std::int64_t> before{}, after{};
};

/// All that hides keys from queries, gathered into one addend of the scores with no more elements than it needs.
class AttentionMask {
 public:
  explicit AttentionMask(Value scores) : scores_(scores) {}

  /// A bool mask hides where it is false, and any other is added. It broadcasts against the scores.
  void include(Value mask);
  /// Hides the keys from `lengths[batch]` on.
  void limit_lengths(Value lengths);
  /// Query i stands at the position of key `first + i`.
  void limit_reach(const Reach& reach, const Dim& first);
  /// With one `first` for each sample, [batch].
  void limit_reach(const Reach& reach, Value first);

  /// Empty if nothing is masked.
  Value bias() const { return bias_; }
  /// Bools [..., queries, 1] for the queries that see no key. Empty if there can be none.
  Value blind_queries() const;

 private:
  void hide_unless(Value allowed);
  void hide_beyond(const Reach& reach, Value first);

  Value scores_, bias_;
  bool may_blind_ = false;
};

struct Weighting {
  float softcap = 0;  ///< If positive, scores become softcap * tanh(scores / softcap) before the mask is added.
  bool in_double = false;
};

/// The stages of attention. A query that sees no key has weights and an output of 0.
struct Attended {
  Value capped, masked, weights, output;
};

Attended attend(Value scores, Value v, const AttentionMask& mask, const Weighting& weighting = {});

/// Turns pairs among the first features of x by the angles in the tables, which are [batch or 1, positions, pairs].
/// The two members of a pair are neighbours if `is_interleaved`, and otherwise lie in the two halves.
Value rotate_pairs(Value x, Value cosine, Value sine, bool is_interleaved);

}  // namespace sofie::onnx
