// Gemm, MatMul and GroupedMatMul.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/arithmetic/cumulative.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Value transposed_if(const Node& n, const std::string& flag, Value x) {
  return n.flag(flag) && x.rank() >= 2 ? swap_axes(x, -2, -1) : x;
}

Value scaled(Value x, float factor) {
  return factor == 1 ? x : through_floats(x, [&](Value y) { return y * factor; });
}

Values import_gemm(Node& n) {
  if (n.opset() < 7) n.ignore_attr("broadcast");
  const float alpha = n.float_attr("alpha", 1), beta = n.float_attr("beta", 1);
  const Value a = transposed_if(n, "transA", n.opset() < 29 ? ranked_input(n, 0, 2) : n.input(0));
  const Value b = transposed_if(n, "transB", ranked_input(n, 1, 2));
  const Value y = scaled(matmul(a, b), alpha);
  // As in BLAS, a zero beta also hides NaN.
  if (!n.has_input(2) || beta == 0) return {y};
  return {y + broadcast_to(scaled(n.input(2), beta), y.shape())};
}

/// Row i of x times the matrix `weights[group[i]]`.
///
/// The rows are sorted into tiles of one group each, so that one batched product serves them. Tiles of a group's mean
/// size bound both the padding and the copies of weights by about twice what is needed, however uneven the groups are.
Value multiply_by_group(Value x, Value weights, Value group) {
  sofie::Graph& graph = x.graph();
  const Dim rows = x.dim(0), groups = max(weights.dim(0), 1), height = max(ceil_div(rows, groups), 1);
  const Dim tiles = min(rows, floor_div(rows + groups * (height - 1), height));
  const Value tile_height = from_dim(graph, height);

  const Value is_member = cast(equal(unsqueeze(group, 1), iota(graph, groups)), DType::i64);
  const Value rank_in_group = squeeze(gather_elements(sums_before(is_member), unsqueeze(group, 1), 1), 1);
  const Value first_tile = sums_before((sum(is_member, {0}) + (tile_height - 1)) / tile_height);
  const Value place = gather(first_tile, group, 0) * tile_height + rank_in_group;

  const Value group_of_tile =
      scatter(full(graph, {DType::i64, {tiles}}, 0), place / tile_height, group, Reduction::replace);
  const Value sorted = scatter(full(graph, {x.dtype(), {tiles * height, x.dim(1)}}, 0), place, x, Reduction::replace);
  const Value products = matmul(split_axis(sorted, 0, {tiles, height}), gather(weights, group_of_tile, 0));
  return gather(merge_axes(products, 0, 2), place, 0);
}

Values import_grouped_matmul(Node& n) {
  const Value x = float_input(n, 0, 2), weights = transposed_if(n, "transB", float_input(n, 1, 3));
  const Value chosen = with_dim(ranked_input(n, 2, 2), 0, x.dim(0), input_label(n, 2));
  const Value group = cast(flatten(chosen), DType::i64);
  require_all(n, greater_equal(group, 0) & less(group, from_dim(n.graph(), weights.dim(0))),
              "group indices must be from 0 to {}", {weights.dim(0) - 1});

  const Value repeated = merge_axes(broadcast_to(unsqueeze(x, 1), {x.dim(0), chosen.dim(1), x.dim(1)}), 0, 2);
  Value y = multiply_by_group(repeated, weights, group);
  if (n.has_input(3)) y = y + gather(shaped_input(n, 3, {weights.dim(0), weights.dim(2)}), group, 0);
  return {split_axis(y, 0, chosen.shape())};
}

}  // namespace

void add_products(Registry& registry) {
  registry.add("Gemm", import_gemm);
  registry.add("GroupedMatMul", import_grouped_matmul);
  registry.add("MatMul", [](Node& n) { return Values{matmul(n.input(0), n.input(1))}; });
}

}  // namespace sofie::onnx
