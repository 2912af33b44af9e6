// The sizes of a matrix product.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// [rows, depth] times [depth, columns]
struct ProductShape {
  Index rows, depth, columns;
};

}  // namespace sofie_runtime
