// The sizes of matrix products.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// [rows, depth] times [depth, columns]
struct ProductShape {
  Index rows, depth, columns;
  Index first_column = 0;  ///< Of a packed matrix that has more columns: the start of a panel.
};

/// [queries, depth] times [depth, keys], and that times [keys, columns]
struct AttentionShape {
  Index queries, depth, keys, columns;
};

/// How attention gets from its scores to its result.
struct Weighing {
  bool drops_nans;           ///< A query whose weights are NaN, as when all keys are masked, gives zeros.
  bool divides_first;        ///< The weights are divided by their total, rather than the result.
  bool drops_blind = false;  ///< A query whose scores are all minus infinity has weights of 0, and raises no flag.
};

}  // namespace sofie_runtime
