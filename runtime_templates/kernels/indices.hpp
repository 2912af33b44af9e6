// Makes and checks indices. The gathers and scatters trust theirs.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline void iota(Index count, Index* y) {
  for (Index i = 0; i < count; ++i) y[i] = i;
}

/// Negative indices count from the end. `message` has a "{}" for the index and one for the extent.
template <class T>
SOFIE_NOINLINE void check_indices(Index rows, Index columns, Index extent, Grid<Index> y, Grid<const T> x,
                                  const char* message) {
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column) {
      const Index index = x(row, column), position = index < 0 ? index + extent : index;
      if (static_cast<std::uint64_t>(position) >= static_cast<std::uint64_t>(extent)) fail(message, {index, extent});
      y(row, column) = position;
    }
}

}  // namespace sofie_runtime
