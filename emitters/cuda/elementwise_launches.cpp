// Copies, maps, gathers, scatters and the kernels that work along rows.
#include <algorithm>

#include "emitters/cuda/launch_writer.hpp"

namespace sofie {

namespace {

/// With its outer axes in that order.
Step reordered(Step step, const AxisOrder& order) {
  for_each_view(step, [&](View& view, bool) {
    AxisOrder axes = row_major(view.rank());
    std::copy(order.begin(), order.end(), axes.begin());
    view = view.permuted(axes);
  });
  return step;
}

/// The first outer axis along which the view has that stride, or else the number of outer axes.
int axis_with_stride(const Step& step, const View& view, const Dim& stride) {
  const auto first = view.strides.begin();
  return static_cast<int>(std::find(first, first + step.outer, stride) - first);
}

}  // namespace

std::string LaunchWriter::box(const Step& step) {
  const Shape& shape = step.outputs[0].shape;
  return fmt::format("rt::gpu::Box<{}>{{{}}}", step.outer,
                     braced(routine_.dims({shape.begin(), shape.begin() + step.outer})));
}

std::string LaunchWriter::tensor(const Step& step, const View& view) {
  const std::string data = pointer(view),
                    strides = braced(routine_.dims({view.strides.begin(), view.strides.begin() + step.outer}));
  return fmt::format("rt::gpu::Strided<{}{}, {}>{{{}, {}}}", &view == &step.outputs[0] ? "" : "const ", type(view),
                     step.outer, data, strides);
}

void LaunchWriter::write_copy() {
  Step step = padded(step_, 1);
  // The destination's innermost axis is last. If the source's is another, it comes just before.
  const int last = step.outer - 1, innermost = axis_with_stride(step, step.inputs[0], 1);
  const Dim across = step.inputs[0].strides[last];
  const bool transposes = is_tuned() && is_float(step.inputs[0]) && innermost < last && across != 0 && across != 1 &&
                          step.outputs[0].strides[last] == 1;
  if (transposes) step = reordered(step, with_innermost(with_innermost(row_major(step.outer), innermost), last));
  launch("copy.hpp", transposes ? "transpose" : "copy",
         {box(step), tensor(step, step.outputs[0]), tensor(step, step.inputs[0])});
}

void LaunchWriter::write(const op::CheckIndex& op) {
  const Step step = padded(step_, 1);
  call("cuda/indices.hpp", "gpu::check_indices",
       {worker(), box(step), tensor(step, step.outputs[0]), tensor(step, step.inputs[0]), dim(op.extent),
        bad_index_message()});
}

void LaunchWriter::write_gather() {
  const Step step = padded(step_, 1);
  const View& x = step.inputs[0];
  launch(
      "indices.hpp", "gather",
      {box(step), tensor(step, step.outputs[0]), tensor(step, x), dim(x.strides.back()), tensor(step, step.inputs[1])});
}

void LaunchWriter::write_scatter(Reduction reduction) {
  // The updates are ordered along the axis on which the target stands still. A single update has lost that axis.
  const bool is_single = axis_with_stride(step_, step_.outputs[0], 0) == step_.outer;
  Step step = padded(step_, step_.outer + (is_single ? 1 : 0));
  const int ordered = axis_with_stride(step, step.outputs[0], 0);
  AxisOrder order, sharing;
  for (int axis = 0; axis < step.outer; ++axis)
    if (axis != ordered) (step.inputs[0].strides[axis] == 0 ? sharing : order).push_back(axis);
  const std::string function = fmt::format("gpu::scatter<{}, {}>", reduction_name(reduction), order.size());
  order.push_back(ordered);
  order.insert(order.end(), sharing.begin(), sharing.end());
  step = reordered(step, order);

  const View& y = step.outputs[0];
  call("cuda/scatter.hpp", function,
       {worker(), box(step), tensor(step, y), dim(y.strides.back()), tensor(step, step.inputs[0]),
        tensor(step, step.inputs[1])});
}

std::string LaunchWriter::element_function(const Step& step) {
  std::vector<DType> types;
  for (const View& x : step.inputs) types.push_back(routine_.dtype(x));
  return routine_.unit().functions.of(step.computes<op::Map>()->expr, types, Functions::Form::elements);
}

void LaunchWriter::write(const op::Map& /*op*/) {
  const Step step = padded(step_, 1);
  Strings arguments{box(step), tensor(step, step.outputs[0])};
  for (const View& x : step.inputs) arguments.push_back(tensor(step, x));
  launch("map.hpp", "map<" + element_function(step) + ">", arguments);
}

void LaunchWriter::write(const op::Reduce& op) {
  const Step step = padded(step_, 2);
  const View &x = step.inputs[0], &y = step.outputs[0];
  const std::string reduction = reduction_name(op.reduction);
  // The two orders of arithmetic are chosen as on the CPU.
  if (is_float(y) && x.strides[2] == 1)
    return launch("reduce.hpp", "reduce_along<" + reduction + ">",
                  {dim(y.shape[0]), dim(y.shape[1]), dim(x.shape[2]), grid(y), grid(x)});
  launch("reduce.hpp", fmt::format("reduce_each<{}, {}>", reduction, type(y)),
         {dim(y.shape[0]), dim(y.shape[1]), braced(routine_.dims({x.shape[2], x.strides[2]})), grid(y), grid(x)});
}

void LaunchWriter::write(const op::TopK& op) {
  const Step step = padded(step_, 1);
  launch("top_k.hpp", "top_k<" + type(step.inputs[0]) + ">", {dim(step.inputs[0].shape[0]), ranking(op, step)});
}

void LaunchWriter::write(const op::Softmax& op) {
  const Step step = padded(step_, 1);
  const View& y = step.outputs[0];
  launch("softmax.hpp", fmt::format("softmax<{}>", op.logarithm),
         {dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(step.inputs[0])});
}

void LaunchWriter::write(const op::Normalize& op) {
  const Step step = padded(step_, 1);
  const View& y = step.outputs[0];
  Strings arguments{dim(y.shape[0]), dim(y.shape[1]), float_literal(static_cast<float>(op.epsilon)), rows(y),
                    rows(step.inputs[0])};
  if (step.inputs.size() == 3) arguments.push_back(braced({pointer(step.inputs[1]), pointer(step.inputs[2])}));
  launch("normalize.hpp", "normalize", arguments);
}

}  // namespace sofie
