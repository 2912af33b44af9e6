// Operators that read or write elements by index. Several indices into neighbouring axes become one index into the
// merged axes, so that whole rows move at once.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Shape axes_of(Value x, int first, int last) { return {x.shape().begin() + first, x.shape().begin() + last}; }

Value index_input(const Node& n, int i) {
  const Value indices = n.input(i);
  if (indices.dtype() != DType::i32 && indices.dtype() != DType::i64) {
    throw invalid("'{}' must be int32 or int64, but is {}", n.input_name(i), to_string(indices.type()));
  }
  return indices;
}

/// Positions of this shape in the leading axes of `data`, merged. Along the first `own_axes` of them each position is
/// its own coordinate; `coordinates`, which are checked, give the following ones.
Value merged_index(Value data, const Shape& shape, int own_axes, const Values& coordinates) {
  if (own_axes == 0 && coordinates.size() == 1) return coordinates[0];
  sofie::Graph& graph = data.graph();
  Shape own(shape.begin(), shape.begin() + own_axes);
  own.resize(shape.size(), 1);
  Value index = reshape(iota(graph, product(own)), own);
  int axis = own_axes;
  for (const Value coordinate : coordinates) {
    const Dim extent = data.dim(axis);
    const Value checked = check_index(coordinate, extent);
    index = axis++ == 0 ? checked : index * from_dim(graph, extent) + checked;
  }
  return broadcast_to(index, shape);
}

/// As merged_index, for the tuples of `length` coordinates along the last axis of `indices`.
Value merged_tuples(Value data, Value indices, int own_axes, int length) {
  Values coordinates;
  for (int i = 0; i < length; ++i) coordinates.push_back(pick(indices, -1, i));
  return merged_index(data, axes_of(indices, 0, indices.rank() - 1), own_axes, coordinates);
}

Values import_gather(Node& n) {
  const Value data = n.input(0), indices = index_input(n, 1);
  const int axis = data.axis(n.int_attr("axis", 0));
  const auto known = indices.size() == 1 ? n.known(indices) : std::nullopt;
  if (!known) return {gather(data, indices, axis)};

  const std::int64_t index = known->int_at(0);
  const Dim extent = data.dim(axis);
  require(n.graph(), less(index < 0 ? -(index + 1) : index, extent),
          "the index {} is out of range for an axis of extent {}", {index, extent});
  Value y = pick(data, axis, index < 0 ? extent + index : index);
  for (int i = 0; i < indices.rank(); ++i) y = unsqueeze(y, axis);
  return {y};
}

Values import_gather_elements(Node& n) {
  const Value data = n.input(0);
  return {gather_elements(data, index_input(n, 1), data.axis(n.int_attr("axis", 0)))};
}

Values import_gather_nd(Node& n) {
  const Value data = n.input(0);
  Value indices = index_input(n, 1);
  const std::int64_t batch_dims = n.int_attr("batch_dims", 0);
  if (batch_dims < 0 || batch_dims >= std::min(data.rank(), indices.rank())) {
    throw invalid("batch_dims is {}, but the data have rank {} and the indices rank {}", batch_dims, data.rank(),
                  indices.rank());
  }
  const auto length = indices.dim(-1).constant();
  if (!length) {
    throw unsupported("the last extent of the indices, {}, decides the rank of the result and must be constant",
                      indices.dim(-1))
        .hint("fix it with --dim or --shape");
  }
  if (*length > data.rank() - batch_dims) {
    throw invalid("indices of {} coordinates do not fit data of shape {}", *length, to_string(data.shape()));
  }
  const int batch = static_cast<int>(batch_dims), indexed = static_cast<int>(*length);
  for (int axis = 0; axis < batch; ++axis) indices = with_dim(indices, axis, data.dim(axis), "the indices");
  return {gather(merge_axes(data, 0, batch + indexed), merged_tuples(data, indices, batch, indexed), 0)};
}

/// A scatter whose indices are settled.
using Scatterer = std::function<Value(Value data, Value updates, Reduction)>;

