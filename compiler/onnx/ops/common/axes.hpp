// Lists of axes and extents that come from a model's tensors, and so may be known only at run time.
#pragma once

#include "compiler/ir/build.hpp"

namespace sofie::onnx {

/// Whether it depends on a number that was read from a tensor, and not only on extents. Then it may have any sign.
bool depends_on_data(const Dim& dim);

/// Checks that the numbers can be extents. `what` is "an extent", "a number of repeats", ...
void require_extents(sofie::Graph& graph, const Dims& dims, const std::string& what);

/// A symbol in place of an extent that depends on data, to keep later shapes short. It must not be negative.
Dim as_symbol(sofie::Graph& graph, const Dim& extent);

/// Distinct axes of a tensor, each of which has a position in the list. With constant axes, every answer folds.
class AxisList {
 public:
  /// Checks them. Negative axes count from the end.
  AxisList(sofie::Graph& graph, const Dims& axes, int rank);
  /// `axes` if there are any, otherwise 0 to `count - 1`.
  AxisList(sofie::Graph& graph, const std::optional<Dims>& axes, int rank, std::size_t count);

  std::size_t size() const { return axes_.size(); }
  bool is_constant() const;
  /// A condition.
  Dim contains(int axis) const;
  /// Given one value for each position, that of `axis`; or `fallback` if the list lacks it.
  Dim value_for(int axis, const Dims& values, const Dim& fallback) const;
  /// The extent along the axis at this position.
  Dim extent_at(std::size_t position, const Shape& shape) const;

 private:
  Dims axes_;
};

}  // namespace sofie::onnx
