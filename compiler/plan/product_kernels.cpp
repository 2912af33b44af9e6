// The kernels for products and sliding windows.
#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/ir/graph.hpp"
#include "compiler/plan/choices.hpp"
#include "runtime_templates/product/layouts.hpp"

namespace sofie {

namespace {

/// Whether a batch of products is done sooner result by result than with a packed matrix for each. In cycles, a result
/// takes about 8 and one for each term; packing and calling take about 160, and 5 for each step in depth.
bool is_tiny(const Node& product) {
  const Value a = product.inputs[0], b = product.inputs[1];
  if (b.rank() == 2 || product.as<op::MatMul>()->finish.has_addend) return false;
  const std::int64_t rows = a.dim(-2).bounds().high, columns = b.dim(-1).bounds().high;
  const double depth = estimate(b.dim(-2));
  return static_cast<double>(rows) * static_cast<double>(columns) * (8 + depth) <= 160 + 5 * depth;
}

bool is_narrow(const Step& product) {
  const View &a = product.inputs[0], &y = product.outputs[0];
  return y.shape.back().bounds().high <= sofie_runtime::most_narrow_columns && a.strides.back() == 1 &&
         estimate(a.shape.back()) >= 8 && estimate(a.shape.end()[-2]) >= 16 &&
         !product.computes<op::MatMul>()->finish.has_addend;
}

/// Each result is stored by itself, which only a long sum or a nearly empty vector makes up for.
bool has_few_outputs(const Node& conv, const Window& window) {
  const Dim depth = tap_count(window) * conv.inputs[1].dim(-2), outputs = conv.inputs[1].dim(-1);
  const auto inner =
      std::find_if(window.rbegin(), window.rend(), [](const WindowAxis& axis) { return axis.positions != 1; });
  if (!outputs.is_constant() || outputs.offset() < 1 || outputs.offset() > 8 || inner == window.rend()) return false;
  const double length = estimate(inner->positions), filled = length / (16 * std::ceil(length / 16));
  const auto count = static_cast<double>(outputs.offset());
  return estimate(depth) * std::max(count, 2.0) / (16 * filled) + 3 * count + estimate(conv.inputs[1].dim(-2)) <
         0.8 * estimate(depth);
}

/// In cycles of a core that does one multiply-add of 16 floats, and reads 5 bytes of main memory, in each.
double winograd_cost(const Node& conv, const Window& window, std::int64_t tile) {
  const double channels = estimate(conv.inputs[1].dim(-2)),
               output_vectors = std::ceil(estimate(conv.inputs[1].dim(-1)) / 16);
  const auto points = static_cast<double>((tile + 2) * (tile + 2));
  double tiles = 1;
  for (const WindowAxis& axis : window) {
    const auto dilation = static_cast<double>(axis.dilation);
    tiles *= dilation * std::ceil(estimate(axis.positions) / dilation / static_cast<double>(tile));
  }
  const double arithmetic =
      std::max(tiles, 4.0) * points * (channels * output_vectors + 8 * (channels / 16 + output_vectors));
  return std::max(arithmetic, points * channels * output_vectors * 64 / 5);
}

bool allows_winograd(const Node& conv, const op::Conv& op) {
  const Value weights = conv.inputs[1];
  const auto is_plain = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1; };
  return op.window.size() == 2 && std::all_of(op.window.begin(), op.window.end(), is_plain) && !op.finish.is_exact &&
         weights.node().stage != Stage::run && weights.dim(-2).offset() >= sofie_runtime::least_winograd_channels;
}

/// The template arguments for runtime_templates/window/overlapping.hpp, if its tiles suit the window.
std::optional<std::vector<TemplateArgument>> overlap_of(const Window& window) {
  if (window.empty() || window.size() > 2) return std::nullopt;
  const WindowAxis& last = window.back();
  if (last.taps > 7 || last.stride > 2 || last.stride >= last.taps || last.dilation != 1 ||
      estimate(last.positions) < 5)
    return std::nullopt;
  return std::vector<TemplateArgument>{static_cast<std::int64_t>(window.size()), last.taps, last.stride};
}

}  // namespace