/// Rounded down, and exact: the two halves of 64 bits are summed apart, so that nothing overflows.
Value scattered_integer_mean(const Scatterer& scatterer, Value data, Value updates, Value counts) {
  const double sign_bit = is_unsigned(data.dtype()) ? 0 : 0x1p63, half_range = 0x1p32;
  const auto summed = [&](Fn part) {
    const auto part_of = [&](Value x) { return apply(part, {cast(x, DType::u64) ^ sign_bit, half_range}); };
    return scatterer(part_of(data), part_of(updates), Reduction::sum);
  };
  const Value high = summed(Fn::divide), low = summed(Fn::remainder), count = cast(counts, DType::u64);
  const Value mean = high / count * half_range + (apply(Fn::remainder, {high, count}) * half_range + low) / count;
  return cast(mean ^ sign_bit, data.dtype());
}

/// Applies the attribute `reduction`. A mean needs to count along all axes but the last `row_axes`.
Value scattered(const Node& n, const Scatterer& scatterer, Value data, Value updates, int row_axes) {
  using enum Reduction;
  constexpr Reduction reductions[] = {replace, sum, product, maximum, minimum};
  const std::size_t chosen = n.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (chosen < std::size(reductions)) return scatterer(data, updates, reductions[chosen]);

  if (data.dtype() == DType::boolean || updates.dtype() != data.dtype())
    throw invalid("a mean needs numbers of one type, not {} and {}", name_of(data.dtype()), name_of(updates.dtype()));
  const auto ones_for = [&](Value x) {
    Shape shape = axes_of(x, 0, x.rank() - row_axes);
    shape.resize(x.rank(), 1);
    return full(n.graph(), {DType::i64, shape}, 1);
  };
  const Value counts = scatterer(ones_for(data), ones_for(updates), sum);
  if (is_integer(data.dtype())) return scattered_integer_mean(scatterer, data, updates, counts);
  const DType wide = is_half(data.dtype()) ? DType::f32 : data.dtype();
  return narrowed(scatterer(cast(data, wide), cast(updates, wide), sum) / cast(counts, wide), data.dtype());
}

Values import_scatter_elements(Node& n) {
  const Value indices = n.input(1);
  const int axis = n.input(0).axis(n.int_attr("axis", 0));
  const auto by_element = [&](Value data, Value updates, Reduction reduction) {
    return scatter_elements(data, indices, updates, axis, reduction);
  };
  return {scattered(n, by_element, n.input(0), n.input(2), 0)};
}

Values import_scatter_nd(Node& n) {
  const Value data = n.input(0), updates = n.input(2);
  Value indices = index_input(n, 1);
  // The ranks tell how many coordinates an index has, even where the shape of the indices does not.
  const int list_axes = indices.rank() - 1, length = list_axes + data.rank() - updates.rank();
  if (list_axes < 0 || length < 0 || length > data.rank()) {
    throw invalid("updates of shape {} do not fit data of shape {} and indices of shape {}", to_string(updates.shape()),
                  to_string(data.shape()), to_string(indices.shape()));
  }
  indices = with_dim(indices, -1, length, "the indices");
  const Value rows = merged_tuples(data, indices, 0, length);
  const auto by_row = [&](Value into, Value from, Reduction reduction) { return scatter(into, rows, from, reduction); };
  return {reshape(scattered(n, by_row, merge_axes(data, 0, length), updates, data.rank() - length), data.shape())};
}

