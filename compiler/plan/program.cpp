#include "compiler/plan/program.hpp"

#include <algorithm>

namespace sofie {

bool Step::slides_window() const { return does<action::Compute>() && window_of(node->op) != nullptr; }

Dims Step::defines() const {
  if (const auto* assign = does<action::Assign>()) return assign->symbols;
  if (const auto* splice = does<action::Splice>()) return {splice->capacity};
  return does<action::Compute>() ? node->defines : Dims{};
}

Step padded(Step step, int outer) {
  for (; step.outer < outer; ++step.outer)
    for_each_view(step, [](View& view, bool) { view = view.with_axis(0, 1, 0); });
  return step;
}

Step at_row(Step step, const Dim& row) {
  --step.outer;
  for_each_view(step, [&](View& view, bool) {
    AxisOrder rest = row_major(view.rank());
    rest.erase(rest.begin());
    view = view.sliced(0, row, 1).permuted(rest);
  });
  return step;
}

Step reordered(Step step, const AxisOrder& order) {
  for_each_view(step, [&](View& view, bool) {
    AxisOrder axes = row_major(view.rank());
    std::copy(order.begin(), order.end(), axes.begin());
    view = view.permuted(axes);
  });
  return step;
}

int axis_with_stride(const Step& step, const View& view, const Dim& stride) {
  const auto first = view.strides.begin();
  return static_cast<int>(std::find(first, first + step.outer, stride) - first);
}

Step with_product_rows(Step step) {
  // If the right side or the bias changes along the last outer axis, each product has one row.
  const auto stays = [&](int i) { return step.inputs[i].strides[step.outer - 1] == 0; };
  if (step.outer > 0 && stays(1) && (!finish_of(step.node->op)->has_bias || stays(2))) return step;
  for_each_view(step, [&](View& view, bool) { view = view.with_axis(step.outer, 1, 0); });
  ++step.outer;
  return step;
}

Dim operations(const Step& step) {
  if (!step.does<action::Compute>() || step.outputs.empty() || step.inputs.empty()) return 0;
  const Dim read = product(step.inputs[0].shape), written = product(step.outputs[0].shape);
  if (step.multiplies_matrices()) return 2 * written * step.inputs[0].shape.back();
  if (step.computes<op::Attention>()) return 2 * (read + written) * step.inputs[1].shape.back();
  if (step.convolves()) return 2 * written * tap_count(*window_of(step.node->op)) * step.node->inputs[1].dim(-2);
  if (const auto* fold = step.computes<op::Fold>();
      fold && (step.kernel.is(cpu::fold) || step.kernel.is(cpu::transposed_conv))) {
    const Node& node = *step.node;
    const Dim depth = node.inputs.size() > 1 ? 2 * node.inputs[1].dim(0) : 1;
    const Dim of_image =
        product(positions(fold->window)) * tap_count(fold->window) * node.types[0].shape.back() * depth;
    return step.outputs[0].shape[0] * (step.inputs[0].rank() == std::ssize(node.types[0].shape)
                                           ? of_image
                                           : floor_div(of_image, node.types[0].shape[1]));
  }
  if (const auto* pool = step.computes<op::Pool>()) return written * tap_count(pool->window);
  const auto functions = [](const Expr& expr) {
    return std::ranges::count_if(expr.terms, [](const Expr::Term& term) { return !term.args.empty(); });
  };
  if (const auto* map = step.computes<op::Map>()) return written * functions(map->expr);
  if (const auto* program = step.computes<op::RowProgram>()) {
    std::int64_t per_element = 0;
    for (const op::RowProgram::Pass& pass : program->passes)
      if (pass.kind != op::RowProgram::Pass::numbers)
        per_element += functions(pass.expr) + (pass.kind == op::RowProgram::Pass::fold ? 1 : 0);
    const Shape& operand = step.inputs[0].shape;
    return per_element * product({operand.begin(), operand.begin() + step.outer + 1});
  }
  if (step.computes<op::Softmax>()) return 5 * read;
  if (step.computes<op::Reduce>() || step.computes<op::TopK>() || step.computes<op::Fold>()) return read;
  return 0;
}

}  // namespace sofie
