#include "compiler/ir/narrow_weights.hpp"

#include "compiler/ir/build.hpp"
#include "compiler/ir/graph.hpp"
#include "runtime_templates/coded/widen.hpp"

namespace sofie {

namespace {

PortableKernel widening_kernel() {
  return portable_kernel("widen_codes", "runtime_templates/coded/widen.hpp", sofie_runtime::widen_codes);
}

}  // namespace

Value widen(const NarrowWeights& weights) {
  const Value codes = weights.codes;
  if (is_half(codes.dtype())) return cast(codes, DType::f32);
  return call(codes.graph(), widening_kernel(), codes.dim(0), {codes, weights.scales, weights.zero_points},
              {{DType::f32, codes.shape()}}, {codes.dim(1), weights.block, weights.bits})[0];
}

std::optional<NarrowWeights> narrow_form(Value weights) {
  const Value widened = made_by<op::Reshape>(weights) ? weights.node().inputs[0] : weights;
  const Node& node = widened.node();
  const Values& inputs = node.inputs;
  if (node.stage == Stage::run || weights.dtype() != DType::f32 || inputs.empty() || weights.rank() < 2 ||
      inputs[0].rank() < 2 || inputs[0].dim(-1) != weights.dim(-1) ||
      weights.size().constant().value_or(0) < NarrowWeights::least_count)
    return std::nullopt;
  if (is_cast(widened) && is_half(inputs[0].dtype())) return NarrowWeights{inputs[0]};
  const auto* kernel = node.as<op::Kernel>();
  if (!kernel || kernel->function.header != widening_kernel().header) return std::nullopt;
  return NarrowWeights{inputs[0], kernel->arguments[2].offset(), inputs[1], inputs[2], kernel->arguments[1].offset()};
}

}  // namespace sofie
