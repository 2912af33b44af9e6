// The reductions of quantised models: means of bytes, and the range of a dynamic quantiser.
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/quantised.hpp"
#include "compiler/passes/rules.hpp"
#include "runtime_templates/bytes/extremes.hpp"

namespace sofie::rules {

namespace {

const op::Reduce* as_live_sum(Node& node) {
  const auto* fold = node.as<op::Reduce>();
  return fold && fold->reduction == Reduction::sum && is_live(node.result()) ? fold : nullptr;
}

/// As for a product of dequantised bytes, the integers are summed exactly, and then scaled.
Rewrite sum_integers(Node& node, Context& context) {
  const op::Reduce* fold = as_live_sum(node);
  const std::optional<Quantised> q = fold ? as_quantised(node.inputs[0]) : std::nullopt;
  if (!q || !per_tensor(q->zero_point) || !per_tensor(q->scale)) return no_match();
  if (q->scale ? context.target.as_written : !q->zero_point || node.types[0].dtype != DType::i32) return no_match();
  const Dim& count = q->bytes.dim(fold->axis);
  const DType type = q->scale && count.bounds().high >= 1 << 23 ? DType::i64 : DType::i32;
  Value total = sum(cast(q->bytes, type), {fold->axis});
  if (q->zero_point) total = total - cast(*per_tensor(q->zero_point), type) * from_dim(*node.graph, count, type);
  return q->scale ? cast(total, DType::f32) * *per_tensor(q->scale) : total;
}

/// The bytes that x is a wider copy of.
std::optional<Value> narrow_original(Value x) {
  if (const Node& view = x.node(); view.is_view()) {
    const std::optional<Value> bytes = narrow_original(source(x));
    return bytes ? std::optional(x.graph().add(view.op, {*bytes}, Type{bytes->dtype(), x.shape()})) : std::nullopt;
  }
  return is_cast(x) && is_byte(source(x).dtype()) ? std::optional(source(x)) : std::nullopt;
}

Rewrite widen_within_sum(Node& node, Context& /*context*/) {
  if (!as_live_sum(node) || (node.types[0].dtype != DType::i32 && node.types[0].dtype != DType::i64)) return no_match();
  const std::optional<Value> bytes = narrow_original(node.inputs[0]);
  return bytes ? with_inputs(node, {*bytes}, node.types[0].shape) : no_match();
}

/// minimum(0, the least of a tensor), or the same for the maximum. Each becomes one result of a node that has both, and
/// the rewriter merges those nodes.
Rewrite find_both_extremes(Node& node, Context& /*context*/) {
  if (!node.is<op::Map>() || node.types[0] != Type{DType::f32, {}} || !is_live(node.result())) return no_match();
  for (const auto& [fn, reduction] : {std::pair(Fn::minimum, Reduction::minimum), {Fn::maximum, Reduction::maximum}}) {
    const auto operands = match(node.result(), fn);
    if (!operands || !operands->back().value) continue;
    const Operand& limit = operands->front();
    const auto* fold = made_by<op::Reduce>(operands->back().value);
    if (!fold || fold->reduction != reduction || limit.value || limit.number != 0 || std::signbit(limit.number))
      continue;
    Value x = source(operands->back().value);
    while (made_by<op::Reshape>(x) || made_by<op::Transpose>(x)) x = source(x);
    const PortableKernel kernel = portable_kernel("extremes", "runtime_templates/bytes/extremes.hpp",
                                                  sofie_runtime::Extremes::run<sofie_runtime::Scalar>);
    return call(*node.graph, kernel, 1, {x}, {node.types[0], node.types[0]}, {x.size()})[fn == Fn::minimum ? 0 : 1];
  }
  return no_match();
}

}  // namespace

Rules byte_reductions() { return {{"sum the integers", sum_integers}}; }

Rules both_extremes() { return {{"find both extremes at once", find_both_extremes}}; }

Rules widening_sums() { return {{"widen bytes within their sum", widen_within_sum}}; }

}  // namespace sofie::rules
