// Calls every elementwise function and portable kernel from device code. nvcc must accept it without a warning.
#include "runtime_templates/core/convert.hpp"
#include "runtime_templates/elementwise/activations.hpp"
#include "runtime_templates/elementwise/double_activations.hpp"
#include "runtime_templates/elementwise/double_trigonometry.hpp"
#include "runtime_templates/elementwise/power.hpp"
#include "runtime_templates/elementwise/trigonometry.hpp"
#include "runtime_templates/kernels/cumulative.hpp"
#include "runtime_templates/kernels/decision_trees.hpp"
#include "runtime_templates/kernels/determinant.hpp"
#include "runtime_templates/kernels/fft.hpp"
#include "runtime_templates/kernels/inverse.hpp"
#include "runtime_templates/kernels/lookup.hpp"
#include "runtime_templates/kernels/non_max_suppression.hpp"
#include "runtime_templates/kernels/roi_pooling.hpp"
#include "runtime_templates/kernels/support_vectors.hpp"
#include "runtime_templates/kernels/true_positions.hpp"
#include "runtime_templates/kernels/unique_rows.hpp"
#include "runtime_templates/math/double_pow.hpp"

namespace sofie_runtime {

template <class T>
__device__ T functions(T x) {
  x = fn::erf(fn::exp(fn::expm1(fn::gelu(fn::log(fn::log1p(fn::sigmoid(fn::softplus(fn::tanh(x)))))))));
  x = fn::sin(fn::cos(fn::tan(fn::asin(fn::acos(fn::atan(x))))));
  x = fn::sinh(fn::cosh(fn::asinh(fn::acosh(fn::atanh(x)))));
  x = fn::ceil(fn::floor(fn::round_even(fn::sqrt(fn::fma(x, x, x)))));
  return fn::select(fn::either(fn::is_nan(x), fn::is_inf(x)), x, fn::negate(x));
}

template <class T>
__device__ T arithmetic(T x, T y) {
  x = fn::pow(fn::modulo(fn::remainder(fn::divide(fn::multiply(x, y), y), y), y), y);
  return fn::sign(fn::abs(fn::maximum(fn::minimum(fn::at_least(fn::at_most(x, y), y), y), y)));
}

__global__ void elementwise(float* f, double* d, std::int8_t* i, Float16* h, BFloat16* b) {
  f[0] = arithmetic(functions(Scalar(f[0])), Scalar(convert<float>(*h))).raw;
  d[0] = arithmetic(functions(ScalarOf<double>(d[0])), ScalarOf<double>(convert<double>(*b))).raw;
  i[0] = arithmetic(i[0], convert<std::int8_t>(f[1]));
  *h = convert<Float16>(d[1]);
  *b = convert<BFloat16>(convert<Index>(d[1]));
}

__global__ void portable(Range r, float* f, double* d, Index* i, std::int32_t* w, std::uint32_t* u, std::uint8_t* b,
                         Index n) {
  cumulative_sum(r, i, i, n, n, n, n);
  cumulative_product(r, d, d, n, n, n, n);
  tree_keys(r, f, u, u, n);
  tree_scores<true>(r, u, u, f, n);
  determinant(r, d, d, d, n);
  inverse(r, d, d, d, n);
  fft(r, d, d, d, d, n);
  look_up(r, i, i, i, n);
  count_ngrams(r, i, i, i, i, f, n, n, n);
  select_boxes(r, f, f, b, f, i, i, i, n, n, n);
  list_boxes(r, i, i, i, n, n, n);
  roi_align(r, f, f, i, f, n, n, n, n, n, n, n);
  roi_maximum(r, f, w, i, f, n, n, n, n, n);
  squared_distances(r, f, f, f, n, n);
  couple_pairs(r, f, f, f, n);
  true_positions(r, b, i, i, n);
  unique_rows(r, f, i, i, i, i, i, n, n, n);
}

}  // namespace sofie_runtime
