#include "compiler/passes/quantised.hpp"

#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

Value unspread(Value x) { return made_by<op::Broadcast>(x) ? source(x) : x; }

/// As int32, if it is known to lie within the range of `type`.
std::optional<Value> as_zero_point(Value x, DType type) {
  Value origin = x;
  // One from a weight file is still behind its casts, which keep every byte as it is.
  const auto widens = [](Value y) { return (y.dtype() == DType::f32 || y.dtype() == DType::i32) && is_cast(y); };
  while (origin.node().is_view() || widens(origin)) origin = source(origin);
  const auto* known = made_by<op::Constant>(origin);
  const auto fits = [&](double number) { return fits_byte(number, type); };
  const bool is_valid = known ? std::ranges::all_of(known->value.doubles(), fits) : origin.dtype() == type;
  return is_valid ? std::optional(cast(x, DType::i32)) : std::nullopt;
}

/// What broadcasts against the view's result as the parameter does against its input.
std::optional<Value> through_view(Value parameter, const Node& view) {
  if (!parameter || view.is<op::Broadcast>()) return parameter;
  if (const auto* swap = view.as<op::Transpose>()) return transpose(parameter, swap->order);
  const Shape& shape = view.types[0].shape;
  if (const auto* part = view.as<op::Slice>())
    return parameter.dim(part->axis) == 1 ? parameter
                                          : slice(parameter, part->axis, part->start, shape[part->axis], part->step);
  const Value spread = broadcast_to(parameter, view.inputs[0].shape());
  if (!made_by<op::Broadcast>(spread) || spread == parameter) return reshape(parameter, shape);
  const std::optional<Shape> reshaped = reshaped_source(spread, shape);
  return reshaped ? std::optional(reshape(parameter, *reshaped)) : std::nullopt;
}

std::optional<Quantised> as_centred(Value x, bool or_int32) {
  if (const auto difference = operands_of(x, Fn::subtract)) {
    std::optional<Quantised> found = as_quantised((*difference)[0], or_int32);
    if (!found || found->zero_point || found->scale) return std::nullopt;
    const std::optional<Value> zero_point = as_zero_point(unspread((*difference)[1]), found->bytes.dtype());
    return zero_point ? std::optional(Quantised{found->bytes, *zero_point}) : std::nullopt;
  }
  const auto narrow = operands_of(x, Fn::cast);
  const DType type = narrow ? (*narrow)[0].dtype() : DType::boolean;
  const bool is_whole = is_byte(type) || (or_int32 && type == DType::i32);
  return is_whole ? std::optional(Quantised{(*narrow)[0]}) : std::nullopt;
}

}  // namespace

bool fits_byte(double number, DType type) {
  const double lowest = type == DType::u8 ? 0 : -128;
  return number == std::floor(number) && number >= lowest && number < lowest + 256;
}

std::optional<Values> operands_of(Value x, Fn fn) {
  const auto* map = made_by<op::Map>(x);
  if (!map || map->expr.root().fn != fn) return std::nullopt;
  Values operands;
  for (const int arg : map->expr.root().args) {
    const Expr::Term& term = map->expr.terms[arg];
    if (!term.args.empty()) return std::nullopt;
    operands.push_back(term.fn == Fn::operand ? x.node().inputs[term.payload]
                                              : broadcast_to(constant(x.graph(), term.value()), x.shape()));
  }
  return operands;
}

std::optional<Quantised> as_quantised(Value x, bool or_int32) {
  if (x.dtype() != DType::f32 && x.dtype() != DType::i32) return std::nullopt;
  if (const Node& view = x.node(); view.is_view()) {
    const std::optional<Quantised> inner = as_quantised(source(x), or_int32);
    if (!inner) return std::nullopt;
    const std::optional<Value> zero_point = through_view(inner->zero_point, view),
                               scale = through_view(inner->scale, view);
    if (!zero_point || !scale) return std::nullopt;
    return Quantised{x.graph().add(view.op, {inner->bytes}, Type{inner->bytes.dtype(), x.shape()}), *zero_point,
                     *scale};
  }
  const auto factors = x.dtype() == DType::f32 ? operands_of(x, Fn::multiply) : std::nullopt;
  std::optional<Quantised> found = as_centred(factors ? (*factors)[0] : x, or_int32);
  if (found && factors) found->scale = unspread((*factors)[1]);
  return found;
}

std::optional<Value> per_tensor(Value parameter, Value missing) {
  if (!parameter) return missing;
  parameter = unspread(parameter);
  return parameter.size() == 1 ? std::optional(reshape(parameter, {})) : std::nullopt;
}

std::optional<Value> per_column(Value parameter, Value x, Value missing) {
  if (const std::optional<Value> single = per_tensor(parameter, missing)) return single;
  parameter = unspread(parameter);
  if (parameter.size() != parameter.dim(-1)) return std::nullopt;
  // Only a run may tell whether it has one number or many.
  return broadcast_to(flatten(parameter), {x.dim(-1)});
}

}  // namespace sofie
