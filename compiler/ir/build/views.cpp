// Views, and the shape checks that go with them.
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

Value view(Op op, Value x, Shape shape) { return x.graph().add(std::move(op), {x}, Type{x.dtype(), std::move(shape)}); }

std::vector<int> identity_order(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// A message's text for a shape, whose extents are among the facts.
std::string placeholders(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(std::vector<std::string>(shape.size(), "{}"), ","));
}

void require_of_shapes(Graph& graph, const Dim& condition, const std::string& before, const Shape& a,
                       const std::string& between, const Shape& b) {
  if (proves(condition)) return;
  Dims facts = a;
  facts.insert(facts.end(), b.begin(), b.end());
  require(graph, condition, before + placeholders(a) + between + placeholders(b), facts);
}

void require_broadcast(Graph& graph, const Dim& from, const Dim& to, const Shape& a, const Shape& b) {
  if (from == to || from == 1) return;
  require_of_shapes(graph, either(equal(from, to), equal(from, 1)), "cannot broadcast the shape ", a, " with ", b);
}

}  // namespace

Value reshape(Value x, Shape shape) {
  if (shape == x.shape()) return x;
  require_of_shapes(x.graph(), equal(x.size(), product(shape)), "cannot reshape ", x.shape(), " to ", shape);
  return view(op::Reshape{}, x, std::move(shape));
}

Value with_shape(Value x, const Shape& shape, const std::string& what) {
  if (shape == x.shape()) return x;
  if (std::ssize(shape) != x.rank())
    throw invalid("{} has the shape {}, but needs {}", what, to_string(x.shape()), to_string(shape));
  for (int i = 0; i < x.rank(); ++i)
    require_of_shapes(x.graph(), equal(x.dim(i), shape[i]), what + " has the shape ", x.shape(), ", but needs ", shape);
  return view(op::Reshape{}, x, shape);
}

Value with_dim(Value x, int axis, const Dim& extent, const std::string& what) {
  Shape shape = x.shape();
  shape[x.axis(axis)] = extent;
  return with_shape(x, shape, what);
}

Value merge_axes(Value x, int first, int last) {
  if (first < 0) first += x.rank();
  if (last < 0) last += x.rank();
  if (first < 0 || first > last || last > x.rank())
    throw invalid("there are no axes {} to {} in a tensor {}", first, last, to_string(x.type()));
  Shape shape = x.shape();
  const Dim merged = product({shape.begin() + first, shape.begin() + last});
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last), merged);
  return reshape(x, shape);
}

Value split_axis(Value x, int axis, const Shape& parts) {
  x = with_dim(x, axis, product(parts), "a tensor");
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + x.axis(axis)), parts.begin(), parts.end());
  return reshape(x, shape);
}

Value unsqueeze(Value x, int axis) {
  if (axis < -x.rank() - 1 || axis > x.rank())
    throw invalid("cannot add an axis {} to a tensor {}", axis, to_string(x.type()));
  if (axis < 0) axis += x.rank() + 1;
  return merge_axes(x, axis, axis);
}

Value squeeze(Value x, int axis) { return split_axis(x, axis, {}); }

Value transpose(Value x, std::vector<int> order) {
  const std::vector<int> identity = identity_order(x.rank());
  for (int& axis : order) axis = x.axis(axis);
  if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end()))
    throw invalid("[{}] is not an order of the axes of a tensor {}", fmt::join(order, ","), to_string(x.type()));
  if (order == identity) return x;
  Shape shape;
  for (const int axis : order) shape.push_back(x.dim(axis));
  return view(op::Transpose{std::move(order)}, x, std::move(shape));
}

Value move_axis(Value x, int from, int to) {
  std::vector<int> order = identity_order(x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Value swap_axes(Value x, int a, int b) {
  std::vector<int> order = identity_order(x.rank());
  std::swap(order[x.axis(a)], order[x.axis(b)]);
  return transpose(x, order);
}

Value slice(Value x, int axis, const Dim& start, const Dim& count, const Dim& step) {
  if (start == 0 && step == 1 && count == x.dim(axis)) return x;
  Shape shape = x.shape();
  shape[x.axis(axis)] = count;
  return view(op::Slice{x.axis(axis), start, count == 1 ? 1 : step}, x, std::move(shape));
}

Value flip(Value x, int axis) { return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1); }

Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b) {
  const Shape &longer = a.size() >= b.size() ? a : b, &shorter = a.size() >= b.size() ? b : a;
  Shape shape = longer;
  const std::size_t lead = longer.size() - shorter.size();
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    shape[lead + i] = broadcast(longer[lead + i], shorter[i]);
    for (const Dim& extent : {longer[lead + i], shorter[i]}) require_broadcast(graph, extent, shape[lead + i], a, b);
  }
  return shape;
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.rank() > std::ssize(shape))
    throw invalid("cannot broadcast the shape {} to {}", to_string(x.shape()), to_string(shape));
  Shape padded = x.shape();
  padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    require_broadcast(x.graph(), padded[i], shape[i], x.shape(), shape);
    // What cannot be 1 has just been checked to be equal.
    if (equal(padded[i], 1) == 0) padded[i] = shape[i];
  }
  if (padded != x.shape()) x = view(op::Reshape{}, x, padded);
  return padded == shape ? x : view(op::Broadcast{}, x, shape);
}

}  // namespace sofie
