// CumSum and CumProd.
#include "runtime_templates/kernels/cumulative.hpp"

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/ops/axes.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/registry.hpp"

namespace sofie::onnx {
namespace {

template <class T>
PortableKernel kernel_for(Reduction reduction) {
  const std::string header = "runtime_templates/kernels/cumulative.hpp";
  return reduction == Reduction::sum
             ? portable_kernel("cumulative_sum", header, sofie_runtime::cumulative_sum<T>)
             : portable_kernel("cumulative_product", header, sofie_runtime::cumulative_product<T>);
}

Values import_cumulative(Node& n, Reduction reduction) {
  const Value given = n.input(0);
  if (given.dtype() == DType::boolean) throw invalid("input '{}' must hold numbers, not bool", n.input_name(0));
  // The low bits of a wrapping total do not depend on its width or sign.
  const Value x = is_float(given.dtype()) ? given : cast(given, DType::i64);
  const PortableKernel kernel = x.dtype() == DType::f32   ? kernel_for<float>(reduction)
                                : x.dtype() == DType::f64 ? kernel_for<double>(reduction)
                                                          : kernel_for<std::int64_t>(reduction);

  const AxisList axis(n.graph(), Dims{n.dim(n.input(1))}, x.rank());
  Dim outer = 1, inner = 1, is_past_axis = 0;
  for (int i = 0; i < x.rank(); ++i) {
    inner = inner * select(is_past_axis, x.dim(i), 1);
    is_past_axis = either(is_past_axis, axis.contains(i));
    outer = outer * select(is_past_axis, 1, x.dim(i));
  }
  const Dims arguments{axis.extent_at(0, x.shape()), inner, n.flag("exclusive") ? 1 : 0, n.flag("reverse") ? 1 : 0};
  return {cast(call(n.graph(), kernel, outer, {x}, {x.type()}, arguments)[0], given.dtype())};
}

}  // namespace

void add_cumulative(Registry& registry) {
  registry.add("CumSum", [](Node& n) { return import_cumulative(n, Reduction::sum); });
  registry.add("CumProd", [](Node& n) { return import_cumulative(n, Reduction::product); });
}

}  // namespace sofie::onnx
