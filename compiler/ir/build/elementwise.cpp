// Maps of a single function. The passes fuse them.
#include <algorithm>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

Value convert(Fn fn, Value x, DType type) {
  Expr expr;
  expr.add({fn, type, {expr.add_operand(0, x.dtype())}});
  return x.graph().add(op::Map{std::move(expr)}, {x}, Type{type, x.shape()});
}

DType common_type(Fn fn, std::span<const Operand> operands) {
  std::optional<DType> type;
  for (const Operand& operand : operands) {
    if (!operand.value) continue;
    if (type && *type != operand.value.dtype())
      throw invalid("the operands of '{}' have different types, {} and {}", name_of(fn), name_of(*type),
                    name_of(operand.value.dtype()));
    type = operand.value.dtype();
  }
  if (!type) throw internal_error("'{}' has only numbers for operands", name_of(fn));
  return *type;
}

}  // namespace

Value cast(Value x, DType type) { return x.dtype() == type ? x : convert(Fn::cast, x, type); }

Value bit_cast(Value x, DType type) {
  if (size_of(x.dtype()) != size_of(type)) throw invalid("{} and {} differ in size", name_of(x.dtype()), name_of(type));
  return x.dtype() == type ? rounded_to_own_type(x) : convert(Fn::bit_cast, x, type);
}

Value narrowed(Value x, DType type) {
  const Value result = cast(x, type);
  if (x.dtype() == DType::f32 && is_half(type)) x.graph().implied_roundings.insert(result.node().id);
  return result;
}

Value rounded_to_own_type(Value x) { return is_half(x.dtype()) ? convert(Fn::cast, x, x.dtype()) : x; }

Value apply(Fn fn, const std::vector<Operand>& operands) {
  const bool selects = fn == Fn::select;
  const DType type = common_type(fn, std::span(operands).subspan(selects ? 1 : 0));
  if (selects && operands[0].value.dtype() != DType::boolean)
    throw invalid("a condition must be bool, not {}", name_of(operands[0].value.dtype()));
  if (selects && is_half(type)) {
    const auto widened = [](const Operand& x) { return x.value ? cast(x.value, DType::f32) : x; };
    return narrowed(where(operands[0].value, widened(operands[1]), widened(operands[2])), type);
  }
  if (!accepts(fn, type)) throw invalid("'{}' is not defined for {}", name_of(fn), name_of(type));

  Graph& graph =
      std::find_if(operands.begin(), operands.end(), [](const Operand& x) { return bool(x.value); })->value.graph();
  Shape shape;
  for (const Operand& operand : operands)
    if (operand.value) shape = broadcast_shapes(graph, shape, operand.value.shape());

  Expr expr;
  Values inputs;
  Expr::Term call{fn, gives_bool(fn) ? DType::boolean : type};
  for (const Operand& operand : operands) {
    if (operand.value) {
      call.args.push_back(expr.add_operand(static_cast<int>(inputs.size()), operand.value.dtype()));
      inputs.push_back(broadcast_to(operand.value, shape));
    } else {
      call.args.push_back(expr.add_constant(Tensor::scalar(type, operand.number)));
    }
  }
  expr.add(call);
  return graph.add(op::Map{std::move(expr)}, std::move(inputs), Type{call.type, shape});
}

}  // namespace sofie
