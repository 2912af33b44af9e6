// How far a tensor is from what was expected.
#pragma once

#include <optional>
#include <string>

#include "compiler/ir/tensor.hpp"

namespace sofie::cli {

/// A float agrees if its error is at most `absolute + relative * max(|expected|, typical)`, where `typical` is the
/// median size of the expected elements other than zero. That forgives a sum that cancels, and is not swayed by a few
/// huge elements, as of a mask. Integers, infinities and NaNs must be the same.
struct Tolerance {
  std::optional<double> relative;  ///< By default 1e-3, or 1e-2 for 16-bit floats.
  double absolute = 1e-6;
};

struct Difference {
  double largest_error = 0;
  std::string fault{};  ///< Empty if they agree.
};

Difference compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

/// "float[2,3]"
std::string type_text(const Tensor& tensor);

}  // namespace sofie::cli
