// Operators whose elements follow from their positions.
#include <cmath>

#include "compiler/ir/graph.hpp"
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Values import_constant_of_shape(Node& n) {
  const Shape shape = n.dims(n.input(0));
  require_extents(n.graph(), shape, "an extent");
  const TensorData filler =
      n.optional_attr<TensorData>("value").value_or(TensorData{"", ElementType::float32, Tensor(DType::f32, {}), {}});
  if (filler.values.size() != 1) throw invalid("the value must have one element, not {}", filler.values.size());
  n.context().set_output(0, {filler.type, broadcast_to(constant(n.graph(), filler.values.reshaped({})), shape)});
  return {};
}

/// Floats count too if they are whole constants, or are cast from integers, as in `arange(n, dtype=float)`.
std::optional<Dim> whole_number(Node& n, Value x) {
  if (!is_float(x.dtype())) return n.dim(x);
  if (const auto known = n.known(x)) {
    const double number = known->double_at(0);
    return std::abs(number) <= 0x1p24 && number == std::floor(number) ? std::optional<Dim>(known->int_at(0))
                                                                      : std::nullopt;
  }
  if (!is_cast(x) || x.dtype() > DType::f64 || !is_integer(x.node().inputs.at(0).dtype())) return std::nullopt;
  return n.dim(x.node().inputs[0]);
}

Values import_range(Node& n) {
  n.ignore_attr("stash_type");
  const auto operand = [&](int i) { return n.input(i).rank() == 0 ? n.input(i) : reshape(n.input(i), {}); };
  const Value start = operand(0), limit = operand(1), delta = operand(2);
  if (start.dtype() != limit.dtype() || start.dtype() != delta.dtype())
    throw invalid("the start, the limit and the step must have one type");

  const std::optional<Dim> first = whole_number(n, start), end = whole_number(n, limit), step = whole_number(n, delta);
  require(n.graph(), 1 - (step ? equal(*step, 0) : n.dim(equal(delta, 0))), "the step must not be 0");
  const auto rounded_up = [&] {
    const Value steps = cast(limit - start, DType::f64) / cast(delta, DType::f64);
    return n.dim(cast(apply(Fn::ceil, {steps}), DType::i64));
  };
  const Dim count = max(first && end && step ? ceil_div(*end - *first, *step) : rounded_up(), 0);
  require_extents(n.graph(), {count}, "the number of elements");

  Value y = cast(iota(n.graph(), count), start.dtype());
  if (step != Dim(1)) y = y * delta;
  return {first == Dim(0) ? y : y + start};
}

/// For the last two axes of x: how far each element is above the main diagonal.
Value diagonal_numbers(Value x) { return iota(x.graph(), x.dim(-1)) - unsqueeze(iota(x.graph(), x.dim(-2)), 1); }

Values import_eye_like(Node& n) {
  const Value x = n.input(0);
  if (x.rank() != 2) throw invalid("the input {} must be a matrix", to_string(x.type()));
  n.set_output_type(0, static_cast<ElementType>(n.int_attr("dtype", static_cast<std::int64_t>(n.input_type(0)))));
  return {equal(diagonal_numbers(x), from_dim(n.graph(), n.int_attr("k", 0)))};
}

Values import_trilu(Node& n) {
  const Value x = n.input(0);
  if (x.rank() < 2) throw invalid("the input {} must have at least two axes", to_string(x.type()));
  const Operand k = n.has_input(1) ? Operand(reshape(n.input(1), {})) : 0;
  const Value diagonal = diagonal_numbers(x);
  return {where(n.flag("upper", true) ? greater_equal(diagonal, k) : less_equal(diagonal, k), x, 0)};
}

}  // namespace

void add_generators(Registry& registry) {
  registry.add("ConstantOfShape", import_constant_of_shape, Halves::kept);
  registry.add("Range", import_range);
  registry.add("EyeLike", import_eye_like, Halves::kept);
  registry.add("Trilu", import_trilu, Halves::kept);
}

}  // namespace sofie::onnx
