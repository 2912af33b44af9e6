#include "compiler/onnx/ops/common/look_up.hpp"

#include "compiler/ir/build.hpp"
#include "compiler/ir/portable_kernel.hpp"
#include "runtime_templates/kernels/lookup.hpp"

namespace sofie::onnx {
namespace {

/// Integers that are equal where the elements are.
Value as_keys(Value x) {
  if (!is_float(x.dtype())) return cast(x, DType::i64);
  const Value bits = bit_cast(cast(x, DType::f64), DType::i64);
  return where(apply(Fn::is_nan, {x}), -1, where(equal(x, 0), 0, bits));
}

}  // namespace

Value positions_among(Value x, Value keys) {
  sofie::Graph& graph = x.graph();
  const Dim count = keys.dim(0);
  // Sorted in the graph, since the keys may come from a weight file.
  const Ranked sorted = top_k(as_keys(keys), 0, count, false);
  const Value found = call(graph, portable_kernel("look_up", lookup_header, sofie_runtime::look_up), x.size(),
                           {as_keys(x), sorted.values}, {{DType::i64, x.shape()}}, {count})[0];
  return gather(concat({sorted.indices, from_dims(graph, {count})}, 0), found, 0);
}

}  // namespace sofie::onnx
