// Operators that choose elements by their values. Where the number chosen depends on data, a kernel fills the front of
// a list of the largest possible length, and reports how much of it counts.
#include "compiler/onnx/ops/tensors/selection.hpp"

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/ir/visit_dtype.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/true_positions.hpp"
#include "runtime_templates/kernels/unique_rows.hpp"

namespace sofie::onnx {
namespace {

Dim read_count(Value count, const Dim& most) {
  return read_dims(count, {0, std::min(most.bounds().high, max_extent)})[0];
}

Values import_non_zero(Node& n) {
  const Value x = n.input(0);
  Value rest = unsqueeze(true_positions(cast(flatten(x), DType::boolean)), 0);
  Values coordinates(std::max(x.rank(), 1));
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const Value extent = from_dim(n.graph(), x.dim(axis)), quotient = rest / extent;
    coordinates[axis] = rest - quotient * extent;
    rest = quotient;
  }
  coordinates[0] = rest;
  return {concat(coordinates, 0)};
}

/// Input 0 and the node's axis in it; flattened if the node has none.
std::pair<Value, int> input_along_axis(const Node& n) {
  const Value x = n.input(0);
  if (const auto axis = n.optional_attr<std::int64_t>("axis")) return {x, x.axis(*axis)};
  return {flatten(x), 0};
}

Values import_compress(Node& n) {
  const auto [x, axis] = input_along_axis(n);
  const Value condition = n.input(1);
  if (condition.dtype() != DType::boolean || condition.rank() != 1) {
    throw invalid("the condition must be a bool vector, but is {}", to_string(condition.type()));
  }
  return {gather(x, true_positions(slice(condition, 0, 0, min(condition.dim(0), x.dim(axis)))), axis)};
}

PortableKernel unique_rows_kernel(DType type) {
  return visit_dtype(type, []<class T>(T) {
    using Number = std::conditional_t<std::is_arithmetic_v<T>, T, float>;  // The 16-bit floats arrive widened.
    return portable_kernel("unique_rows", "runtime_templates/kernels/unique_rows.hpp",
                           sofie_runtime::unique_rows<Number>);
  });
}

Values import_unique(Node& n) {
  const auto [x, axis] = input_along_axis(n);
  const Value keys = n.input_type(0) == ElementType::string ? reshape(ranks_of(n.strings(0)), x.shape()) : x;
  const Value rows = merge_axes(move_axis(keys, axis, 0), 1, x.rank());
  const Type list{DType::i64, {rows.dim(0)}};
  const Values found =
      call(n.graph(), unique_rows_kernel(x.dtype()), 1, {rows}, {list, list, list, {DType::i64, {}}, list},
           {rows.dim(0), rows.dim(1), n.flag("sorted", true)});
  const Dim count = read_count(found[3], rows.dim(0));
  const Value firsts = slice(found[0], 0, 0, count);
  if (n.input_type(0) == ElementType::string) n.set_output_text(0, n.strings(0).text);
  return {gather(x, firsts, axis), firsts, found[1], slice(found[2], 0, 0, count)};
}

Values import_top_k(Node& n) {
  const Value x = n.input(0);
  const int axis = x.axis(n.int_attr("axis", -1));
  const Dim k = n.opset() < 10 ? Dim(n.attr<std::int64_t>("k")) : n.dim(n.input(1));
  n.ignore_attr("sorted");
  const Ranked best = top_k(x, axis, k, n.flag("largest", true));
  return {best.values, best.indices};
}

}  // namespace

Value true_positions(Value mask) {
  const auto kernel =
      portable_kernel("true_positions", "runtime_templates/kernels/true_positions.hpp", sofie_runtime::true_positions);
  const Dim size = mask.dim(0);
  const Values found = call(mask.graph(), kernel, 1, {mask}, {{DType::i64, {size}}, {DType::i64, {}}}, {size});
  return slice(found[0], 0, 0, read_count(found[1], size));
}

void add_selection(Registry& registry) {
  registry.add("NonZero", import_non_zero, Halves::widened, "A scalar counts as a vector, as in ONNX Runtime.");
  registry.add("Compress", import_compress, Halves::kept,
               "The part of a condition beyond the axis is ignored, as in ONNX Runtime.");
  registry.add("Unique", import_unique, Halves::widened, "All NaNs count as one value, which sorts last.");
  registry.take_strings("Unique");
  registry.add("TopK", import_top_k, Halves::widened, "The results are always sorted, with NaN as the largest value.");
}

}  // namespace sofie::onnx
