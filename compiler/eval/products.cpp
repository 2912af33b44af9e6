// Matrix products and convolutions. Floats are summed in double, and integers modulo 2^64.
#include <type_traits>

#include "compiler/eval/array_functions.hpp"
#include "compiler/eval/windows.hpp"
#include "runtime_templates/simd/scalar.hpp"

namespace sofie::eval {
namespace {

/// sums[j] += the sum over i < `length` of x[i] * matrix[i * stride + j], for j < `columns`
template <class Sum, class T>
void add_product(Sum* sums, const T* x, const T* matrix, Index length, Index columns, Index stride) {
  for (Index i = 0; i < length; ++i) {
    const Sum factor = x[i];
    const T* const row = matrix + i * stride;
    for (Index j = 0; j < columns; ++j) {
      if constexpr (std::is_same_v<T, double>) {
        sums[j] += sofie_runtime::mul(factor, row[j]);
      } else {
        sums[j] += factor * row[j];  // Exact, so it does not matter whether a compiler fuses it.
      }
    }
  }
}

/// `accumulate(sums, a, b)` gets pointers to the zeroed sums and to the elements of the first two inputs.
template <class Accumulate>
Tensor product_of(const Call& call, const op::Finish& finish, const Accumulate& accumulate) {
  const DType type = call.node.types[0].dtype, factor_type = is_float(type) ? type : DType::u64;
  const Tensor a = converted(call.inputs[0], factor_type), b = converted(call.inputs[1], factor_type);
  const Tensor sums(is_float(type) ? DType::f64 : DType::u64, call.result_shape());
  const auto run = [&]<class Sum, class T>(Sum, T) {
    accumulate(sums.as<Sum>().data(), a.as<const T>().data(), b.as<const T>().data());
  };
  if (type == DType::f32) run(double{}, float{});
  if (type == DType::f64) run(double{}, double{});
  if (!is_float(type)) run(std::uint64_t{}, std::uint64_t{});

  Tensor result = converted(sums, type);
  apply_finish(finish, call.inputs, result);
  return result;
}

}  // namespace

void apply_finish(const op::Finish& finish, const Tensors& inputs, const Tensor& result) {
  const DType type = result.dtype();
  const auto with_repeated = [&](Fn function, const Tensor& operand) {
    const ArrayFunction f = array_function(function, type);
    for (Index first = 0; first < result.size(); first += operand.size())
      update(f, address(result, first), address(operand, 0), operand.size());
  };
  if (finish.has_bias && result.size() > 0) {
    const Index columns = result.shape().back(), per_bias = result.size() / inputs[2].size() * columns;
    for (Index first = 0; first < result.size(); first += columns)
      update(array_function(Fn::add, type), address(result, first), address(inputs[2], first / per_bias * columns),
             columns);
  }
  if (finish.has_addend) with_repeated(Fn::add, inputs.back());
  if (finish.clamps()) {
    with_repeated(Fn::at_least, filled(Tensor::scalar(type, finish.low), {result.shape().back()}));
    with_repeated(Fn::at_most, filled(Tensor::scalar(type, finish.high), {result.shape().back()}));
  }
}

Tensor compute(const op::MatMul& op, const Call& call) {
  const Ints &a_shape = call.inputs[0].shape(), &b_shape = call.inputs[1].shape();
  const Index rows = around_last_axis(call.inputs[0]).outer, k = a_shape.back(), n = b_shape.back();
  const Index rows_per_matrix = b_shape.size() == 2 ? rows : a_shape[a_shape.size() - 2];
  return product_of(call, op.finish, [&](auto* sums, const auto* a, const auto* b) {
    for (Index row = 0; row < rows; ++row)
      add_product(sums + row * n, a + row * k, b + row / rows_per_matrix * k * n, k, n, n);
  });
}

Tensor compute(const op::Attention& op, const Call& call) {
  const auto with_columns = [&](const Tensor& right) {
    Node node = call.node;
    node.types[0].shape.back() = right.shape().back();
    return node;
  };
  const Tensors& in = call.inputs;
  Tensors operands{compute(op::MatMul{}, {with_columns(in[1]), {in[0], in[1]}, call.value_of})};
  operands.insert(operands.end(), in.begin() + 3, in.end());
  const Tensor scores = mapped(op.scores, operands, operands[0].shape());
  const Tensor weights = compute(op::Softmax{false}, {with_columns(in[1]), {scores}, call.value_of});
  std::vector<double> kept = weights.doubles();
  const std::vector<double> logits = scores.doubles();
  const auto keys = static_cast<std::size_t>(scores.shape().back());
  for (std::size_t first = 0; op.drops_blind && first < kept.size(); first += keys)
    if (std::ranges::all_of(std::span(logits).subspan(first, keys), [](double x) { return x == -INFINITY; }))
      std::ranges::fill(std::span(kept).subspan(first, keys), 0);
  for (double& weight : kept)
    if (op.drops_nans && std::isnan(weight)) weight = 0;
  operands[0] = Tensor::from_doubles(weights.dtype(), weights.shape(), kept);
  if (!op.weights.terms.empty()) operands[0] = mapped(op.weights, operands, weights.shape());
  return compute(op::MatMul{}, {call.node, {operands[0], in[2]}, call.value_of});
}

Tensor compute(const op::Conv& op, const Call& call) {
  const Ints& image_shape = call.inputs[0].shape();
  const Index channels = image_shape.back(), outputs = call.inputs[1].shape().back();
  const Index group_channels = channels / op.groups, group_outputs = outputs / op.groups;
  return product_of(call, op.finish, [&](auto* sums, const auto* image, const auto* weights) {
    for_each_tap(op.window, image_shape, call.value_of, [&](Tap at) {
      for (Index group = 0; group < op.groups; ++group)
        add_product(sums + at.position * outputs + group * group_outputs,
                    image + at.pixel * channels + group * group_channels,
                    weights + at.tap * group_channels * outputs + group * group_outputs, group_channels, group_outputs,
                    outputs);
    });
  });
}

}  // namespace sofie::eval
