// CumSum, CumProd and LogCumSumExp.
#include "compiler/onnx/ops/arithmetic/cumulative.hpp"

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/cumulative.hpp"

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

/// log(e^a + e^b)
Value log_add_exp(Value a, Value b) {
  const Value is_rising = less(a, b), high = where(is_rising, b, a), low = where(is_rising, a, b);
  return high + apply(Fn::softplus, {low - where(apply(Fn::is_inf, {high}), 0, high)});
}

/// Each turn doubles the number of elements that a result covers, so rounding errors grow only with its logarithm.
Values import_log_cum_sum_exp(Node& n) {
  sofie::Graph& graph = n.graph();
  const Value x = float_input(n, 0);
  const int axis = x.axis(n.int_attr("axis", 0));
  Dim turns = 0;
  for (std::int64_t covered = 1; covered < max_extent; covered *= 2) turns = turns + less(covered, x.dim(axis));

  return loop(graph, turns, {x}, [&](const Dim& turn, const Values& carried) {
    const Value y = carried[0], partner = iota(graph, x.dim(axis)) - apply(Fn::shift_left, {1, from_dim(graph, turn)});
    const Value joined = log_add_exp(y, gather(y, at_least(partner, 0), axis));
    return Iteration{{where(padded_to_rank(less(partner, 0), x.rank() - axis), y, joined)}};
  });
}

}  // namespace

Value sums_before(Value x) {
  const Dim inner = product({x.shape().begin() + 1, x.shape().end()}), exclusive = 1, reverse = 0;
  return call(x.graph(), kernel_for<std::int64_t>(Reduction::sum), 1, {x}, {x.type()},
              {x.dim(0), inner, exclusive, reverse})[0];
}

void add_cumulative(Registry& registry) {
  registry.add("CumSum", [](Node& n) { return import_cumulative(n, Reduction::sum); });
  registry.add("CumProd", [](Node& n) { return import_cumulative(n, Reduction::product); });
  registry.add("LogCumSumExp", import_log_cum_sum_exp);
}

}  // namespace sofie::onnx
