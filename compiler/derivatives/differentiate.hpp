// Turns a model's graph into that of one of its derivatives, with respect to all of its floating-point inputs.
#pragma once

#include <array>
#include <string_view>

#include "compiler/driver/target.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

/// Each takes the model's inputs first. Cotangents match the floating-point outputs; tangents and gradients match the
/// floating-point inputs.
enum class Derivative {
  pullback,               ///< (cotangents) -> gradients
  pushforward,            ///< (tangents) -> a tangent of each floating-point output
  value_and_gradient,     ///< (cotangents) -> all outputs, gradients
  hessian_vector_product  ///< (cotangents, tangents) -> a tangent of each gradient
};

inline constexpr std::array all_derivatives{Derivative::pullback, Derivative::pushforward,
                                            Derivative::value_and_gradient, Derivative::hessian_vector_product};

constexpr std::string_view name_of(Derivative derivative) {
  constexpr std::string_view names[] = {"pullback", "pushforward", "value_and_gradient", "hessian_vector_product"};
  return names[static_cast<int>(derivative)];
}

/// Takes a graph as imported, and leaves one to be optimised. Throws `unsupported` if an operator without a rule lies
/// between an input and an output.
void differentiate(Graph& graph, Derivative derivative, const Target& target);

}  // namespace sofie
