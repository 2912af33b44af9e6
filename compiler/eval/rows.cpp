// The operators that work on whole rows: top-k, softmax, normalisation and row programs.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/eval/operators.hpp"
#include "compiler/ir/error.hpp"
#include "runtime_templates/math/double_exp_log.hpp"

namespace sofie::eval {
namespace {

using sofie_runtime::mul;

using Double = sofie_runtime::ScalarOf<double>;

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::uint64_t sort_key(double x) {
  if (std::isnan(x)) return std::numeric_limits<std::uint64_t>::max();
  const auto magnitude = std::bit_cast<std::uint64_t>(std::abs(x));
  return x < 0 ? sign_bit - magnitude : sign_bit + magnitude;
}

/// Unsigned numbers that are ordered as the elements are, with NaN on top.
std::vector<std::uint64_t> sort_keys(const Tensor& x) {
  const Tensor wide = converted(x, is_float(x.dtype()) ? DType::f64 : DType::u64);
  std::vector<std::uint64_t> keys;
  if (is_float(x.dtype())) {
    for (const double element : wide.as<const double>()) keys.push_back(sort_key(element));
  } else {
    const std::uint64_t shift = is_unsigned(x.dtype()) ? 0 : sign_bit;
    for (const std::uint64_t element : wide.as<const std::uint64_t>()) keys.push_back(element + shift);
  }
  return keys;
}

template <class Change>
Tensor with_rows_changed(const Tensor& x, const Change& change) {
  const Tensor rows(DType::f64, x.shape());
  copy_elements(converted(x, DType::f64), 0, rows, 0, x.size());
  const Index length = x.shape().back();
  for (Index first = 0; first < x.size(); first += length) change(rows.as<double>().subspan(first, length));
  return converted(rows, x.dtype());
}

}  // namespace

Tensors compute(const op::TopK& op, const Call& call) {
  const Around rows = around_last_axis(call.inputs[0]);
  const std::vector<std::uint64_t> keys = sort_keys(call.inputs[0]);
  const Tensor indices = call.new_result(1);
  const Index k = indices.shape().back();
  if (k > rows.extent) throw internal_error("the unchecked k = {} exceeds {}", k, rows.extent);

  std::vector<std::pair<std::uint64_t, Index>> ranking(rows.extent);
  for (Index row = 0; row < rows.outer; ++row) {
    for (Index i = 0; i < rows.extent; ++i) {
      const std::uint64_t key = keys[row * rows.extent + i];
      ranking[i] = {op.largest ? ~key : key, i};
    }
    std::partial_sort(ranking.begin(), ranking.begin() + k, ranking.end());
    for (Index i = 0; i < k; ++i) indices.as<Index>()[row * k + i] = ranking[i].second;
  }
  return {gathered_elements(call.inputs[0], indices), indices};
}

Tensor compute(const op::Softmax& op, const Call& call) {
  return with_rows_changed(call.inputs[0], [&](std::span<double> row) {
    double largest = row[0], total = 0, peaks = 0;
    for (const double x : row) largest = sofie_runtime::maximum<Double>(largest, x).raw;
    for (double& x : row) {
      const double power = sofie_runtime::exp<Double>(x - largest).raw;
      (op.logarithm && power == 1 ? peaks : total) += power;
      x = op.logarithm ? x - largest : power;
    }
    const double log_total = op.logarithm ? sofie_runtime::log1p<Double>(total + (peaks - 1)).raw : 0;
    for (double& x : row) x = op.logarithm ? x - log_total : x / total;
  });
}

Tensor compute(const op::Normalize& op, const Call& call) {
  return with_rows_changed(call.inputs[0], [&](std::span<double> row) {
    const auto count = static_cast<double>(row.size());
    double total = 0, squares = 0;
    for (const double x : row) total += x;
    const double mean = sofie_runtime::opaque(total / count);
    for (const double x : row) squares += mul(x - mean, x - mean);
    const double deviation = std::sqrt(squares / count + op.epsilon);
    for (double& x : row) x = (x - mean) / deviation;
  });
}

Tensor compute(const op::RowProgram& op, const Call& call) {
  using Pass = op::RowProgram::Pass;
  const Ints &whole = call.inputs[0].shape(), rows(whole.begin(), whole.end() - 1);
  const auto along_rows = [&](const Tensor& numbers) {
    Tensor repeated(numbers.dtype(), whole);
    for (Index i = 0; i < repeated.size(); ++i) copy_elements(numbers, i / whole.back(), repeated, i, 1);
    return repeated;
  };
  Tensors values = call.inputs;
  for (const Pass& pass : op.passes) {
    const Ints& shape = pass.kind == Pass::numbers ? rows : whole;
    Tensors operands;
    for (const int number : pass.operands)
      operands.push_back(values[number].shape() == shape ? values[number] : along_rows(values[number]));
    const Tensor result = mapped(pass.expr, operands, shape);
    values.push_back(pass.kind == Pass::fold ? reduced(result, pass.reduction, static_cast<int>(rows.size())) : result);
  }
  return values.back();
}

}  // namespace sofie::eval
