// The equation of an Einsum, with nothing left implicit.
#pragma once

#include <string>
#include <vector>

namespace sofie::onnx {

/// A letter, or a code beyond ASCII for an axis of the ellipsis.
using Label = char32_t;
using Subscripts = std::u32string;

struct Equation {
  std::vector<Subscripts> inputs;  ///< One label for each axis.
  Subscripts output;               ///< Distinct labels, all of which occur in the inputs.
};

/// For operands of these ranks. Throws if the text is malformed or does not fit them.
Equation parse_equation(const std::string& text, const std::vector<int>& ranks);

}  // namespace sofie::onnx
