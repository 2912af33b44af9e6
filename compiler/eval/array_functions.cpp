#include "compiler/eval/array_functions.hpp"

#include <type_traits>
#include <utility>

#include "compiler/ir/error.hpp"
#include "compiler/ir/visit_dtype.hpp"
#include "runtime_templates/core/convert.hpp"
#include "runtime_templates/elementwise/activations.hpp"
#include "runtime_templates/elementwise/double_activations.hpp"
#include "runtime_templates/elementwise/double_trigonometry.hpp"
#include "runtime_templates/elementwise/power.hpp"
#include "runtime_templates/elementwise/trigonometry.hpp"
#include "runtime_templates/math/double_pow.hpp"

namespace sofie::eval {
namespace {

namespace fn = sofie_runtime::fn;

template <class F, class Result, class... Args, std::size_t... arg>
ArrayFunction loop_over(Result (F::*)(Args...) const, std::index_sequence<arg...> /*args*/) {
  return [](const void* const* args, void* result, std::int64_t count) {
    const F f;
    for (std::int64_t i = 0; i < count; ++i)
      static_cast<Result*>(result)[i] = f(static_cast<const Args*>(args[arg])[i]...);
  };
}

template <class F, class Result, class... Args>
ArrayFunction loop_over(Result (F::*call)(Args...) const) {
  return loop_over(call, std::index_sequence_for<Args...>{});
}

/// The types of the arrays are those of the lambda's parameters and result.
template <class F>
ArrayFunction over_arrays(F /*lambda*/) {
  return loop_over(&F::operator());
}

template <class T>
ArrayFunction function_of_any(Fn function) {
  switch (function) {
    case Fn::minimum:
      return over_arrays([](T a, T b) { return fn::minimum(a, b); });
    case Fn::maximum:
      return over_arrays([](T a, T b) { return fn::maximum(a, b); });
    case Fn::at_least:
      return over_arrays([](T a, T b) { return fn::at_least(a, b); });
    case Fn::at_most:
      return over_arrays([](T a, T b) { return fn::at_most(a, b); });
    case Fn::equal:
      return over_arrays([](T a, T b) { return fn::equal(a, b); });
    case Fn::less:
      return over_arrays([](T a, T b) { return fn::less(a, b); });
    case Fn::less_equal:
      return over_arrays([](T a, T b) { return fn::less_equal(a, b); });
    case Fn::select:
      return over_arrays([](bool condition, T yes, T no) { return fn::select(condition, yes, no); });
    default:
      return nullptr;
  }
}

template <class T>
ArrayFunction function_of_numbers(Fn function) {
  switch (function) {
    case Fn::add:
      return over_arrays([](T a, T b) { return fn::add(a, b); });
    case Fn::subtract:
      return over_arrays([](T a, T b) { return fn::subtract(a, b); });
    case Fn::multiply:
      return over_arrays([](T a, T b) { return fn::multiply(a, b); });
    case Fn::divide:
      return over_arrays([](T a, T b) { return fn::divide(a, b); });
    case Fn::remainder:
      return over_arrays([](T a, T b) { return fn::remainder(a, b); });
    case Fn::modulo:
      return over_arrays([](T a, T b) { return fn::modulo(a, b); });
    case Fn::pow:
      return over_arrays([](T a, T b) { return fn::pow(a, b); });
    case Fn::negate:
      return over_arrays([](T x) { return fn::negate(x); });
    case Fn::abs:
      return over_arrays([](T x) { return fn::abs(x); });
    case Fn::sign:
      return over_arrays([](T x) { return fn::sign(x); });
    default:
      return function_of_any<T>(function);
  }
}

template <class T>
ArrayFunction function_of_floats(Fn function) {
  switch (function) {
    case Fn::fma:
      return over_arrays([](T a, T b, T c) { return fn::fma(a, b, c); });
    case Fn::floor:
      return over_arrays([](T x) { return fn::floor(x); });
    case Fn::ceil:
      return over_arrays([](T x) { return fn::ceil(x); });
    case Fn::round_even:
      return over_arrays([](T x) { return fn::round_even(x); });
    case Fn::sqrt:
      return over_arrays([](T x) { return fn::sqrt(x); });
    case Fn::exp:
      return over_arrays([](T x) { return fn::exp(x); });
    case Fn::expm1:
      return over_arrays([](T x) { return fn::expm1(x); });
    case Fn::log:
      return over_arrays([](T x) { return fn::log(x); });
    case Fn::log1p:
      return over_arrays([](T x) { return fn::log1p(x); });
    case Fn::tanh:
      return over_arrays([](T x) { return fn::tanh(x); });
    case Fn::sigmoid:
      return over_arrays([](T x) { return fn::sigmoid(x); });
    case Fn::erf:
      return over_arrays([](T x) { return fn::erf(x); });
    case Fn::softplus:
      return over_arrays([](T x) { return fn::softplus(x); });
    case Fn::gelu:
      return over_arrays([](T x) { return fn::gelu(x); });
    case Fn::sin:
      return over_arrays([](T x) { return fn::sin(x); });
    case Fn::cos:
      return over_arrays([](T x) { return fn::cos(x); });
    case Fn::tan:
      return over_arrays([](T x) { return fn::tan(x); });
    case Fn::asin:
      return over_arrays([](T x) { return fn::asin(x); });
    case Fn::acos:
      return over_arrays([](T x) { return fn::acos(x); });
    case Fn::atan:
      return over_arrays([](T x) { return fn::atan(x); });
    case Fn::sinh:
      return over_arrays([](T x) { return fn::sinh(x); });
    case Fn::cosh:
      return over_arrays([](T x) { return fn::cosh(x); });
    case Fn::asinh:
      return over_arrays([](T x) { return fn::asinh(x); });
    case Fn::acosh:
      return over_arrays([](T x) { return fn::acosh(x); });
    case Fn::atanh:
      return over_arrays([](T x) { return fn::atanh(x); });
    case Fn::is_nan:
      return over_arrays([](T x) { return fn::is_nan(x); });
    case Fn::is_inf:
      return over_arrays([](T x) { return fn::is_inf(x); });
    default:
      return function_of_numbers<T>(function);
  }
}

template <class T>
ArrayFunction function_of_bits(Fn function) {
  switch (function) {
    case Fn::both:
      return over_arrays([](T a, T b) { return fn::both(a, b); });
    case Fn::either:
      return over_arrays([](T a, T b) { return fn::either(a, b); });
    case Fn::differ:
      return over_arrays([](T a, T b) { return fn::differ(a, b); });
    case Fn::invert:
      return over_arrays([](T x) { return fn::invert(x); });
    default:
      return function_of_any<T>(function);
  }
}

template <class T>
ArrayFunction function_of_integers(Fn function) {
  switch (function) {
    case Fn::shift_left:
      return over_arrays([](T x, T count) { return fn::shift_left(x, count); });
    case Fn::shift_right:
      return over_arrays([](T x, T count) { return fn::shift_right(x, count); });
    default:
      if (const ArrayFunction found = function_of_bits<T>(function)) return found;
      return function_of_numbers<T>(function);
  }
}

/// As visit_dtype, but a bool is a bool.
template <class F>
ArrayFunction visit_element(DType type, F f) {
  return type == DType::boolean ? f(bool{}) : visit_dtype(type, f);
}

}  // namespace

ArrayFunction array_function(Fn function, DType type) {
  const ArrayFunction found = visit_element(type, [&]<class T>(T) -> ArrayFunction {
    if constexpr (std::is_same_v<T, bool>) return function_of_bits<T>(function);
    if constexpr (fn::is_integer<T>) return function_of_integers<T>(function);
    if constexpr (std::is_floating_point_v<T>) return function_of_floats<sofie_runtime::ScalarOf<T>>(function);
    return nullptr;
  });
  if (found == nullptr) throw internal_error("{} is not defined for {}", name_of(function), name_of(type));
  return found;
}

ArrayFunction array_cast(DType from, DType to) {
  return visit_element(from, [&]<class From>(From) {
    return visit_element(
        to, []<class To>(To) { return over_arrays([](From x) { return sofie_runtime::convert<To>(x); }); });
  });
}

Fn function_of(Reduction reduction, DType type) {
  const bool grows = reduction == Reduction::sum || reduction == Reduction::maximum;
  if (type == DType::boolean) return grows ? Fn::either : Fn::both;
  if (reduction == Reduction::sum) return Fn::add;
  if (reduction == Reduction::product) return Fn::multiply;
  return grows ? Fn::maximum : Fn::minimum;
}

}  // namespace sofie::eval
