// Matrix products and sliding windows. Their results have the columns or channels innermost.
#include <algorithm>

#include "compiler/plan/choices.hpp"
#include "compiler/plan/lowering.hpp"
#include "runtime_templates/product/layouts.hpp"

namespace sofie {

namespace {

/// With the axes [first, last) of `shape` inserted, along which nothing moves.
View shared_along(View view, const Shape& shape, int first, int last) {
  for (int axis = first; axis < last; ++axis) view = view.with_axis(axis, shape[axis], 0);
  return view;
}

/// Whether a batch is better split between images, which then stay in cache from layer to layer, or within them.
bool takes_whole_images(const Shape& image) {
  constexpr std::int64_t most_elements = 64 * 1024;
  const std::optional<std::int64_t> size = product({image.begin() + 1, image.end()}).constant();
  return image[0] != 1 && (size ? *size <= most_elements : image.size() == 3);
}

}  // namespace

/// [..., depth, columns] -> [..., packed]
View Lowering::packed(const View& matrices) {
  for (const auto& [source, result] : packed_weights_[matrices.buffer])
    if (source.same_places(matrices)) return result;

  const int outer = matrices.rank() - 2;
  View source = matrices;
  for (int axis = 0; axis < outer; ++axis)
    if (source.repeats(axis)) source.shape[axis] = 1;
  Shape shape(source.shape.begin(), source.shape.end() - 2);
  shape.push_back(sofie_runtime::packed_size(source.shape[outer], source.shape[outer + 1]));
  View result = allocate({DType::f32, shape});
  add({action::Pack{}, node_, {source}, {result}, outer});

  std::copy_n(matrices.shape.begin(), outer, shape.begin());
  result = result.broadcast_to(shape);
  if (is_weight(result)) packed_weights_[matrices.buffer].emplace_back(matrices, result);
  return result;
}

/// In the layout that a product's kernel reads.
View Lowering::right_side(const View& matrices, const Kernel& kernel) {
  if (kernel.is(cpu::product_of_doubles)) return with_contiguous_rows(matrices);
  if (!kernel.is(cpu::dense)) return matrices;
  // Packing would transpose element by element, which is good enough for what is small or is packed only once.
  const bool is_large = estimate(matrices.shape.back()) >= 16 && estimate(matrices.shape.end()[-2]) >= 16;
  return packed(is_large && !is_weight(matrices) ? with_contiguous_rows(matrices) : matrices);
}

void Lowering::lower(const op::MatMul& op) {
  const View& a = input(0);
  const Type& type = node_->types[0];
  const int outer = a.rank() - 1, batch_axes = input(1).rank() - 2;
  const Kernel kernel = product_kernel(*node_, target_);
  std::vector<View> inputs{a, shared_along(right_side(input(1), kernel), type.shape, batch_axes, outer)};
  if (op.finish.has_bias) inputs.push_back(shared_along(with_contiguous_rows(input(2)), type.shape, 0, outer));
  if (op.finish.has_addend) inputs.push_back(with_contiguous_rows(input(static_cast<int>(inputs.size()))));

  AxisOrder order = batch_axes > 0 ? row_major(a.rank()) : with_innermost(a.order(), outer);
  const View y = result(order);
  order.pop_back();
  compute(std::move(inputs), {y}, order, kernel);
}

void Lowering::lower(const op::Attention& /*op*/) {
  std::vector<View> inputs{input(0), input(1), input(2)};
  if (node_->inputs.size() > 3) inputs.push_back(with_contiguous_rows(input(3)));
  compute(std::move(inputs), {dense_result()}, row_major(input(0).rank() - 2));
}

/// The step has one outer axis, of images or of lines. `others` are needed whole.
void Lowering::slide(const Window& window, Kernel kernel, std::vector<View> others, const op::Finish& finish) {
  const bool reads_in_place = kernel.is(cpu::winograd_conv) || kernel.is(cpu::depthwise_conv) ||
                              kernel.is(cpu::overlapping_depthwise_conv) ||
                              (node_->is<op::Pool>() && !target_.is_gpu());
  const View image = reads_in_place ? with_contiguous_rows(input(0)) : input(0);
  const Shape& shape = node_->types[0].shape;
  const bool by_images = takes_whole_images(image.shape);
  const Dim rows = by_images ? shape[0] : shape[0] * window[0].positions;
  const auto channels = shape.begin() + std::ssize(window) + 1;
  const Shape in_rows{rows, product({shape.begin() + (by_images ? 1 : 2), channels}), product({channels, shape.end()})};
  const auto as_rows = [&](const View& view) {
    const View matrix = with_contiguous_rows(reshaped(view, {in_rows[0] * in_rows[1], in_rows[2]}));
    return View{matrix.buffer,
                matrix.offset,
                in_rows,
                {matrix.strides[0] * in_rows[1], matrix.strides[0], 1},
                View::Needs::even_rows};
  };

  if (finish.has_bias) others.push_back(with_contiguous_rows(input(2)));
  for (View& view : others) view = view.with_axis(0, rows, 0);
  others.insert(others.begin(), by_images ? image : image.with_axis(0, rows, 0));
  if (finish.has_addend) others.push_back(as_rows(input(static_cast<int>(node_->inputs.size()) - 1)));
  compute(std::move(others), {as_rows(dense_result())}, {0}, std::move(kernel));
}

Kernel Lowering::allowed_conv_kernel() {
  Kernel fastest = conv_kernel(*node_, target_);
  if (!fastest.is(cpu::winograd_conv)) return fastest;
  const Objection objection = rounding_.to_inexact_method(*node_);
  if (!objection) return fastest;
  program_.declined.push_back(explanation(*node_, "use Winograd's method", *objection));
  return {&cpu::conv};
}

void Lowering::lower(const op::Conv& op) {
  const Dim group_channels = input(1).shape[input(1).rank() - 2], outputs = input(1).shape.back();
  const Dim depth = tap_count(op.window) * group_channels;
  const Kernel kernel = allowed_conv_kernel();
  View weights = reshaped(input(1), {depth, outputs});
  if (kernel.is(cpu::conv) || kernel.is(gpu::conv))
    weights = reshaped(weights, {depth, op.groups, floor_div(outputs, op.groups)}).permuted({1, 0, 2});
  if (kernel.is(cpu::conv)) weights = packed(weights);
  if (kernel.is(cpu::winograd_conv)) {
    Step pack{action::Pack{}, node_, {dense(weights)}};
    weights = allocate({DType::f32, {sofie_runtime::winograd_size(winograd_tile(kernel), group_channels, outputs)}});
    pack.outputs = {weights};
    pack.kernel = {&cpu::pack_winograd, kernel.arguments};
    add(std::move(pack));
  }
  slide(op.window, kernel, {dense(weights)}, op.finish);
}

void Lowering::lower(const op::Pool& op) { slide(op.window, pool_kernel(*node_, target_)); }

void Lowering::lower(const op::Unfold& op) { slide(op.window); }

void Lowering::lower(const op::Fold& op) {
  const Shape& patches = input(0).shape;
  const View rows =
      dense(reshaped(input(0), {patches[0], product(positions(op.window)), tap_count(op.window) * patches.back()}));
  compute({rows}, {dense(dense_result())}, {0});
}

}  // namespace sofie