Kernel product_kernel(const Node& product, const Target& target) {
  using namespace std::string_view_literals;
  const DType type = product.types[0].dtype;
  const bool is_gpu = target.is_gpu();
  if (type == DType::f64 && !is_gpu && !target.has_plain_loops()) return {&cpu::product_of_doubles};
  if (type != DType::f32) return {is_gpu ? &gpu::plain_product : &cpu::plain_product, {type}};
  if (target.has_tuned_products()) return {is_gpu ? &gpu::dense : is_tiny(product) ? &cpu::tiny_products : &cpu::dense};
  if (target.has_plain_loops())
    return is_gpu ? Kernel{&gpu::reference_product} : Kernel{&cpu::reference_product, {"ReferenceRoutines"sv}};
  return is_gpu ? Kernel{&gpu::blas_product, {target.tf32 ? "gpu::Tf32Blas"sv : "gpu::Blas"sv}}
                : Kernel{&cpu::blas_product, {"BlasRoutines"sv}};
}

void specialise_products(Steps& steps) {
  // A longer list would need most tiles anyway, and a convolution or an attention compiles all of them.
  constexpr std::size_t most_widths = 6;
  constexpr std::int64_t widest = 1 << 16;
  std::vector<Step*> products;
  std::set<std::int64_t> widths;
  bool needs_all_tiles = false;
  for_each_step(steps, [&](Step& step) {
    needs_all_tiles = needs_all_tiles || step.computes<op::Conv>() || step.computes<op::Attention>();
    if (!step.kernel.is(cpu::dense)) return;
    products.push_back(&step);
    widths.insert(step.outputs[0].shape.back().constant().value_or(widest));
  });
  if (needs_all_tiles || widths.size() > most_widths || widths.lower_bound(widest) != widths.end()) widths.clear();
  for (Step* step : products)
    step->kernel = {is_narrow(*step) ? &cpu::narrow_dense : &cpu::dense, {widths.begin(), widths.end()}};
}

Kernel pool_kernel(const Node& pool, const Target& target) {
  const op::Pool& op = *pool.as<op::Pool>();
  const std::string_view how = reducer(pool, op.reduction);
  const DType type = pool.types[0].dtype;
  if (target.is_gpu()) return {&gpu::pool, {how, type}};
  if (target.has_plain_loops() || type != DType::f32) return {&cpu::plain_pool, {how, type}};
  std::optional<std::vector<TemplateArgument>> arguments = overlap_of(op.window);
  if (!arguments) return {&cpu::pool, {how}};
  arguments->emplace_back(how);
  return {&cpu::overlapping_pool, *arguments};
}

std::int64_t winograd_tile(const Kernel& kernel) {
  return kernel.is(cpu::winograd_conv) ? std::get<std::int64_t>(kernel.arguments[0]) : 0;
}

Kernel conv_kernel(const Node& conv, const Target& target) {
  const op::Conv& op = *conv.as<op::Conv>();
  if (target.is_gpu()) return {is_depthwise(conv) ? &gpu::depthwise_conv : &gpu::conv};
  if (is_depthwise(conv)) {
    const auto overlap = overlap_of(op.window);
    return overlap ? Kernel{&cpu::overlapping_depthwise_conv, *overlap} : Kernel{&cpu::depthwise_conv};
  }
  if (op.groups > 1) return {&cpu::conv};
  if (has_few_outputs(conv, op.window)) return {&cpu::few_outputs_conv, {conv.inputs[1].dim(-1).offset()}};
  if (target.reproducible || !allows_winograd(conv, op)) return {&cpu::conv};

  const double direct =
      estimate(product(positions(op.window)) * 9 * conv.inputs[1].dim(-2) * ceil_div(conv.inputs[1].dim(-1), 16));
  const double small = winograd_cost(conv, op.window, 2), large = winograd_cost(conv, op.window, 4);
  if (std::min(small, large) > 0.8 * direct) return {&cpu::conv};
  return {&cpu::winograd_conv, {std::int64_t{large < small ? 4 : 2}}};
}

}  // namespace sofie
