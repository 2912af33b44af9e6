// Products of bytes, by way of the products of int32.
#include <cmath>

#include "compiler/eval/operators.hpp"
#include "compiler/ir/byte_product.hpp"
#include "runtime_templates/simd/scalar.hpp"

namespace sofie::eval {
namespace {

/// Replaces each element by `f(it, the number for its column)`.
template <class T, class F>
void update_columns(const Tensor& x, const Tensor& numbers, const F& f) {
  const std::span<T> elements = x.as<T>();
  for (Index i = 0; i < x.size(); ++i) elements[i] = f(elements[i], numbers.as<T>()[i % numbers.size()]);
}

Tensor centred(const Tensor& bytes, const Tensor& zero_points) {
  Tensor result = converted(bytes, DType::i32);
  update_columns<std::int32_t>(result, zero_points, std::minus());
  return result;
}

template <class Plain>
Tensor requantised(const Plain& plain, const op::Requantisation& finish, const Call& call) {
  const auto in = ByteInputs<Tensor>::of(finish, call.inputs);
  Node whole = call.node;
  whole.types[0].dtype = DType::i32;
  Tensor sums = compute(
      plain, {whole, {centred(in.x, in.x_zero_point), centred(in.weights, *in.weight_zero_points)}, call.value_of});
  update_columns<std::int32_t>(sums, in.whole_bias,
                               [](std::int64_t a, std::int64_t b) { return static_cast<std::int32_t>(a + b); });
  const DType type = call.node.types[0].dtype;
  if (type == DType::i32) return sums;

  Tensor numbers = converted(sums, DType::f32);
  update_columns<float>(numbers, in.scale, [](float a, float b) { return sofie_runtime::mul(a, b); });
  apply_finish(finish, call.inputs, numbers);
  if (type == DType::f32) return numbers;
  for (float& x : numbers.as<float>()) x = std::nearbyint(x) + static_cast<float>(finish.zero_point);
  return converted(numbers, type);
}

}  // namespace

Tensor compute(const op::ByteMatMul& op, const Call& call) { return requantised(op::MatMul{}, op.finish, call); }

Tensor compute(const op::ByteConv& op, const Call& call) {
  return requantised(op::Conv{op.window, op.groups}, op.finish, call);
}

}  // namespace sofie::eval
