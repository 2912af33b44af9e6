// ROOT SOFIE's description of a model's shapes, which can be read at compile time.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace sofie_runtime {

struct SingleDim {
  enum class Kind { Static, Symbolic };

  Kind kind;
  std::size_t dim;        ///< 0 if it is symbolic.
  std::string_view name;  ///< Empty if it is static.
};

struct TensorDims {
  const SingleDim* data;
  std::size_t size;

  /// 0 if a dimension is symbolic.
  constexpr std::size_t total_size() const {
    std::size_t total = 1;
    for (std::size_t axis = 0; axis != size; ++axis) total *= data[axis].dim;
    return total;
  }
};

}  // namespace sofie_runtime
