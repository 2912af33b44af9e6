// A run-time check on the elements of a tensor.
#pragma once

#include <string>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// As `require`, for every element of a bool tensor.
inline void require_all(const Node& n, Value conditions, const std::string& message, const Dims& facts = {}) {
  const Value failures = sum(cast(~flatten(conditions), DType::i64), {0});
  require(n.graph(), equal(n.dim(failures), 0), message, facts);
}

}  // namespace sofie::onnx
