#include "compiler/eval/symbolic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/eval/array_functions.hpp"
#include "compiler/eval/evaluate.hpp"
#include "compiler/eval/operators.hpp"
#include "compiler/ir/error.hpp"

namespace sofie::eval {
namespace {

Ints numbers_of(const Shape& constant_shape) { return Symbols()(constant_shape); }

/// Lets the evaluator move the positions of the elements in the first `data_count` inputs. The others are indices.
std::optional<Fractions> moved(const Node& node, const std::vector<Fractions>& inputs, std::size_t data_count) {
  if (!std::ranges::all_of(dims_of(node.op), &Dim::is_constant)) return std::nullopt;
  Fractions elements;
  Tensors tensors;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i < data_count) {
      const auto positions = tensors.emplace_back(DType::i64, numbers_of(node.inputs[i].shape())).as<Index>();
      std::iota(positions.begin(), positions.end(), std::ssize(elements));
      elements.insert(elements.end(), inputs[i].begin(), inputs[i].end());
    } else if (const auto indices = to_tensor(inputs[i], node.inputs[i].type())) {
      tensors.push_back(*indices);
    } else {
      return std::nullopt;
    }
  }
  Fractions result;
  for (const Index position : evaluate(node, tensors)[0].ints()) result.push_back(elements[position]);
  return result;
}

/// Only indices that are provably in range, since the result would otherwise hide a check.
std::optional<Fractions> checked(const Fractions& indices, const Dim& extent) {
  Fractions result;
  for (const Fraction& element : indices) {
    const Dim& index = element.numerator;
    if (!proves(less_equal(-extent, index) * less(index, extent))) return std::nullopt;
    result.push_back({select(less(index, 0), index + extent, index)});
  }
  return result;
}

std::optional<Fraction> term_value(const Expr& expr, const Expr::Term& term, const Fractions& earlier) {
  if (term.fn == Fn::constant) {
    const auto number = to_fractions(term.value());
    return number ? std::optional(number->front()) : std::nullopt;
  }
  Fractions operands;
  for (const int arg : term.args) operands.push_back(earlier[arg]);
  return apply_symbolically(term.fn, expr.terms[term.args.back()].type, term.type, operands);
}

std::optional<Fractions> mapped(const Expr& expr, const std::vector<Fractions>& inputs, Index size) {
  Fractions result;
  for (Index i = 0; i < size; ++i) {
    Fractions terms;
    for (const Expr::Term& term : expr.terms) {
      const auto value = term.fn == Fn::operand ? inputs[term.payload][i] : term_value(expr, term, terms);
      if (!value) return std::nullopt;
      terms.push_back(*value);
    }
    result.push_back(terms.back());
  }
  return result;
}

std::optional<Fractions> reduced(const op::Reduce& op, const Type& type, const Fractions& elements) {
  const auto [outer, extent, inner] = Around(numbers_of(type.shape), op.axis);
  if (extent == 0) return std::nullopt;
  const Fn combine = function_of(op.reduction, type.dtype);
  Fractions result;
  for (Index i = 0; i < outer * inner; ++i) {
    const Index first = i / inner * extent * inner + i % inner;
    std::optional<Fraction> total = elements[first];
    for (Index j = 1; j < extent && total; ++j)
      total = apply_symbolically(combine, type.dtype, type.dtype, {*total, elements[first + j * inner]});
    if (!total) return std::nullopt;
    result.push_back(*total);
  }
  return result;
}

}  // namespace

std::optional<Fractions> to_fractions(const Tensor& tensor) {
  Fractions result;
  if (!is_float(tensor.dtype())) {
    for (const Index number : tensor.ints()) result.push_back({number});
    return result;
  }
  constexpr Index finest = 1024;
  for (const double number : tensor.doubles()) {
    const double scaled = number * finest;
    if (!(std::abs(number) <= 0x1p24) || scaled != std::floor(scaled)) return std::nullopt;
    const auto numerator = static_cast<Index>(scaled);
    const Index common = std::gcd(numerator, finest);
    result.push_back({numerator / common, finest / common});
  }
  return result;
}

std::optional<Tensor> to_tensor(const Fractions& elements, const Type& type) {
  Ints numerators;
  std::vector<double> quotients;
  for (const Fraction& element : elements) {
    if (!element.numerator.is_constant()) return std::nullopt;
    numerators.push_back(element.numerator.offset());
    quotients.push_back(static_cast<double>(numerators.back()) / static_cast<double>(element.denominator));
  }
  return is_float(type.dtype) ? Tensor::from_doubles(type.dtype, numbers_of(type.shape), quotients)
                              : Tensor::from_ints(type.dtype, numbers_of(type.shape), numerators);
}

std::optional<Fractions> evaluate_symbolically(const Node& node, const std::vector<Fractions>& inputs) {
  try {
    if (const auto* op = node.as<op::DimValues>()) {
      Fractions result;
      for (const Dim& value : op->values) result.push_back({value});
      return result;
    }
    if (node.is_view() || node.is<op::Concat>()) return moved(node, inputs, inputs.size());
    if (node.is<op::Gather>() || node.is<op::GatherElements>()) return moved(node, inputs, 1);
    if (const auto* op = node.as<op::CheckIndex>()) return checked(inputs[0], op->extent);
    if (const auto* op = node.as<op::Map>()) return mapped(op->expr, inputs, product(node.types[0].shape).offset());
    if (const auto* op = node.as<op::Reduce>()) return reduced(*op, node.inputs[0].type(), inputs[0]);
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // Dims overflow where integers wrap.
  }
}

}  // namespace sofie::eval
