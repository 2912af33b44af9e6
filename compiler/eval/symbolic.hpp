// Runs a node on small tensors whose elements are Dims, which is how shape arithmetic in a model folds away.
//
// Extents are taken to fit the types that a model computes them in: int32 does not wrap, and a float holds an extent
// times a small number exactly.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/expr.hpp"
#include "compiler/ir/value.hpp"

namespace sofie::eval {

/// Only a float has a denominator other than 1. Unless that is a power of two, the float is the fraction rounded.
struct Fraction {
  Dim numerator;
  std::int64_t denominator = 1;
};

using Fractions = std::vector<Fraction>;

/// Fails for floats with many digits, such as 0.1.
std::optional<Fractions> to_fractions(const Tensor& tensor);
/// Fails if a symbol is left.
std::optional<Tensor> to_tensor(const Fractions& elements, const Type& type);

/// Of a node with one result, where all shapes are constant. Fails if Dims cannot express the result.
std::optional<Fractions> evaluate_symbolically(const Node& node, const std::vector<Fractions>& inputs);

/// A function that computes, or a cast, from operands of type `from` to a result of type `to` (symbolic_functions.cpp).
std::optional<Fraction> apply_symbolically(Fn function, DType from, DType to, const Fractions& operands);

}  // namespace sofie::eval
