// Matrix products and sliding windows.
#include "compiler/ir/graph.hpp"
#include "emitters/cuda/launch_writer.hpp"

namespace sofie {

namespace {

/// The view of the batch's first product.
View first_of_batch(const View& view, int batch_axes) {
  AxisOrder rest = row_major(view.rank());
  rest.erase(rest.begin(), rest.begin() + batch_axes);
  return view.permuted(rest);
}

}  // namespace

std::string LaunchWriter::batch(const Step& product) {
  const bool has_addend = product.computes<op::MatMul>()->finish.has_addend;
  Strings axes;
  for (int axis = 0; axis + 1 < product.outer; ++axis) {
    const View& y = product.outputs[0];
    const Dims steps{y.strides[axis], product.inputs[0].strides[axis], product.inputs[1].strides[axis],
                     has_addend ? product.inputs.back().strides[axis] : 0};
    axes.push_back(braced({dim(y.shape[axis]), braced(routine_.dims(steps))}));
  }
  return axes.empty() ? "{}" : braced({braced(axes)});
}

void LaunchWriter::write(const op::MatMul& op) {
  const Step step = with_product_rows(step_);
  const int row_axis = step.outer - 1;
  const View a = first_of_batch(step.inputs[0], row_axis), b = first_of_batch(step.inputs[1], step.outer),
             y = first_of_batch(step.outputs[0], row_axis);
  Strings arguments{braced(routine_.dims({y.shape[0], a.shape[1], y.shape[1]})), rows(y), grid(a), grid(b)};
  const Kernels kernels = routine_.unit().options.target.kernels;
  if (is_float(y) && kernels == Kernels::tuned) {
    arguments.push_back(finish(op.finish, step, row_axis));
  } else if (is_float(y)) {
    arguments.push_back(op.finish.has_bias ? pointer(step.inputs[2]) : "nullptr");
  }
  if (row_axis > 0) arguments.push_back(batch(step));

  if (!is_float(y)) return launch("reference.hpp", "Gemm_Ref<" + type(y) + ">", arguments);
  if (kernels == Kernels::tuned) return launch("dense.hpp", "dense", arguments);
  if (kernels == Kernels::reference) return launch("reference.hpp", "reference_product", arguments);
  routine_.unit().runtime.require("cuda/blas.hpp");
  arguments.insert(arguments.begin(), "worker.stream");
  const std::string library = routine_.unit().options.target.tf32 ? "Tf32Blas" : "Blas";
  routine_.out().list("worker.library.get<rt::gpu::" + library + ">().product(", arguments, ");");
}

void LaunchWriter::write(const op::Attention& op) {
  const std::vector<View>& inputs = step_.inputs;
  const View& y = step_.outputs[0];
  const bool has_mask = inputs.size() > 3;
  Strings axes;
  for (int axis = 0; axis < step_.outer; ++axis) {
    const Dims steps{y.strides[axis],
                     inputs[0].strides[axis],
                     inputs[1].strides[axis],
                     has_mask ? inputs[3].strides[axis] : 0,
                     0,
                     inputs[2].strides[axis]};
    axes.push_back(braced({dim(y.shape[axis]), braced(routine_.dims(steps))}));
  }
  const auto head = [&](const View& view) { return first_of_batch(view, step_.outer); };
  const View q = head(inputs[0]), v = head(inputs[2]);
  launch("attention.hpp", "attention",
         {braced(routine_.dims({q.shape[0], q.shape[1], v.shape[0], v.shape[1]})), rows(head(y)), grid(q),
          grid(head(inputs[1])), grid(v), has_mask ? rows(head(inputs[3])) : "{}", op.drops_nans ? "true" : "false",
          axes.empty() ? "{}" : braced({braced(axes)}), "worker.indices"});
}

void LaunchWriter::write_chain() {
  const Step first = padded(step_.blocks[0].front(), 1), last = padded(step_.blocks[0].back(), 1);
  const View& x = first.inputs[0];
  Strings arguments{dim(x.shape[0]), dim(x.shape[1]), rows(last.outputs[0]), grid(x)}, layers;
  for (const Step& step : step_.blocks[0]) {
    const Step layer = padded(step, 1);
    const View weights = first_of_batch(layer.inputs[1], 1);
    layers.push_back(
        braced({dim(weights.shape[1]), grid(weights), finish(layer.computes<op::MatMul>()->finish, layer, 0)}));
  }
  const std::string name = routine_.local("layers");
  routine_.unit().runtime.require("cuda/dense_chain.hpp");
  routine_.out().list("const rt::gpu::Layer " + name + "[] = {", layers, "};");
  arguments.push_back(name);
  launch("dense_chain.hpp", "dense_chain", arguments);
}

void LaunchWriter::write(const op::Conv& op) {
  const View &x = step_.inputs[0], &weights = step_.inputs[1], &y = step_.outputs[0];
  if (is_depthwise(*step_.node))
    return launch("channelwise.hpp", "depthwise_conv",
                  {geometry(op.window, x), lines(op.window), pixels(y), pointer(x), pixels(weights),
                   finish(op.finish, step_, 1)});
  launch("conv.hpp", "conv",
         {geometry(op.window, x), lines(op.window), dim(op.groups), dim(y.shape[2]), pixels(y), pointer(x),
          pointer(weights), finish(op.finish, step_, 1)});
}

void LaunchWriter::write(const op::Pool& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  launch("channelwise.hpp", fmt::format("pool<{}, {}>", reduction_name(op.reduction), type(y)),
         {geometry(op.window, x), lines(op.window), pixels(y), pointer(x)});
}

void LaunchWriter::write(const op::Unfold& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  launch("channelwise.hpp", "im2col<" + type(y) + ">",
         {geometry(op.window, x), lines(op.window), pixels(y), pointer(x)});
}

void LaunchWriter::write(const op::Fold& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  const View image = dense_view(y.buffer, y.shape, row_major(y.rank()));
  launch("fold.hpp", "col2im<" + type(y) + ">",
         {geometry(op.window, image), dim(y.shape[0]), pointer(y), braced({pointer(x), dim(x.shape[2])})});
}

}  // namespace sofie
