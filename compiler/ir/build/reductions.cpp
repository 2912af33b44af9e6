// Reductions, rankings and products.
#include <algorithm>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

void expect_number(Value x, std::string_view what) {
  if (is_half(x.dtype()) || x.dtype() == DType::boolean)
    throw invalid("{} is not defined for {}", what, name_of(x.dtype()));
}

Value along_rows(Op op, Value x) {
  if (!is_float(x.dtype()) || is_half(x.dtype()))
    throw invalid("{} is not defined for {}", name_of(op), name_of(x.dtype()));
  return x.graph().add(std::move(op), {x}, x.type());
}

}  // namespace

Value reduce(Value x, Reduction reduction, std::vector<int> axes, Keep keep) {
  if (reduction == Reduction::sum || reduction == Reduction::product || is_half(x.dtype()))
    expect_number(x, "a reduction");
  for (int& axis : axes) axis = x.axis(axis);
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  Shape kept = x.shape();
  for (const int axis : axes) kept[axis] = 1;

  // Each run of neighbouring axes is reduced as one, the last run first.
  while (!axes.empty()) {
    const int last = axes.back() + 1;
    int first = last;
    for (; !axes.empty() && axes.back() == first - 1; axes.pop_back()) --first;
    x = merge_axes(x, first, last);
    Shape shape = x.shape();
    shape.erase(shape.begin() + first);
    x = x.dim(first) == 1 ? reshape(x, shape)
                          : x.graph().add(op::Reduce{reduction, first}, {x}, Type{x.dtype(), shape});
  }
  return keep == Keep::axes ? reshape(x, kept) : x;
}

Value mean(Value x, const std::vector<int>& axes, Keep keep) {
  Shape counted(x.rank(), 1);
  for (const int axis : axes) counted[x.axis(axis)] = x.dim(axis);
  return sum(x, axes, keep) / from_dim(x.graph(), product(counted), x.dtype());
}

Ranked top_k(Value x, int axis, const Dim& k, bool largest) {
  if (is_half(x.dtype())) throw invalid("a ranking is not defined for {}", name_of(x.dtype()));
  require(x.graph(), less_equal(0, k) * less_equal(k, x.dim(axis)), "cannot take the best {} of {} elements",
          {k, x.dim(axis)});
  x = move_axis(x, axis, -1);
  Shape shape = x.shape();
  shape.back() = k;
  Node& node = x.graph().add(op::TopK{largest}, {x}, std::vector<Type>{{x.dtype(), shape}, {DType::i64, shape}});
  return {move_axis(node.result(0), -1, axis), move_axis(node.result(1), -1, axis)};
}

Value matmul(Value a, Value b) {
  expect_number(a, "a matrix product");
  if (a.dtype() != b.dtype() || a.rank() == 0 || b.rank() == 0)
    throw invalid("cannot take the matrix product of {} and {}", to_string(a.type()), to_string(b.type()));
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);

  if (a.dim(-1).is_constant() && !b.dim(-2).is_constant()) {
    b = with_dim(b, -2, a.dim(-1), "the right side of a matrix product");
  } else {
    a = with_dim(a, -1, b.dim(-2), "the left side of a matrix product");
  }
  if (b.rank() > 2) {
    const auto batch_of = [](Value x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
    const Shape batch = broadcast_shapes(a.graph(), batch_of(a), batch_of(b));
    const auto batched = [&](Value x) {
      Shape shape = batch;
      shape.insert(shape.end(), {x.dim(-2), x.dim(-1)});
      return broadcast_to(x, shape);
    };
    a = batched(a);
    b = product(batch_of(b)) == 1 ? reshape(b, {b.dim(-2), b.dim(-1)}) : batched(b);
  }
  Shape shape = a.shape();
  shape.back() = b.dim(-1);
  return a.graph().add(op::MatMul{}, {a, b}, Type{a.dtype(), shape});
}

Value softmax(Value x, int axis) { return move_axis(along_rows(op::Softmax{false}, move_axis(x, axis, -1)), -1, axis); }

Value log_softmax(Value x, int axis) {
  return move_axis(along_rows(op::Softmax{true}, move_axis(x, axis, -1)), -1, axis);
}

Value normalize(Value x, int first_axis, double epsilon) {
  return reshape(along_rows(op::Normalize{epsilon}, merge_axes(x, first_axis, x.rank())), x.shape());
}

}  // namespace sofie
