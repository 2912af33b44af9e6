// Det. It is computed in double, where the product of many pivots neither overflows nor loses much.
#include "runtime_templates/kernels/determinant.hpp"

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Values import_det(Node& node) {
  const Value x = square_matrices_input(node, 0), matrices = cast(x, DType::f64);
  const Shape batch(x.shape().begin(), x.shape().end() - 2);
  const PortableKernel kernel =
      portable_kernel("determinant", "runtime_templates/kernels/determinant.hpp", sofie_runtime::determinant);
  const Values results =
      call(node.graph(), kernel, product(batch), {matrices}, {{DType::f64, batch}, matrices.type()}, {x.dim(-2)});
  return {cast(results[0], x.dtype())};
}

}  // namespace

void add_determinant(Registry& registry) { registry.add("Det", import_det); }

}  // namespace sofie::onnx
