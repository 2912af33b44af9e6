// The first layer of a BERT model as one node: the embeddings of words, positions and segments, summed and normalised.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/quantization/quantized.hpp"

namespace sofie::onnx {
namespace {

enum EmbeddingInput {
  word_ids,
  segment_ids,
  word_table,
  position_table,
  segment_table,
  gain_row,
  shift_row,
  word_mask
};

/// `as_real` turns part of input i into floats. Without `positions`, they count from 0.
Values embed(const Node& n, std::optional<Value> positions, const std::function<Value(int i, Value)>& as_real) {
  if (n.has_input(segment_ids) != n.has_input(segment_table))
    throw invalid("the segments and their embedding must be given together");
  const Value words = ranked_input(n, word_ids, 2);
  const Dim batch = words.dim(0), length = words.dim(1), width = ranked_input(n, word_table, 2).dim(1);
  const auto table = [&](int i) { return with_dim(ranked_input(n, i, 2), 1, width, input_label(n, i)); };
  const auto look_up = [&](int i, Value ids) { return as_real(i, gather(table(i), ids, 0)); };

  const Value places = positions ? with_dim(*positions, 1, length, "the positions") : iota(n.graph(), length);
  Value total = look_up(word_table, words) + broadcast_to(look_up(position_table, places), {batch, length, width});
  if (n.has_input(segment_ids)) total = total + look_up(segment_table, shaped_input(n, segment_ids, words.shape()));

  const auto row = [&](int i) { return as_real(i, shaped_input(n, i, {width})); };
  const Value normalized = normalize(total, 2, n.float_attr("epsilon", 1e-12F)), gain = row(gain_row);
  const Value y = scaled_and_shifted(normalized, gain, row(shift_row));
  const Value lengths = n.has_input(word_mask)
                            ? sum(cast(equal(shaped_input(n, word_mask, words.shape()), 1), DType::i32), {1})
                            : full(n.graph(), {DType::i32, {batch}}, 0);
  return {y, lengths, total};
}

Values import_embedding(Node& n) {
  n.ignore_attr("mask_index_type");
  float_input(n, word_table);
  return embed(n, n.has_input(8) ? std::optional(ranked_input(n, 8, 2)) : std::nullopt, [](int, Value x) { return x; });
}

/// The five tensors' scales follow the mask, and then come their zero points.
Values import_quantized_embedding(Node& n) {
  return embed(n, std::nullopt,
               [&](int i, Value q) { return dequantize(q, scalar_input(n, i + 6), scalar_input(n, i + 11)); });
}

}  // namespace

void add_microsoft_embeddings(Registry& registry) {
  registry.add("com.microsoft.EmbedLayerNormalization", import_embedding);
  registry.add("com.microsoft.QEmbedLayerNormalization", import_quantized_embedding);
}

}  // namespace sofie::onnx
