#include "compiler/plan/coded_products.hpp"

#include "compiler/plan/lowering.hpp"
#include "compiler/plan/winograd.hpp"

namespace sofie {

namespace {

std::string_view format_of(const NarrowWeights& weights) {
  if (weights.bits < 16) return weights.bits == 4 ? "NibbleCodes" : "ByteCodes";
  return weights.codes.dtype() == DType::f16 ? "Float16Codes" : "BFloat16Codes";
}

/// Whether --precision bf16 gains by rounding its factors. With less depth, storing the sums is what takes the time.
bool gains_by_rounding(const Node& node, std::int64_t depth, std::int64_t columns) {
  const auto* conv = node.as<op::Conv>();
  return !(conv ? conv->finish : node.as<op::MatMul>()->finish).is_exact && depth >= 32 && columns >= 16;
}

/// A single row is bound by reading the weights that meet no zero, and those are more if they come in pairs.
bool gains_by_pairs(const Node& node, std::int64_t run) {
  const Value x = node.inputs[0];
  if (node.is<op::MatMul>()) return run % 2 == 0 && estimate(x.size()) > static_cast<double>(run);
  // The padding of an odd number of channels moves the panels, so threads must not share such a layer by columns.
  return run % 2 == 0 || (run > 1 && node.inputs[1].size().offset() < 64 * 1024);
}

}  // namespace

std::optional<CodedProduct> coded_product(const Node& node, const Kernel& plain, const Target& target) {
  const Value weights = node.inputs[1];
  const bool is_conv = plain.is(cpu::conv) && node.as<op::Conv>()->groups == 1;
  if (!(is_conv || (plain.is(cpu::dense) && weights.rank() == 2)) || weights.dtype() != DType::f32 ||
      node.stage != Stage::run || weights.node().stage == Stage::run || weights.size().constant().value_or(0) == 0)
    return std::nullopt;
  const std::int64_t columns = weights.dim(-1).offset(), depth = weights.size().offset() / columns;
  const std::optional<NarrowWeights> narrow = narrow_form(weights);
  const NarrowWeights source = narrow.value_or(NarrowWeights{weights});
  const sofie_runtime::CodedLayout layout{source.bits, depth, source.scales ? source.block : depth};
  const KernelFunction& decodes = is_conv ? cpu::coded_conv : cpu::coded_dense;
  const auto with_format = [&](std::string_view format) {
    const std::vector<TemplateArgument> arguments{format, layout.block < depth ? layout.block : 0};
    Kernel pack{&cpu::pack_coded, arguments};
    pack.arguments.emplace_back(source.codes.dtype());
    return CodedProduct{{&decodes, arguments}, pack, source, layout};
  };

  if (target.precision == Precision::bf16 && !source.scales && gains_by_rounding(node, depth, columns)) {
    const std::int64_t run = weights.dim(-2).offset();
    if (!gains_by_pairs(node, run)) return with_format(narrow ? format_of(source) : "BFloat16Codes");
    const Kernel pack{&cpu::pack_bfloat, {source.codes.dtype(), run % 2 != 0 ? run : 0}};
    const std::int64_t padded = depth / run * sofie_runtime::round_up(run, 2);
    return CodedProduct{{is_conv ? &cpu::bfloat_conv : &cpu::bfloat_dense}, pack, source, {16, padded, padded}};
  }
  // The padding of few columns would take more than the codes save.
  const bool saves = 4 * layout.size(columns) <= 3 * sofie_runtime::packed_size(depth, columns);
  return narrow && saves ? std::optional(with_format(format_of(source))) : std::nullopt;
}

Kernel with_rounded_points(Kernel winograd, const Node& conv, const Target& target) {
  const sofie_runtime::WinogradFilter filter = winograd_filter(conv, winograd);
  if (target.precision == Precision::bf16 && filter.channels % 2 == 0 &&
      gains_by_pairs_of_points(conv, filter.tiling) &&
      gains_by_rounding(conv, filter.parts() * filter.channels, conv.inputs[1].dim(-1).offset()))
    winograd.arguments.emplace_back(cpu::bfloat_points);
  return winograd;
}

std::optional<View> Lowering::coded_weights(Kernel& kernel) {
  const std::optional<CodedProduct> coded = coded_product(*node_, kernel, target_);
  if (!coded) return std::nullopt;
  const NarrowWeights& source = coded->source;
  for (const Value part : {source.codes, source.scales, source.zero_points})
    if (part && !is_weight(views_.at(part))) return std::nullopt;
  kernel = coded->kernel;
  const Value weights = node_->inputs[1];
  const auto [known, is_new] = coded_weights_.try_emplace({weights, coded->pack.function});
  if (!is_new) return known->second;

  const Dim columns = weights.dim(-1), depth = floor_div(weights.size(), columns.offset());
  const View packed = known->second = allocate({DType::f32, {coded->layout.size(columns.offset())}});
  Step codes{action::Pack{}, node_, {reshaped(views_.at(source.codes), {depth, columns})}, {packed}};
  codes.kernel = coded->pack;
  add(std::move(codes));
  if (source.scales) {
    Step scales{action::PackPart{depth, columns, 0, 0},
                node_,
                {views_.at(source.scales), views_.at(source.zero_points)},
                {packed}};
    scales.kernel = {&cpu::pack_scales, kernel.arguments};
    add(std::move(scales));
  }
  return packed;
}

}  // namespace sofie
