#include "compiler/eval/windows.hpp"

#include <array>

#include "compiler/eval/array_functions.hpp"

namespace sofie::eval {
namespace {

struct Axis {
  Index extent = 1, taps = 1, stride = 1, dilation = 1, pad_before = 0, positions = 1;

  /// Negative on padding.
  Index pixel(Index position, Index tap) const {
    const Index at = position * stride + tap * dilation - pad_before;
    return at < extent ? at : -1;
  }
};

}  // namespace

void for_each_tap(const Window& window, const Ints& image_shape, const Symbols& value_of,
                  const std::function<void(Tap)>& visit) {
  std::array<Axis, 3> axes;
  for (std::size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& w = window[i];
    axes.at(i) = {image_shape[i + 1], w.taps, w.stride, w.dilation, value_of(w.pad_before), value_of(w.positions)};
  }
  const auto& [a, b, c] = axes;
  const Index positions = a.positions * b.positions * c.positions, taps = tap_count(window);
  for (Index p = 0; p < image_shape[0] * positions; ++p) {
    for (Index t = 0; t < taps; ++t) {
      const Index i = a.pixel(p / c.positions / b.positions % a.positions, t / c.taps / b.taps);
      const Index j = b.pixel(p / c.positions % b.positions, t / c.taps % b.taps);
      const Index k = c.pixel(p % c.positions, t % c.taps);
      if (i >= 0 && j >= 0 && k >= 0) visit({p, t, ((p / positions * a.extent + i) * b.extent + j) * c.extent + k});
    }
  }
}

Tensor compute(const op::Pool& op, const Call& call) {
  const Tensor& image = call.inputs[0];
  const Index channels = image.shape().back();
  const ArrayFunction combine = array_function(function_of(op.reduction, image.dtype()), image.dtype());
  Tensor result = filled(neutral_element(op.reduction, image.dtype()), call.result_shape());
  for_each_tap(op.window, image.shape(), call.value_of, [&](Tap at) {
    update(combine, address(result, at.position * channels), address(image, at.pixel * channels), channels);
  });
  return result;
}

Tensor compute(const op::Unfold& op, const Call& call) {
  const Tensor& image = call.inputs[0];
  const Index channels = image.shape().back(), taps = tap_count(op.window);
  Tensor patches = call.new_result();
  for_each_tap(op.window, image.shape(), call.value_of, [&](Tap at) {
    copy_elements(image, at.pixel * channels, patches, (at.position * taps + at.tap) * channels, channels);
  });
  return patches;
}

namespace {

Tensor product_of_inputs(const Call& call) {
  Node product = call.node;
  product.types[0].shape = call.node.inputs[0].shape();
  product.types[0].shape.back() = call.node.inputs[1].dim(1);
  return compute(op::MatMul{}, {product, call.inputs, call.value_of});
}

}  // namespace

Tensor compute(const op::Fold& op, const Call& call) {
  const Tensor patches = call.inputs.size() > 1 ? product_of_inputs(call) : call.inputs[0];
  const Index channels = call.result_shape().back(), taps = tap_count(op.window);
  const ArrayFunction add = array_function(function_of(Reduction::sum, patches.dtype()), patches.dtype());
  Tensor image = call.new_result();
  for_each_tap(op.window, image.shape(), call.value_of, [&](Tap at) {
    update(add, address(image, at.pixel * channels), address(patches, (at.position * taps + at.tap) * channels),
           channels);
  });
  apply_finish(op.finish, call.inputs, image);
  return image;
}

}  // namespace sofie::eval
