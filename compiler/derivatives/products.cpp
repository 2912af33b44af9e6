// The derivatives of matrix products and sliding windows. None has a finish yet when it is differentiated.
#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

namespace {

/// For an operator that is linear in each of its two inputs.
Rule bilinear(Node& node, const std::function<Value(Value)>& to_left, const std::function<Value(Value)>& to_right) {
  const auto push = [&node](const Values& tangents) {
    const Value left = tangents[0] ? applied_to(node, {tangents[0], node.inputs[1]}) : Value();
    return plus(left, tangents[1] ? applied_to(node, {node.inputs[0], tangents[1]}) : Value());
  };
  return {push, [=](Value cotangent, int input) { return (input == 0 ? to_left : to_right)(cotangent); }};
}

Value transposed(Value matrices) { return swap_axes(matrices, -1, -2); }

Shape extents_of(Value image) { return {image.shape().begin() + 1, image.shape().end() - 1}; }

/// [batch, positions..., taps, channels]
Shape patches_shape(Value image, const Window& window) {
  Shape shape = positions(window);
  shape.insert(shape.begin(), image.dim(0));
  shape.insert(shape.end(), {tap_count(window), image.dim(-1)});
  return shape;
}

class Convolution {
 public:
  Convolution(const op::Conv& op, const Node& node)
      : window_(op.window),
        image_(node.inputs[0]),
        weights_(node.inputs[1]),
        groups_(op.groups),
        taps_(tap_count(window_)),
        channels_(weights_.dim(-2)),
        outputs_(floor_div(weights_.dim(-1), groups_)) {}

  Value to_image(Value cotangent) const {
    const bool is_dense =
        std::all_of(window_.begin(), window_.end(), [](const WindowAxis& axis) { return axis.stride == 1; });
    return is_dense ? convolve_back(cotangent) : fold(to_patches(cotangent), window_, extents_of(image_));
  }

  Value to_weights(Value cotangent) const {
    const Value rows = by_group(cotangent);
    const Value patches = reshape(unfold(image_, window_), {rows.dim(1), taps_, groups_, channels_});
    const Value products = matmul(merge_axes(transpose(patches, {2, 1, 3, 0}), 1, 3), rows);
    return reshape(swap_axes(products, 0, 1), weights_.shape());
  }

 private:
  Value split_weights() const { return reshape(weights_, {taps_, channels_, groups_, outputs_}); }

  /// [groups, batch * positions, outputs]
  Value by_group(Value cotangent) const {
    return swap_axes(split_axis(merge_axes(cotangent, 0, -1), 1, {groups_, outputs_}), 0, 1);
  }

  /// Without strides, the transpose is a convolution too: with the taps reversed, from the outputs to the channels.
  Value convolve_back(Value cotangent) const {
    Window window = window_;
    Shape shape = weights_.shape();
    for (int i = 0; i < std::ssize(window); ++i) {
      window[i].pad_before = window[i].span() - 1 - window[i].pad_before;
      window[i].positions = image_.dim(i + 1);
    }
    shape[window.size()] = outputs_;
    shape.back() = image_.dim(-1);
    return conv(cotangent, reshape(swap_axes(flip(split_weights(), 0), 1, 3), shape), window, groups_);
  }

  Value to_patches(Value cotangent) const {
    const Shape shape = patches_shape(image_, window_);
    if (channels_ == 1 && outputs_ == 1) {
      const Value rows = unsqueeze(cotangent, -2);
      return rows * reshape(weights_, {taps_, groups_});
    }
    const Value matrices = merge_axes(transpose(split_weights(), {2, 3, 0, 1}), 2, 4);
    if (groups_ == 1) return reshape(matmul(cotangent, squeeze(matrices, 0)), shape);
    const Value products = split_axis(matmul(by_group(cotangent), matrices), 2, {taps_, channels_});
    return reshape(move_axis(products, 0, 2), shape);
  }

  const Window& window_;
  Value image_, weights_;
  std::int64_t groups_, taps_;
  Dim channels_, outputs_;  ///< Of one group.
};

/// For each tap of each window, whether it is the first that holds the maximum.
Value first_maxima(const op::Pool& op, Node& node) {
  const Value image = node.inputs[0], taps = unfold(image, op.window);
  Type plane = image.type();
  plane.shape.front() = plane.shape.back() = 1;
  // The taps count down, and padding unfolds to 0.
  const Value is_inside = unfold(full(*node.graph, plane, 1), op.window);
  const Value numbers = cast(iota(*node.graph, is_inside.shape(), -2), image.dtype());
  const Value priorities = is_inside * (tap_count(op.window) - numbers);
  const Value candidates = where(less(taps, unsqueeze(node.result(), -2)), 0, priorities);
  return equal(reduce(candidates, Reduction::maximum, {-2}, Keep::axes), priorities);
}

}  // namespace

Rule linearise(const op::MatMul& /*op*/, Node& node) {
  const Value a = node.inputs[0], b = node.inputs[1];
  const auto as_rows = [=](Value x) { return b.rank() == 2 ? merge_axes(x, 0, x.rank() - 1) : x; };
  return bilinear(
      node, [=](Value cotangent) { return matmul(cotangent, transposed(b)); },
      [=](Value cotangent) {
        // As for attention's keys: the result comes out in the order in which b is stored.
        if (const auto* swap = made_by<op::Transpose>(b); swap && b.rank() > 2 && swap->order.back() != b.rank() - 1)
          return transposed(matmul(transposed(cotangent), a));
        const Value columns = transposed(as_rows(a));
        return reshape(matmul(columns, as_rows(cotangent)), b.shape());
      });
}

Rule linearise(const op::Conv& op, Node& node) {
  const Convolution convolution(op, node);
  return bilinear(
      node, [=](Value cotangent) { return convolution.to_image(cotangent); },
      [=](Value cotangent) { return convolution.to_weights(cotangent); });
}

Rule linearise(const op::Pool& op, Node& node) {
  const Value image = node.inputs[0];
  const auto to_taps = [&op, image](Value y) {
    return broadcast_to(unsqueeze(y, -2), patches_shape(image, op.window));
  };
  const auto to_image = [&op, image](Value taps) { return fold(taps, op.window, extents_of(image)); };
  if (op.reduction == Reduction::sum)
    return linear(node, [=](Value cotangent) { return to_image(to_taps(cotangent)); });

  const Value is_chosen = first_maxima(op, node);
  return {[&op, is_chosen](const Values& tangents) {
            return sum(where(is_chosen, unfold(tangents[0], op.window), 0), {-2});
          },
          [=](Value cotangent, int) { return to_image(where(is_chosen, to_taps(cotangent), 0)); }};
}

Rule linearise(const op::Unfold& op, Node& node) {
  return linear(node, [&](Value cotangent) { return fold(cotangent, op.window, extents_of(node.inputs[0])); });
}

Rule linearise(const op::Fold& op, Node& node) {
  return linear(node, [&](Value cotangent) { return unfold(cotangent, op.window); });
}

}  // namespace sofie::derivatives
