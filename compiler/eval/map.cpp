// Elementwise expressions, a term at a time over chunks that stay in the cache.
#include <algorithm>
#include <numeric>

#include "compiler/eval/array_functions.hpp"
#include "compiler/eval/operators.hpp"

namespace sofie::eval {
namespace {

constexpr Index chunk_size = 1024;

/// How one term is computed, and where its elements for the current chunk are.
struct Slot {
  Tensor buffer;
  ArrayFunction function = nullptr;  ///< None for a term that computes nothing.
  const std::byte* elements = nullptr;
};

Slot slot_for(const Expr& expr, const Expr::Term& term, Index size) {
  if (term.fn == Fn::constant) return {filled(term.value(), {size})};
  if (term.fn == Fn::operand || term.fn == Fn::bit_cast) return {Tensor(term.type, {0})};
  const DType operand_type = expr.terms[term.args.back()].type;
  return {Tensor(term.type, {size}),
          term.fn == Fn::cast ? array_cast(operand_type, term.type) : array_function(term.fn, operand_type)};
}

}  // namespace

Tensor compute(const op::Map& op, const Call& call) { return mapped(op.expr, call.inputs, call.result_shape()); }

Tensor mapped(const Expr& expr, const Tensors& operands, const Ints& shape) {
  Tensor result(expr.root().type, shape);
  std::vector<Slot> slots;
  for (const Expr::Term& term : expr.terms) slots.push_back(slot_for(expr, term, std::min(chunk_size, result.size())));

  for (Index first = 0; first < result.size(); first += chunk_size) {
    const Index count = std::min(chunk_size, result.size() - first);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Expr::Term& term = expr.terms[i];
      Slot& slot = slots[i];
      slot.elements = term.fn == Fn::operand    ? address(operands[term.payload], first)
                      : term.fn == Fn::bit_cast ? slots[term.args[0]].elements
                                                : address(slot.buffer, 0);
      if (slot.function == nullptr) continue;
      const void* args[3] = {};
      std::ranges::transform(term.args, args, [&](int arg) { return slots[arg].elements; });
      slot.function(args, address(slot.buffer, 0), count);
    }
    std::copy_n(slots.back().elements, count * size_of(result.dtype()), address(result, first));
  }
  return result;
}

Tensor every_byte(DType type) {
  Tensor bytes(type, {256});
  std::iota(bytes.as<std::uint8_t>().begin(), bytes.as<std::uint8_t>().end(), std::uint8_t{0});
  return bytes;
}

Tensor table_of(const Expr& expr) {
  const Tensor bytes = every_byte(operand_types(expr)[0]);
  return mapped(expr, {bytes}, bytes.shape());
}

Tensor converted(const Tensor& x, DType type) {
  if (x.dtype() == type) return x;
  Tensor result(type, x.shape());
  const void* const source = address(x, 0);
  array_cast(x.dtype(), type)(&source, address(result, 0), x.size());
  return result;
}

}  // namespace sofie::eval
