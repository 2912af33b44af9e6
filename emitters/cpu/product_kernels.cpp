// Matrix products and sliding windows.
#include "compiler/passes/estimate.hpp"
#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

namespace {

/// The template arguments for runtime_templates/window/overlapping.hpp, if its tiles suit the window.
std::optional<std::string> overlap_of(const Window& window) {
  if (window.empty() || window.size() > 2) return std::nullopt;
  const WindowAxis& last = window.back();
  if (last.taps > 7 || last.stride > 2 || last.stride >= last.taps || last.dilation != 1 ||
      estimate(last.positions) < 5)
    return std::nullopt;
  return fmt::format("{}, {}, {}", window.size(), last.taps, last.stride);
}

}  // namespace

void KernelWriter::write_pack() {
  const bool is_weight = routine_.unit().program.buffers[step_.outputs[0].buffer].kind == Buffer::Kind::weight;
  with_outer_rank(0, [&](const Step& step) {
    const View& b = step.inputs[0];
    if (const int tile = step.does<action::Pack>()->winograd_tile; tile > 0)
      return call("window/winograd.hpp", fmt::format("pack_winograd<{}>", tile),
                  {worker(), dim(floor_div(b.shape[0], 9)), dim(b.shape[1]), pointer(step.outputs[0]), pointer(b)});
    call("product/pack.hpp", is_weight ? "pack_weights" : "pack",
         {worker(), dim(b.shape[0]), dim(b.shape[1]), pointer(step.outputs[0]), grid(b)});
  });
}

void KernelWriter::write(const op::MatMul& op) {
  const Kernels kernels = routine_.unit().options.target.kernels;
  routine_.with_outer_rank(with_product_rows(step_), 1, [&](const Step& step) {
    const View &a = step.inputs[0], &b = step.inputs[1], &y = step.outputs[0];
    const std::string shape = braced(routine_.dims({y.shape[0], a.shape[1], y.shape[1]}));
    if (is_float(y) && kernels == Kernels::tuned)
      return call("product/dense.hpp", "dense",
                  {worker(), shape, rows(y), grid(a), pointer(b), finish(op.finish, step, 0)});

    if (routine_.dtype(y) == DType::f64 && is_tuned())
      return call("product/doubles.hpp", "product_of_doubles",
                  {worker(), shape, rows(y), grid(a), rows(b.permuted({1, 2}))});

    Strings arguments{shape, rows(y), grid(a), grid(b.permuted({1, 2}))};
    if (!is_float(y)) return call("product/plain.hpp", "plain_product<" + type(y) + ">", arguments);
    arguments.insert(arguments.begin(), worker());
    if (op.finish.has_bias) arguments.push_back(pointer(step.inputs[2]));
    routine_.unit().runtime.require(kernels == Kernels::blas ? "product/blas.hpp" : "product/reference.hpp");
    call("product/through_blas.hpp",
         fmt::format("product_through<rt::{}Routines>", kernels == Kernels::blas ? "Blas" : "Reference"), arguments);
  });
}

void KernelWriter::write(const op::Attention& op) {
  with_outer_rank(0, [&](const Step& step) {
    const View &q = step.inputs[0], &v = step.inputs[2], &y = step.outputs[0];
    call("kernels/attention.hpp", "attention",
         {worker(), braced(routine_.dims({q.shape[0], q.shape[1], v.shape[0], v.shape[1]})), rows(y), grid(q),
          grid(step.inputs[1]), grid(v), step.inputs.size() > 3 ? rows(step.inputs[3]) : "{}",
          op.drops_nans ? "true" : "false"});
  });
}

void KernelWriter::write(const op::Conv& op) {
  const View &x = step_.inputs[0], &weights = step_.inputs[1], &y = step_.outputs[0];
  const ConvMethod method = step_.does<action::Compute>()->method;
  const auto convolve = [&](const std::string& file, const std::string& function, const Dims& sizes,
                            const std::string& filter) {
    Strings arguments{worker(), geometry(op.window, x), lines(op.window)};
    for (const Dim& size : sizes) arguments.push_back(dim(size));
    arguments.insert(arguments.end(), {pixels(y), pointer(x), filter, finish(op.finish, step_, 1)});
    call("window/" + file, function, arguments);
  };
  if (method == ConvMethod::direct) return convolve("conv.hpp", "conv", {op.groups, y.shape[2]}, pointer(weights));
  if (const auto overlap = overlap_of(op.window); overlap && method == ConvMethod::depthwise)
    return convolve("overlapping.hpp", "overlapping_depthwise_conv<" + *overlap + ">", {}, pixels(weights));
  if (method == ConvMethod::depthwise) return convolve("channelwise.hpp", "depthwise_conv", {}, pixels(weights));
  if (method == ConvMethod::few_outputs)
    return convolve("few_outputs.hpp", fmt::format("few_outputs_conv<{}>", y.shape[2]), {}, pointer(weights));
  convolve("winograd.hpp", fmt::format("winograd_conv<{}>", winograd_tile(method)), {y.shape[2]}, pointer(weights));
}

void KernelWriter::write(const op::Pool& op) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  const std::string reduction = reduction_name(op.reduction);
  Strings arguments{geometry(op.window, x), lines(op.window), pixels(y), pointer(x)};
  if (!is_tuned() || !is_float(y))
    return call("window/plain.hpp", fmt::format("plain_pool<{}, {}>", reduction, type(y)), arguments);
  arguments.insert(arguments.begin(), worker());
  if (const auto overlap = overlap_of(op.window))
    return call("window/overlapping.hpp", fmt::format("overlapping_pool<{}, {}>", *overlap, reduction), arguments);
  call("window/channelwise.hpp", "pool<" + reduction + ">", arguments);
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
