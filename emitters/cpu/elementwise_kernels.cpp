// Copies, maps, gathers, scatters and the kernels that work along rows.
#include <algorithm>

#include "compiler/ir/expr.hpp"
#include "compiler/passes/estimate.hpp"
#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

void KernelWriter::write_copy() {
  // The destination's innermost axis is last. If the source's is another, the kernel gets both.
  Step step = step_;
  const Dims& strides = step_.inputs[0].strides;
  const int innermost = static_cast<int>(std::find(strides.begin(), strides.end(), 1) - strides.begin());
  const bool transposes = is_tuned() && is_float(step.inputs[0]) && innermost < step.outer - 1 && strides.back() != 0 &&
                          strides.back() != 1 && step.outputs[0].strides.back() == 1;
  if (transposes) {
    const AxisOrder order = with_innermost(with_innermost(row_major(step.outer), innermost), step.outer - 1);
    for_each_view(step, [&](View& view, bool) { view = view.permuted(order); });
  }
  routine_.with_outer_rank(step, 3, [&](const Step& box) {
    const View &x = box.inputs[0], &y = box.outputs[0];
    call("kernels/copy.hpp", transposes ? "transpose" : "copy<" + type(y) + ">",
         {worker(), braced(routine_.dims(y.shape)), strided(y, 3), strided(x, 3)});
  });
}

void KernelWriter::write(const op::CheckIndex& op) {
  with_outer_rank(2, [&](const Step& step) {
    const View &x = step.inputs[0], &y = step.outputs[0];
    call("kernels/indices.hpp", "check_indices<" + type(x) + ">",
         {dim(y.shape[0]), dim(y.shape[1]), dim(op.extent), grid(y), grid(x), bad_index_message()});
  });
}

void KernelWriter::write_gather() {
  with_outer_rank(2, [&](const Step& step) {
    const View &x = step.inputs[0], &indices = step.inputs[1], &y = step.outputs[0];
    if (is_float(y) && indices.strides[1] == 0 && x.strides[1] == 1 && y.strides[1] == 1)
      return call("kernels/gather.hpp", "gather_rows",
                  {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(x), dim(x.strides[2]), rows(indices)});
    call("kernels/gather.hpp", "gather_each<" + type(y) + ">",
         {dim(y.shape[0]), dim(y.shape[1]), grid(y), grid(x), dim(x.strides[2]), grid(indices)});
  });
}

void KernelWriter::write_scatter(Reduction reduction) {
  with_outer_rank(2, [&](const Step& step) {
    const View &indices = step.inputs[0], &updates = step.inputs[1], &y = step.outputs[0];
    if (is_float(y) && indices.strides[1] == 0 && updates.strides[1] == 1 && y.strides[1] == 1)
      return call(
          "kernels/scatter.hpp", "scatter_rows<" + reduction_name(reduction) + ">",
          {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), dim(y.strides[2]), rows(indices), rows(updates)});
    call("kernels/scatter.hpp", fmt::format("scatter_each<{}, {}>", reduction_name(reduction), type(y)),
         {dim(y.shape[0]), dim(y.shape[1]), grid(y), dim(y.strides[2]), grid(indices), grid(updates)});
  });
}

void KernelWriter::write(const op::Map& op) {
  // A single element is not worth a copy of the function for each instruction set.
  const bool in_vectors = is_vectorisable(op.expr) && step_.outer > 0;
  std::vector<DType> types;
  for (const View& x : step_.inputs) types.push_back(routine_.dtype(x));
  const std::string function =
      routine_.unit().functions.of(op.expr, types, in_vectors ? Functions::Form::vectors : Functions::Form::elements);
  with_outer_rank(2, [&](const Step& step) {
    const View& y = step.outputs[0];
    Strings arguments{dim(y.shape[0]), dim(y.shape[1]), rows(y)};
    if (in_vectors) arguments.insert(arguments.begin(), worker());
    for (const View& x : step.inputs) {
      const bool is_spaced = x.strides[1] != 0 && x.strides[1] != 1;
      const char* const kind = is_spaced ? "Spaced" : x.strides[1] == 0 ? "Repeated" : "Dense";
      arguments.push_back(fmt::format("rt::{}<{}>{}", kind, type(x), strided(x, is_spaced ? 2 : 1)));
    }
    call("kernels/map.hpp", fmt::format("{}<{}, {}>", in_vectors ? "map" : "map_each", function, type(y)), arguments);
  });
}

void KernelWriter::write(const op::Reduce& op) {
  const std::string reduction = reduction_name(op.reduction);
  with_outer_rank(2, [&](const Step& step) {
    const View &x = step.inputs[0], &y = step.outputs[0];
    if (is_float(y) && x.strides[2] == 1)
      return call("kernels/reduce.hpp", "reduce_along<" + reduction + ">",
                  {worker(), dim(y.shape[0]), dim(y.shape[1]), dim(x.shape[2]), grid(y), grid(x)});
    const std::string axis = braced(routine_.dims({x.shape[2], x.strides[2]}));
    if (is_float(y) && x.strides[1] == 1 && y.strides[1] == 1)
      return call("kernels/reduce.hpp", "reduce_across<" + reduction + ">",
                  {worker(), dim(y.shape[0]), dim(y.shape[1]), axis, rows(y), rows(x)});
    call("kernels/reduce.hpp", fmt::format("reduce_each<{}, {}>", reduction, type(y)),
         {dim(y.shape[0]), dim(y.shape[1]), axis, grid(y), grid(x)});
  });
}

void KernelWriter::write(const op::TopK& op) {
  with_outer_rank(1, [&](const Step& step) {
    const View &x = step.inputs[0], &values = step.outputs[0];
    if (is_tuned() && is_float(x) && values.shape[1] == 1)
      return call("kernels/top_one.hpp", op.largest ? "top_one<rt::Maximum>" : "top_one<rt::Minimum>",
                  {worker(), dim(x.shape[0]), ranking(op, step)});
    if (is_tuned() && is_float(x))
      return call("kernels/top_few.hpp", "top_few", {worker(), dim(x.shape[0]), ranking(op, step)});
    call("kernels/top_k.hpp", "top_k<" + type(x) + ">", {dim(x.shape[0]), ranking(op, step)});
  });
}

void KernelWriter::write(const op::Softmax& op) {
  with_outer_rank(1, [&](const Step& step) {
    const View& y = step.outputs[0];
    const std::int64_t length = y.shape[1].constant().value_or(0);
    if (is_tuned() && length > 0 && length <= 8 && estimate(y.shape[0]) >= 8)
      return call("kernels/short_softmax.hpp", fmt::format("short_softmax<{}, {}>", op.logarithm, length),
                  {worker(), dim(y.shape[0]), rows(y), rows(step.inputs[0])});
    call("kernels/softmax.hpp", fmt::format("softmax<{}>", op.logarithm),
         {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(step.inputs[0])});
  });
}

void KernelWriter::write(const op::Normalize& op) {
  with_outer_rank(1, [&](const Step& step) {
    const View& y = step.outputs[0];
    Strings arguments{worker(), dim(y.shape[0]),     dim(y.shape[1]), float_literal(static_cast<float>(op.epsilon)),
                      rows(y),  rows(step.inputs[0])};
    if (step.inputs.size() == 3) arguments.push_back(braced({pointer(step.inputs[1]), pointer(step.inputs[2])}));
    call("kernels/normalize.hpp", "normalize", arguments);
  });
}

}  // namespace sofie
