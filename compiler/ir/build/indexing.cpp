// Concatenation, gathers and scatters.
#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

void expect_same_type(Value a, Value b, std::string_view what) {
  if (a.dtype() != b.dtype())
    throw invalid("{} have different types, {} and {}", what, name_of(a.dtype()), name_of(b.dtype()));
}

Shape gathered_shape(Value data, Value indices, int axis) {
  Shape shape = data.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  return shape;
}

/// The part of `data` that `indices` covers along the axes other than `axis`.
Value covered_part(Value data, Value indices, int axis) {
  if (data.rank() != indices.rank())
    throw invalid("the indices {} need the rank of the data {}", to_string(indices.shape()), to_string(data.shape()));
  for (int i = 0; i < data.rank(); ++i) {
    if (i == axis) continue;
    require(data.graph(), less_equal(indices.dim(i), data.dim(i)),
            "along axis {}, the indices have {} elements, but the data has {}", {i, indices.dim(i), data.dim(i)});
    data = slice(data, i, 0, indices.dim(i));
  }
  return data;
}

/// Scatters that combine cannot work on 16-bit floats, and all that one does with bool is "any" or "all".
Value add_scatter(const std::function<Op(Reduction)>& make, Value data, Value indices, Value updates,
                  Reduction reduction) {
  expect_same_type(data, updates, "the data and the updates");
  if (is_half(data.dtype()) && reduction != Reduction::replace)
    return narrowed(add_scatter(make, cast(data, DType::f32), indices, cast(updates, DType::f32), reduction),
                    data.dtype());
  if (data.dtype() == DType::boolean && reduction == Reduction::sum) reduction = Reduction::maximum;
  return data.graph().add(make(reduction), {data, indices, updates}, data.type());
}

}  // namespace

Value concat(const Values& parts, int axis) {
  if (parts.empty()) throw invalid("there is nothing to concatenate");
  axis = parts[0].axis(axis);
  Values kept;
  for (const Value part : parts) {
    expect_same_type(parts[0], part, "the parts of a concatenation");
    if (part.rank() != parts[0].rank())
      throw invalid("cannot concatenate the shapes {} and {}", to_string(parts[0].shape()), to_string(part.shape()));
    if (part.dim(axis) != 0) kept.push_back(part);
  }
  if (kept.size() <= 1) return kept.empty() ? parts[0] : kept[0];

  Shape shape = kept[0].shape();
  for (const Value part : kept)
    for (int i = 0; i < part.rank(); ++i)
      if (!shape[i].is_constant() && part.dim(i).is_constant()) shape[i] = part.dim(i);
  Dim total = 0;
  for (Value& part : kept) {
    shape[axis] = part.dim(axis);
    total = total + shape[axis];
    part = with_shape(part, shape, "a part of the concatenation");
  }
  shape[axis] = total;
  return kept[0].graph().add(op::Concat{axis}, kept, Type{kept[0].dtype(), shape});
}

Value pad(Value x, int axis, const Dim& before, const Dim& after, Operand filler) {
  const Value fill = filler.value ? reshape(filler.value, {}) : scalar(x.graph(), x.dtype(), filler.number);
  const auto margin = [&](const Dim& width) {
    Shape shape = x.shape();
    shape[x.axis(axis)] = width;
    return broadcast_to(fill, shape);
  };
  return concat({margin(before), x, margin(after)}, axis);
}

Value check_index(Value indices, const Dim& extent) {
  if (indices.dtype() != DType::i64 && indices.dtype() != DType::i32)
    throw invalid("indices must be int32 or int64, not {}", name_of(indices.dtype()));
  return indices.graph().add(op::CheckIndex{extent}, {indices}, Type{DType::i64, indices.shape()});
}

Value gather(Value data, Value indices, int axis) {
  axis = data.axis(axis);
  return data.graph().add(op::Gather{axis}, {data, check_index(indices, data.dim(axis))},
                          Type{data.dtype(), gathered_shape(data, indices, axis)});
}

Value gather_elements(Value data, Value indices, int axis) {
  axis = data.axis(axis);
  data = move_axis(covered_part(data, indices, axis), axis, -1);
  indices = move_axis(check_index(indices, data.dim(-1)), axis, -1);
  return move_axis(data.graph().add(op::GatherElements{}, {data, indices}, Type{data.dtype(), indices.shape()}), -1,
                   axis);
}

Value scatter(Value data, Value indices, Value updates, Reduction reduction) {
  updates = with_shape(updates, gathered_shape(data, indices, data.axis(0)), "the tensor of updates");
  updates = merge_axes(updates, 0, indices.rank());
  return add_scatter([](Reduction r) { return op::Scatter{r}; }, data, flatten(check_index(indices, data.dim(0))),
                     updates, reduction);
}

Value scatter_elements(Value data, Value indices, Value updates, int axis, Reduction reduction) {
  axis = data.axis(axis);
  const Value covered = move_axis(covered_part(data, indices, axis), axis, -1);
  updates = move_axis(with_shape(updates, indices.shape(), "the tensor of updates"), axis, -1);
  indices = move_axis(check_index(indices, data.dim(axis)), axis, -1);
  Value result = move_axis(
      add_scatter([](Reduction r) { return op::ScatterElements{r}; }, covered, indices, updates, reduction), -1, axis);

  // What the indices do not cover stays as it is.
  for (int i = 0; i < data.rank(); ++i) {
    if (result.dim(i) == data.dim(i)) continue;
    Value rest = slice(data, i, result.dim(i), data.dim(i) - result.dim(i));
    for (int later = i + 1; later < data.rank(); ++later) rest = slice(rest, later, 0, result.dim(later));
    result = concat({result, rest}, i);
  }
  return result;
}

}  // namespace sofie
