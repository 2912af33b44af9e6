// Copies, maps, gathers, scatters and the kernels that work along rows.
#include <span>

#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

void KernelWriter::write_copy() {
  call_for_each([&](const Step& box) -> Strings {
    const View &x = box.inputs[0], &y = box.outputs[0];
    return {worker(), braced(routine_.dims(y.shape)), strided(y, 3), strided(x, 3)};
  });
}

void KernelWriter::write(const op::CheckIndex& op) {
  call_for_each([&](const Step& step) -> Strings {
    const View &x = step.inputs[0], &y = step.outputs[0];
    return {dim(y.shape[0]), dim(y.shape[1]), dim(op.extent), grid(y), grid(x), bad_index_message()};
  });
}

void KernelWriter::write_gather() {
  call_for_each([&](const Step& step) -> Strings {
    const View &x = step.inputs[0], &indices = step.inputs[1], &y = step.outputs[0];
    if (uses(cpu::gather_rows))
      return {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(x), dim(x.strides[2]), rows(indices)};
    return {dim(y.shape[0]), dim(y.shape[1]), grid(y), grid(x), dim(x.strides[2]), grid(indices)};
  });
}

void KernelWriter::write_scatter() {
  call_for_each([&](const Step& step) -> Strings {
    const View &indices = step.inputs[0], &updates = step.inputs[1], &y = step.outputs[0];
    if (uses(cpu::scatter_rows))
      return {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), dim(y.strides[2]), rows(indices), rows(updates)};
    return {dim(y.shape[0]), dim(y.shape[1]), grid(y), dim(y.strides[2]), grid(indices), grid(updates)};
  });
}

void KernelWriter::add_operands(Strings& arguments, const Step& step) {
  const auto operands = step.inputs.begin() + std::ssize(step.node->inputs);
  auto indices = operands;
  for (const View& x : std::span(step.inputs.begin(), operands)) {
    const bool is_spaced = x.strides[1] != 0 && x.strides[1] != 1;
    const char* const kind = is_spaced ? "Spaced" : x.strides[1] == 0 ? "Repeated" : "Dense";
    arguments.push_back(x.rank() > 2 ? "rt::Gathered" + braced({rows(x), dim(x.strides[2]), rows(*indices++)})
                                     : fmt::format("rt::{}<{}>{}", kind, type(x), strided(x, is_spaced ? 2 : 1)));
  }
}

void KernelWriter::write(const op::Map& op) {
  call_for_each([&](const Step& step) {
    const View& y = step.outputs[0];
    Strings arguments{dim(y.shape[0]), dim(y.shape[1]), Functions::constants_of(op.expr), rows(y)};
    if (!uses(cpu::map_each)) arguments.insert(arguments.begin(), worker());
    add_operands(arguments, step);
    return arguments;
  });
}

void KernelWriter::write(const op::Reduce& /*op*/) {
  call_for_each([&](const Step& step) -> Strings {
    const View &x = step.inputs[0], &y = step.outputs[0];
    if (uses(cpu::reduce_along)) return {worker(), dim(y.shape[0]), dim(y.shape[1]), dim(x.shape[2]), grid(y), grid(x)};
    const std::string axis = braced(routine_.dims({x.shape[2], x.strides[2]}));
    if (uses(cpu::reduce_across)) return {worker(), dim(y.shape[0]), dim(y.shape[1]), axis, rows(y), rows(x)};
    return {dim(y.shape[0]), dim(y.shape[1]), axis, grid(y), grid(x)};
  });
}

void KernelWriter::write(const op::TopK& op) {
  call_for_each([&](const Step& step) {
    Strings arguments{dim(step.inputs[0].shape[0]), ranking(op, step)};
    if (!uses(cpu::top_k)) arguments.insert(arguments.begin(), worker());
    return arguments;
  });
}

void KernelWriter::write(const op::Softmax& /*op*/) {
  call_for_each([&](const Step& step) -> Strings {
    const View &x = step.inputs[0], &y = step.outputs[0];
    if (uses(cpu::short_softmax)) return {worker(), dim(y.shape[0]), rows(y), rows(x)};
    return {worker(), dim(y.shape[0]), dim(y.shape[1]), rows(y), rows(x)};
  });
}

void KernelWriter::write(const op::RowProgram& op) {
  call_for_each([&](const Step& step) {
    const Shape& shape = step.inputs[0].shape;
    Strings arguments{worker(), dim(shape[0]), dim(shape[1]), Functions::constants_of(op), rows(step.outputs[0])};
    add_operands(arguments, step);
    return arguments;
  });
}

}  // namespace sofie
