// Views, concatenation and gathers. They copy bytes, and do not care what the elements mean.
#include <cstring>

#include "compiler/eval/operators.hpp"
#include "compiler/ir/error.hpp"

namespace sofie::eval {
namespace {

Ints dense_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

struct StridedAxis {
  Index extent, stride;
};

/// As few axes as possible, and at least one, that visit the same elements.
std::vector<StridedAxis> merged_axes(const Ints& shape, const Ints& strides) {
  std::vector<StridedAxis> axes{{1, 0}};
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    if (axes.back().extent == 1 || axes.back().stride == shape[i] * strides[i]) {
      axes.back() = {axes.back().extent * shape[i], strides[i]};
    } else {
      axes.push_back({shape[i], strides[i]});
    }
  }
  return axes;
}

template <Index width>
void copy_row(const std::byte* from, StridedAxis row, std::byte* to) {
  for (Index i = 0; i < row.extent; ++i) std::memcpy(to + i * width, from + i * row.stride * width, width);
}

/// Element `p` of the result is element `offset + p . strides` of x.
Tensor copy_of_view(const Tensor& x, const Ints& shape, const Ints& strides, Index offset = 0) {
  Tensor result(x.dtype(), shape);
  std::vector<StridedAxis> axes = merged_axes(shape, strides);
  const StridedAxis row = axes.back();
  axes.pop_back();
  const std::size_t width = size_of(x.dtype());
  const auto copy = width == 1 ? copy_row<1> : width == 2 ? copy_row<2> : width == 4 ? copy_row<4> : copy_row<8>;

  Ints position(axes.size());
  for (Index done = 0; done < result.size(); done += row.extent) {
    if (row.stride == 1) {
      copy_elements(x, offset, result, done, row.extent);
    } else {
      copy(address(x, offset), row, address(result, done));
    }
    for (std::size_t i = axes.size(); i-- > 0;) {
      offset += axes[i].stride;
      if (++position[i] < axes[i].extent) break;
      offset -= axes[i].stride * axes[i].extent;
      position[i] = 0;
    }
  }
  return result;
}

}  // namespace

Index trusted_index(Index index, Index extent) {
  if (index < 0 || index >= extent) throw internal_error("the unchecked index {} is not below {}", index, extent);
  return index;
}

Tensor filled(const Tensor& scalar, const Ints& shape) { return copy_of_view(scalar, shape, Ints(shape.size())); }

Tensor compute(const op::Transpose& op, const Call& call) {
  const Ints dense = dense_strides(call.inputs[0].shape());
  Ints strides;
  for (const int axis : op.order) strides.push_back(dense[axis]);
  return copy_of_view(call.inputs[0], call.result_shape(), strides);
}

Tensor compute(const op::Slice& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const Ints shape = call.result_shape();
  const Index count = shape[op.axis];
  if (count == 0) return {x.dtype(), shape};
  const Index start = trusted_index(call.value_of(op.start), x.shape()[op.axis]);
  const Index step = count == 1 ? 1 : call.value_of(op.step);
  trusted_index(start + (count - 1) * step, x.shape()[op.axis]);

  Ints strides = dense_strides(x.shape());
  const Index offset = start * strides[op.axis];
  strides[op.axis] *= step;
  return copy_of_view(x, shape, strides, offset);
}

Tensor compute(const op::Broadcast& /*op*/, const Call& call) {
  const Tensor& x = call.inputs[0];
  const Ints shape = call.result_shape();
  Ints strides = dense_strides(x.shape());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (x.shape()[axis] == 1) {
      strides[axis] = 0;
    } else if (x.shape()[axis] != shape[axis]) {
      throw internal_error("the unchecked extent {} is broadcast to {}", x.shape()[axis], shape[axis]);
    }
  }
  return copy_of_view(x, shape, strides);
}

Tensor compute(const op::Concat& op, const Call& call) {
  Tensor result(call.inputs[0].dtype(), call.result_shape());
  const Around whole(result.shape(), op.axis);
  Index start = 0;
  for (const Tensor& part : call.inputs) {
    const Index length = part.shape()[op.axis] * whole.inner;
    for (Index i = 0; i < whole.outer; ++i)
      copy_elements(part, i * length, result, i * whole.extent * whole.inner + start, length);
    start += length;
  }
  return result;
}

Tensor compute(const op::CheckIndex& op, const Call& call) {
  const Index extent = call.value_of(op.extent);
  const Tensor indices = converted(call.inputs[0], DType::i64);
  Tensor result = call.new_result();
  Index* checked = result.as<Index>().data();
  for (const Index index : indices.as<const Index>()) {
    if (index < -extent || index >= extent)
      throw invalid("index {} is out of range for an axis of extent {}", index, extent);
    *checked++ = index < 0 ? index + extent : index;
  }
  return result;
}

Tensor compute(const op::Gather& op, const Call& call) {
  const Tensor& data = call.inputs[0];
  const auto [outer, extent, inner] = Around(data.shape(), op.axis);
  Tensor result(data.dtype(), call.result_shape());
  Index done = 0;
  for (Index i = 0; i < outer; ++i) {
    for (const Index index : call.inputs[1].as<const Index>()) {
      copy_elements(data, (i * extent + trusted_index(index, extent)) * inner, result, done, inner);
      done += inner;
    }
  }
  return result;
}

Tensor gathered_elements(const Tensor& data, const Tensor& indices) {
  const Index extent = data.shape().back(), count = indices.shape().back();
  const auto at = indices.as<const Index>();
  Tensor result(data.dtype(), indices.shape());
  for (Index i = 0; i < result.size(); ++i)
    copy_elements(data, i / count * extent + trusted_index(at[i], extent), result, i, 1);
  return result;
}

Tensor compute(const op::GatherElements& /*op*/, const Call& call) {
  return gathered_elements(call.inputs[0], call.inputs[1]);
}

}  // namespace sofie::eval
