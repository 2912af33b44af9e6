// Gemm and MatMul.
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/numeric.hpp"
#include "compiler/onnx/registry.hpp"

namespace sofie::onnx {
namespace {

Value matrix_input(Node& n, int i, const std::string& transposed) {
  const Value x = ranked_input(n, i, 2);
  return n.flag(transposed) ? swap_axes(x, 0, 1) : x;
}

Value scaled(Value x, float factor) {
  return factor == 1 ? x : through_floats(x, [&](Value y) { return y * factor; });
}

Values import_gemm(Node& n) {
  if (n.opset() < 7) n.ignore_attr("broadcast");
  const float alpha = n.float_attr("alpha", 1), beta = n.float_attr("beta", 1);
  const Value a = matrix_input(n, 0, "transA"), b = matrix_input(n, 1, "transB");
  const Value y = scaled(matmul(a, b), alpha);
  // As in BLAS, a zero beta also hides NaN.
  if (!n.has_input(2) || beta == 0) return {y};
  return {y + broadcast_to(scaled(n.input(2), beta), y.shape())};
}

}  // namespace

void add_products(Registry& registry) {
  registry.add("Gemm", import_gemm);
  registry.add("MatMul", [](Node& n) { return Values{matmul(n.input(0), n.input(1))}; });
}

}  // namespace sofie::onnx
