// The sizes of matrix products.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// [rows, depth] times [depth, columns]
struct ProductShape {
  Index rows, depth, columns;
};

/// [queries, depth] times [depth, keys], and that times [keys, columns]
struct AttentionShape {
  Index queries, depth, keys, columns;
};

}  // namespace sofie_runtime
