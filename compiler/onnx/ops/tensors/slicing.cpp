// Operators that cut tensors apart and join them.
#include "compiler/onnx/ops/tensors/slicing.hpp"

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

/// Beyond any extent, and yet far from overflowing.
constexpr std::int64_t far = std::int64_t{1} << 40;

/// As an offset from the first element, which may be outside the axis. Exporters write "to the end" as a huge number.
Dim offset_of(Dim index, const Dim& extent) {
  if (const auto number = index.constant()) {
    if (*number >= max_extent && (*number > far || !extent.is_constant())) return extent;
    if (*number <= -max_extent && (*number < -far || !extent.is_constant())) return -1;
  }
  if (depends_on_data(index) && index != extent) index = min(max(index, -far), far);
  return index + less(index, 0) * extent;
}

struct Span {
  Dim start, count;
};

// Both clamp each end on one side only, since the other side gives a count of 0 anyway. That keeps the counts short:
// x[1:] and x[:-1] have the same.

Span forwards(const Dim& start, const Dim& end, const Dim& stride, const Dim& extent) {
  const Dim first = max(offset_of(start, extent), 0), stop = min(offset_of(end, extent), extent);
  return {min(first, extent), max(ceil_div(stop - first, stride), 0)};
}

Span backwards(const Dim& start, const Dim& end, const Dim& stride, const Dim& extent) {
  const Dim is_open = equal(max(end, 0), max_extent) + equal(max(end, 0), Bounds().high);
  const Dim first = min(max(offset_of(start, extent), 0), extent - 1);
  const Dim stop = select(is_open, -1, max(offset_of(end, extent), -1));
  return {first, max(ceil_div(first - stop, stride), 0)};
}

Span span_of(const Dim& start, const Dim& end, const Dim& step, const Dim& extent) {
  const Dim is_backwards = less(step, 0), stride = max(max(step, -step), 1);
  if (is_backwards.is_constant()) return (is_backwards == 1 ? backwards : forwards)(start, end, stride, extent);
  const Span down = backwards(start, end, stride, extent), up = forwards(start, end, stride, extent);
  return {select(is_backwards, down.start, up.start), select(is_backwards, down.count, up.count)};
}

Values import_slice(Node& n) {
  Value x = n.input(0);
  const std::optional<Dims> starts = n.attr_or_input("starts", 1, 10), ends = n.attr_or_input("ends", 2, 10);
  if (!starts || !ends) throw invalid("the starts or the ends are missing");
  const std::size_t length = starts->size();
  const AxisList axes(n.graph(), n.attr_or_input("axes", 3, 10), x.rank(), length);
  Dims steps = n.has_input(4) ? n.dims(n.input(4)) : Dims(length, 1);
  if (ends->size() != length || axes.size() != length || steps.size() != length)
    throw invalid("there are {} starts, {} ends, {} axes and {} steps, but the numbers must be equal", length,
                  ends->size(), axes.size(), steps.size());

  Dims firsts, counts;
  for (std::size_t i = 0; i < length; ++i) {
    require(n.graph(), 1 - equal(steps[i], 0), "a step must not be 0");
    steps[i] = min(max(steps[i], -max_extent), max_extent);
    const Span span = span_of((*starts)[i], (*ends)[i], steps[i], axes.extent_at(i, x.shape()));
    firsts.push_back(span.start);
    counts.push_back(steps[i].is_constant() ? span.count : as_symbol(n.graph(), span.count));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim count = axes.value_for(axis, counts, x.dim(axis));
    x = slice(x, axis, axes.value_for(axis, firsts, 0), axes.is_constant() ? count : as_symbol(n.graph(), count),
              axes.value_for(axis, steps, 1));
  }
  return {x};
}

Values import_split(Node& n) {
  const Value x = n.input(0);
  const int axis = x.axis(n.int_attr("axis", 0)), count = n.output_count();
  const bool may_be_uneven = n.has_attr("num_outputs");
  if (count == 0 || n.int_attr("num_outputs", count) != count)
    throw invalid("it has {} outputs, but 'num_outputs' is {}", count, n.int_attr("num_outputs", 1));

  Dims sizes = n.attr_or_input("split", 1, 13).value_or(Dims{});
  if (sizes.empty()) {
    const Dim& extent = x.dim(axis);
    if (!may_be_uneven)
      require(n.graph(), equal(floor_mod(extent, count), 0), "cannot split {} elements into {} equal parts",
              {extent, count});
    sizes.assign(count, may_be_uneven ? ceil_div(extent, count) : floor_div(extent, count));
    if (may_be_uneven) sizes.back() = extent - sizes.front() * (count - 1);
  }
  if (std::ssize(sizes) != count) throw invalid("it has {} outputs, but {} sizes", count, sizes.size());
  return split_by_sizes(x, axis, sizes);
}

Values import_concat(Node& n) {
  const std::int64_t axis = n.opset() < 4 ? n.int_attr("axis", 1) : n.attr<std::int64_t>("axis");
  return {concat(n.inputs(), n.input(0).axis(axis))};
}

}  // namespace

Values split_by_sizes(Value x, int axis, const Dims& sizes) {
  require_extents(x.graph(), sizes, "the size of a part");
  Dims starts{0};
  for (const Dim& size : sizes) starts.push_back(starts.back() + size);
  require(x.graph(), equal(starts.back(), x.dim(axis)), "the sizes of the parts add up to {}, but the extent is {}",
          {starts.back(), x.dim(axis)});
  Values parts;
  for (std::size_t i = 0; i < sizes.size(); ++i) parts.push_back(slice(x, axis, starts[i], sizes[i]));
  return parts;
}

void add_slicing(Registry& registry) {
  registry.add("Slice", import_slice, Halves::kept,
               "With a negative step, an end of INT32_MAX or INT64_MAX means \"to the first element\", as in ONNX "
               "Runtime.");
  registry.add("Split", import_split, Halves::kept);
  registry.add("Concat", import_concat, Halves::kept);
}

}  // namespace sofie::onnx
