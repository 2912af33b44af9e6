// Convolution, pooling and their kin.
#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

/// [batch, extents..., tail...]
Shape image_shape(Value x, Shape extents, const Shape& tail) {
  extents.insert(extents.begin(), x.dim(0));
  extents.insert(extents.end(), tail.begin(), tail.end());
  return extents;
}

void expect_window(Value x, const Window& window, int other_axes) {
  if (window.empty() || window.size() > 3)
    throw unsupported("a window has {} axes; 1 to 3 are supported", window.size());
  if (x.rank() != std::ssize(window) + other_axes)
    throw invalid("a window with {} axes does not fit a tensor {}", window.size(), to_string(x.type()));
  if (is_half(x.dtype())) throw internal_error("a window over {}", name_of(x.dtype()));
}

}  // namespace

Value conv(Value image, Value weights, const Window& window, std::int64_t groups) {
  expect_window(image, window, 2);
  if (image.dtype() != weights.dtype())
    throw invalid("the input is {}, but the weights are {}", name_of(image.dtype()), name_of(weights.dtype()));
  if (groups < 1) throw invalid("there are {} groups", groups);
  Shape taps;
  for (const WindowAxis& axis : window) taps.emplace_back(axis.taps);
  taps.insert(taps.end(), {weights.dim(-2), weights.dim(-1)});
  weights = with_shape(weights, taps, "the channels-last weight");
  require(image.graph(), equal(image.dim(-1), weights.dim(-2) * groups),
          "the input has {} channels, but the weights expect {}", {image.dim(-1), weights.dim(-2) * groups});
  require(image.graph(), equal(floor_mod(weights.dim(-1), groups), 0), "{} output channels cannot form {} groups",
          {weights.dim(-1), groups});
  image = with_dim(image, -1, weights.dim(-2) * groups, "the input");
  return image.graph().add(op::Conv{window, groups}, {image, weights},
                           Type{image.dtype(), image_shape(image, positions(window), {weights.dim(-1)})});
}

Value pool(Value image, const Window& window, Reduction reduction) {
  expect_window(image, window, 2);
  return image.graph().add(op::Pool{window, reduction}, {image},
                           Type{image.dtype(), image_shape(image, positions(window), {image.dim(-1)})});
}

Value unfold(Value image, const Window& window) {
  expect_window(image, window, 2);
  return image.graph().add(
      op::Unfold{window}, {image},
      Type{image.dtype(), image_shape(image, positions(window), {tap_count(window), image.dim(-1)})});
}

Value fold(Value patches, const Window& window, const Shape& extents) {
  expect_window(patches, window, 3);
  patches = with_shape(patches, image_shape(patches, positions(window), {tap_count(window), patches.dim(-1)}),
                       "the tensor of patches");
  return patches.graph().add(op::Fold{window}, {patches},
                             Type{patches.dtype(), image_shape(patches, extents, {patches.dim(-1)})});
}

}  // namespace sofie