Values import_tensor_scatter(Node& n) {
  const Value cache = n.input(0);
  const int axis = cache.axis(n.int_attr("axis", -2));
  if (axis == 0) throw invalid("the sequence axis cannot be the first, which is the batch");
  const Dim capacity = cache.dim(axis), length = n.input(1).dim(axis);
  Shape shape = cache.shape();
  shape[axis] = length;
  const Value update = with_shape(n.input(1), shape, "the update");

  Value position = iota(n.graph(), length);
  if (n.has_input(2)) {
    Shape per_sample(axis + 1, 1);
    per_sample[0] = cache.dim(0);
    const Value start = with_shape(index_input(n, 2), {cache.dim(0)}, "write_indices");
    position = position + reshape(cast(start, DType::i64), per_sample);
  }
  if (n.choice("mode", {"linear", "circular"}) == 1) {
    position = apply(Fn::modulo, {position, from_dim(n.graph(), capacity)});
  }
  const auto updated = [&](Value data, Value places) {
    const Value rows = merged_index(data, axes_of(update, 0, axis + 1), axis, {places});
    return reshape(scatter(merge_axes(data, 0, axis + 1), rows, update, Reduction::replace), data.shape());
  };
  if (!n.graph().is_state(cache)) return {updated(cache, position)};

  // What lies before the first place and after the last can then stay where it is.
  position = check_index(position, capacity);
  const Value end = maximum(reduce(flatten(position), Reduction::maximum, {0}, Keep::axes), -1) + 1;
  const Value start = minimum(reduce(flatten(position), Reduction::minimum, {0}, Keep::axes), end);
  const Dims span = read_dims(concat({start, end - start}, 0), {0, max_extent});
  const Dim first = span[0], count = span[1];
  const Value middle = updated(slice(cache, axis, first, count), position - from_dim(n.graph(), first));
  return {concat({slice(cache, axis, 0, first), middle, slice(cache, axis, first + count, capacity - first - count)},
                 axis)};
}

Values import_reverse_sequence(Node& n) {
  const Value x = n.input(0);
  const std::int64_t time_axis = n.int_attr("time_axis", 0), batch_axis = n.int_attr("batch_axis", 1);
  if (std::min(time_axis, batch_axis) != 0 || std::max(time_axis, batch_axis) != 1) {
    throw invalid("time_axis and batch_axis must be 0 and 1 in some order, but are {} and {}", time_axis, batch_axis);
  }
  const Dim steps = x.dim(time_axis);
  const int time = static_cast<int>(time_axis), batch = static_cast<int>(batch_axis);
  const Value lengths = cast(with_shape(index_input(n, 1), {x.dim(batch)}, "sequence_lens"), DType::i64);
  require_all(n, greater_equal(lengths, 0) & less_equal(lengths, from_dim(n.graph(), steps)),
              "sequence_lens must lie between 0 and {}", {steps});

  const Shape shape = axes_of(x, 0, 2);
  const Value step = iota(n.graph(), shape, time), length = unsqueeze(lengths, time);
  Values coordinates(2);
  coordinates[time] = where(less(step, length), length - 1 - step, step);
  coordinates[batch] = iota(n.graph(), shape, batch);
  return {gather(merge_axes(x, 0, 2), merged_index(x, shape, 0, coordinates), 0)};
}

Values import_one_hot(Node& n) {
  const Dim depth = n.dim(cast(n.input(1), DType::i64));
  require(n.graph(), less(0, depth), "the depth must be positive, but is {}", {depth});
  const Value values = with_shape(n.input(2), {2}, "the values");
  Value index = cast(n.input(0), DType::i64);
  const int axis = unsqueeze(index, -1).axis(n.int_attr("axis", -1));
  index = unsqueeze(where(less(index, 0), index + from_dim(n.graph(), depth), index), axis);

  Shape along_axis(index.rank(), 1);
  along_axis[axis] = depth;
  n.set_output_type(0, n.input_type(2));
  return {where(equal(index, iota(n.graph(), along_axis, axis)), pick(values, 0, 1), pick(values, 0, 0))};
}

}  // namespace

void add_indexing(Registry& registry) {
  const std::string last_update_wins = "Without a reduction, the last update to a repeated index wins.";
  registry.add("Gather", import_gather, Halves::kept);
  registry.add("GatherElements", import_gather_elements, Halves::kept);
  registry.add("GatherND", import_gather_nd, Halves::kept, "The last extent of the indices must be constant.");
  registry.add("Scatter", import_scatter_elements, Halves::kept, last_update_wins);
  registry.add("ScatterElements", import_scatter_elements, Halves::kept, last_update_wins);
  registry.add("ScatterND", import_scatter_nd, Halves::kept, last_update_wins);
  registry.add("TensorScatter", import_tensor_scatter, Halves::kept);
  registry.add("ReverseSequence", import_reverse_sequence, Halves::kept);
  registry.add("OneHot", import_one_hot, Halves::widened,
               "Negative indices count from the end before opset 11 too, as in ONNX Runtime.");
}

}  // namespace sofie::onnx
