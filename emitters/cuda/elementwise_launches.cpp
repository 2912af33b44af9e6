// Copies, maps, gathers, scatters and the kernels that work along rows.
#include "emitters/cuda/launch_writer.hpp"

namespace sofie {

std::string LaunchWriter::box() {
  const Shape& shape = step_.outputs[0].shape;
  return fmt::format("rt::gpu::Box<{}>{{{}}}", step_.outer,
                     braced(routine_.dims({shape.begin(), shape.begin() + step_.outer})));
}

std::string LaunchWriter::tensor(const View& view) {
  const std::string data = pointer(view),
                    strides = braced(routine_.dims({view.strides.begin(), view.strides.begin() + step_.outer}));
  return fmt::format("rt::gpu::Strided<{}{}, {}>{{{}, {}}}", &view == &step_.outputs[0] ? "" : "const ", type(view),
                     step_.outer, data, strides);
}

void LaunchWriter::write_copy() { launch({box(), tensor(step_.outputs[0]), tensor(step_.inputs[0])}); }

void LaunchWriter::write(const op::CheckIndex& op) {
  call({worker(), box(), tensor(step_.outputs[0]), tensor(step_.inputs[0]), dim(op.extent), bad_index_message()},
       "gpu::");
}

void LaunchWriter::write_gather() {
  const View& x = step_.inputs[0];
  launch({box(), tensor(step_.outputs[0]), tensor(x), dim(x.strides.back()), tensor(step_.inputs[1])});
}

void LaunchWriter::write_scatter() {
  const View& y = step_.outputs[0];
  call({worker(), box(), tensor(y), dim(y.strides.back()), tensor(step_.inputs[0]), tensor(step_.inputs[1])}, "gpu::");
}

void LaunchWriter::write(const op::Map& op) {
  Strings arguments{box(), Functions::constants_of(op.expr), tensor(step_.outputs[0])};
  for (const View& x : step_.inputs) arguments.push_back(tensor(x));
  launch(arguments);
}

void LaunchWriter::write(const op::Reduce& /*op*/) {
  const View &x = step_.inputs[0], &y = step_.outputs[0];
  launch({dim(y.shape[0]), dim(y.shape[1]),
          uses(gpu::reduce_along) ? dim(x.shape[2]) : braced(routine_.dims({x.shape[2], x.strides[2]})), grid(y),
          grid(x)});
}

void LaunchWriter::write(const op::TopK& op) { launch({dim(step_.inputs[0].shape[0]), ranking(op, step_)}); }

void LaunchWriter::write(const op::Softmax& /*op*/) {
  const View& y = step_.outputs[0];
  launch({dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(step_.inputs[0])});
}

void LaunchWriter::write(const op::RowProgram& op) {
  const Shape& shape = step_.inputs[0].shape;
  const int axes = step_.outer - 1;
  const View& y = step_.outputs[0];
  Strings arguments{dim(shape[axes]), dim(shape.back()), Functions::constants_of(op)};
  if (uses(gpu::batched_row_program)) {
    arguments.insert(arguments.begin(), head_axes(axes));
    arguments.push_back(heads(y.rank() > step_.outer ? y : y.with_axis(y.rank(), 1, 0), axes));
    for (const View& x : step_.inputs) arguments.push_back(heads_of_operand(x, axes));
  } else {
    arguments.push_back(rows(y));
    for (const View& x : step_.inputs) arguments.push_back(fmt::format("rt::Grid<const {}>{}", type(x), grid(x)));
  }
  launch(arguments);
}

}  // namespace sofie
