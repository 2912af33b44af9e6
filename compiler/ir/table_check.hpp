// What lets a weight file hold a vector of another length than the model's, such as the table of a forest.
#pragma once

#include <string>

#include "compiler/ir/tensor.hpp"

namespace sofie {

/// Only portable kernels may read such a table, and they find its sizes in it. When it is loaded, the runtime's
/// `function(const T* table, Index length, Index arguments...)` fails unless they can do so safely.
struct TableCheck {
  std::string function, header;
  Ints arguments;

  bool operator==(const TableCheck&) const = default;
};

}  // namespace sofie
