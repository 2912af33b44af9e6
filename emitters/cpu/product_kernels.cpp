// Matrix products and sliding windows.
#include "compiler/passes/convolutions.hpp"
#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

void KernelWriter::write_pack() {
  const bool is_weight = routine_.unit().program.buffers[step_.outputs[0].buffer].kind == Buffer::Kind::weight;
  with_outer_rank(0, [&](const Step& step) {
    const View& b = step.inputs[0];
    call("product/pack.hpp", is_weight ? "pack_weights" : "pack",
         {worker(), dim(b.shape[0]), dim(b.shape[1]), pointer(step.outputs[0]), grid(b)});
  });
}

void KernelWriter::write(const op::MatMul& op) {
  const Kernels kernels = routine_.unit().options.kernels;
  routine_.with_outer_rank(with_product_rows(step_), 1, [&](const Step& step) {
    const View &a = step.inputs[0], &b = step.inputs[1], &y = step.outputs[0];
    const std::string shape = braced(routine_.dims({y.shape[0], a.shape[1], y.shape[1]}));
    if (is_float(y) && kernels == Kernels::tuned)
      return call("product/dense.hpp", "dense",
                  {worker(), shape, rows(y), grid(a), pointer(b), finish(op.finish, step, 0)});

    Strings arguments{shape, rows(y), grid(a), grid(b.permuted({1, 2}))};
    if (!is_float(y)) return call("product/plain.hpp", "plain_product<" + type(y) + ">", arguments);
    arguments.insert(arguments.begin(), worker());
    if (op.finish.has_bias) arguments.push_back(pointer(step.inputs[2]));
    routine_.unit().runtime.require(kernels == Kernels::blas ? "product/blas.hpp" : "product/reference.hpp");
    call("product/through_blas.hpp",
         fmt::format("product_through<rt::{}Routines>", kernels == Kernels::blas ? "Blas" : "Reference"), arguments);
  });
}

void KernelWriter::write(const op::Conv& op) {
  const View &x = step_.inputs[0], &weights = step_.inputs[1], &y = step_.outputs[0];
  if (is_depthwise(*step_.node))
    return call("window/channelwise.hpp", "depthwise_conv",
                {worker(), geometry(op.window, x), lines(op.window), pixels(y), pointer(x), pixels(weights),
                 finish(op.finish, step_, 1)});
  call("window/conv.hpp", "conv",
       {worker(), geometry(op.window, x), lines(op.window), dim(op.groups), dim(y.shape[2]), pixels(y), pointer(x),
        pointer(weights), finish(op.finish, step_, 1)});
}

void KernelWriter::write(const op::Pool& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  if (is_tuned() && is_float(y))
    return call("window/channelwise.hpp", "pool<" + reduction_name(op.reduction) + ">",
                {worker(), geometry(op.window, x), lines(op.window), pixels(y), pointer(x)});
  call("window/plain.hpp", fmt::format("plain_pool<{}, {}>", reduction_name(op.reduction), type(y)),
       {geometry(op.window, x), lines(op.window), pixels(y), pointer(x)});
}

void KernelWriter::write(const op::Unfold& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  call("window/plain.hpp", "im2col<" + type(y) + ">",
       {geometry(op.window, x), lines(op.window), pixels(y), pointer(x)});
}

void KernelWriter::write(const op::Fold& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  const View image = dense_view(y.buffer, y.shape, row_major(y.rank()));
  Strings arguments{geometry(op.window, image), dim(y.shape[0]), pointer(y), braced({pointer(x), dim(x.shape[2])})};
  if (!is_tuned() || !is_float(y)) return call("window/plain.hpp", "col2im<" + type(y) + ">", arguments);
  arguments.insert(arguments.begin(), worker());
  call("window/fold.hpp", "fold", arguments);
}

}  // namespace sofie
