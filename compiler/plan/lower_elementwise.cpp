// The operators that can work in any layout. Their results take that of their main input, so transposes cost nothing
// until something needs a layout of its own.
#include <algorithm>

#include "compiler/ir/expr.hpp"
#include "compiler/passes/views.hpp"
#include "compiler/plan/lowering.hpp"

namespace sofie {

namespace {

AxisOrder main_order(const std::vector<View>& views, int rank) {
  const auto whole = std::find_if(views.begin(), views.end(), [](const View& view) { return !view.repeats(); });
  return whole == views.end() ? row_major(rank) : whole->order();
}

/// The last axis becomes a kernel's own, and an outer axis along which nothing moves takes its place.
View indexed_along_last(const View& data, const Dim& count) { return data.with_axis(data.rank() - 1, count, 0); }

}  // namespace

void Lowering::lower(const op::Concat& op) {
  if (const auto found = splices_.find(node_); found != splices_.end())
    return lower_splice(found->second.first, views_.at(found->second.second));
  std::vector<View> parts;
  for (int i = 0; i < std::ssize(node_->inputs); ++i) parts.push_back(input(i));
  const View whole = result(main_order(parts, parts[0].rank()));
  if (node_->stage != Stage::run &&
      std::all_of(parts.begin(), parts.end(), [&](const View& part) { return is_weight(part); }))
    program_.buffers[whole.buffer].kind = Buffer::Kind::weight;
  Dim start = 0;
  for (const View& part : parts) {
    copy_into(whole.sliced(op.axis, start, part.shape[op.axis]), part, true);
    start = start + part.shape[op.axis];
  }
}

void Lowering::lower(const op::CheckIndex& /*op*/) {
  compute({input(0)}, {result(input(0).order())}, input(0).order());
}

void Lowering::lower(const op::Gather& op) {
  View data = input(0), indices = input(1);
  const AxisOrder order = with_axis_replaced(data.order(), op.axis, indices.rank());
  const Shape& shape = node_->types[0].shape;
  data = data.permuted(with_innermost(row_major(data.rank()), op.axis));
  const int last = op.axis + indices.rank();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    View& unmoved = axis >= op.axis && axis < last ? data : indices;
    unmoved = unmoved.with_axis(axis, shape[axis], 0);
  }
  compute({data, indices}, {result(order)}, order);
}

void Lowering::lower(const op::GatherElements& /*op*/) {
  const AxisOrder order = input(0).order();
  compute({indexed_along_last(input(0), input(1).shape.back()), input(1)}, {result(order)}, order);
}

void Lowering::lower(const op::Scatter& /*op*/) {
  const View y = dense_result();
  const View& updates = input(2);
  if (node_->stage != Stage::run && is_weight(input(0)) && is_weight(input(1)) && is_weight(updates))
    program_.buffers[y.buffer].kind = Buffer::Kind::weight;
  copy_into(y, input(0), false);
  View indices = input(1);
  for (int axis = 1; axis < y.rank(); ++axis) indices = indices.with_axis(axis, y.shape[axis], 0);
  const View target = y.permuted(with_innermost(row_major(y.rank()), 0)).with_axis(0, updates.shape[0], 0);
  compute({indices, updates}, {target}, row_major(y.rank()));
}

void Lowering::lower(const op::ScatterElements& /*op*/) {
  const AxisOrder order = main_order({input(2), input(0)}, input(0).rank());
  const View y = result(order);
  if (node_->stage != Stage::run && is_weight(input(0)) && is_weight(input(1)) && is_weight(input(2)))
    program_.buffers[y.buffer].kind = Buffer::Kind::weight;
  copy_into(y, input(0), false);
  compute({input(1), input(2)}, {indexed_along_last(y, input(1).shape.back())}, order);
}

void Lowering::lower(const op::Map& op) {
  std::vector<View> operands;
  for (int i = 0; i < std::ssize(node_->inputs); ++i) operands.push_back(input(i));
  const Shape& shape = node_->types[0].shape;
  const AxisOrder order = main_order(operands, static_cast<int>(shape.size()));

  // Vectors would have to be filled lane by lane. A copy pays if it is read many times, or is a fast transposition.
  const auto innermost = std::find_if(order.rbegin(), order.rend(), [&](int axis) { return shape[axis] != 1; });
  const bool in_vectors =
      innermost != order.rend() && lane_type(op.expr) && !target_.has_plain_loops() && !target_.is_gpu();
  if (in_vectors)
    for (View& operand : operands) {
      const Dim& step = operand.strides[*innermost];
      if (step.bounds().low >= 0 && step.bounds().high <= 1) continue;
      const bool is_transposed = std::count(operand.strides.begin(), operand.strides.end(), 1) > 0;
      if (operand.repeats() || is_weight(operand) || is_transposed) operand = compacted(operand, order);
    }
  // Without its gaps, a slice of short rows is one long row, and a costly function wastes no lanes.
  const bool is_best_flat =
      in_vectors && operands.size() == 1 && is_costly(op.expr) && shape[*innermost].bounds().high < 16;
  if (is_best_flat && !operands[0].permuted(order).is_dense()) operands[0] = copied(operands[0], order);
  View y = result(order);
  if (is_best_flat) y.needs = View::Needs::no_gaps;
  compute(std::move(operands), {y}, order);
}

void Lowering::lower(const op::Reduce& op) {
  const View& x = input(0);
  const AxisOrder order = with_axis_replaced(x.order(), op.axis, 0);
  compute({x.permuted(with_innermost(row_major(x.rank()), op.axis))}, {result(order)}, order);
}

void Lowering::lower_along_rows() {
  const View x = with_contiguous_rows(input(0));
  AxisOrder order = with_innermost(x.order(), x.rank() - 1);
  std::vector<View> outputs;
  for (int i = 0; i < std::ssize(node_->types); ++i) outputs.push_back(result(order, i));
  order.pop_back();
  compute({x}, std::move(outputs), order);
}

void Lowering::lower(const op::TopK& /*op*/) { lower_along_rows(); }
void Lowering::lower(const op::Softmax& /*op*/) { lower_along_rows(); }

void Lowering::lower(const op::RowProgram& /*op*/) {
  const int last = input(0).rank() - 1;
  std::vector<View> operands;
  for (int i = 0; i < std::ssize(node_->inputs); ++i) {
    // A row's single number repeats along it.
    const View x = input(i).rank() == last ? input(i).with_axis(last, input(0).shape[last], 0) : input(i);
    const Bounds step = x.strides[last].bounds();
    operands.push_back(step.low >= 0 && step.high <= 1 ? x : with_contiguous_rows(x));
  }
  const AxisOrder whole = with_innermost(main_order(operands, last + 1), last), outer(whole.begin(), whole.end() - 1);
  compute(std::move(operands), {result(node_->result().rank() == last ? outer : whole)}, outer);
}

}  // namespace sofie
