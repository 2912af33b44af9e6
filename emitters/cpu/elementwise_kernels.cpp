// Copies, maps, gathers, scatters and the kernels that work along rows.
#include <algorithm>
#include <span>

#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

namespace {

const char* const byte_operands = "kernels/byte_operands.hpp";

}  // namespace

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
  const auto* program = step.computes<op::RowProgram>();
  const bool has_floats = (program ? program->lanes() : lane_type(step.computes<op::Map>()->expr)) == DType::f32;
  for (const View& x : std::span(step.inputs.begin(), operands)) {
    const bool is_spaced = x.strides[1] != 0 && x.strides[1] != 1;
    const bool has_bytes = x.strides[1] == 1 && is_byte(routine_.unit().program.dtype(x)) && has_floats &&
                           !uses(cpu::map_each) && !routine_.unit().options.target.has_plain_loops();
    if (has_bytes) routine_.unit().runtime.require(byte_operands);
    const char* const kind = is_spaced ? "Spaced" : x.strides[1] == 0 ? "Repeated" : has_bytes ? "DenseBytes" : "Dense";
    arguments.push_back(x.rank() > 2 ? fmt::format("rt::Gathered<{}>{}", type(x),
                                                   braced({rows(x), dim(x.strides[2]), rows(*indices++)}))
                                     : fmt::format("rt::{}<{}>{}", kind, type(x), strided(x, is_spaced ? 2 : 1)));
  }
}

std::string KernelWriter::results(const View& y) {
  if (std::ranges::count(step_.kernel.arguments, TemplateArgument(cpu::clamped_byte)) == 0) return rows(y);
  routine_.unit().runtime.require(byte_operands);
  return braced({fmt::format("rt::clamped_bytes({})", pointer(y)), dim(y.strides[0])});
}

void KernelWriter::write(const op::Map& op) {
  call_for_each([&](const Step& step) -> Strings {
    const View& y = step.outputs[0];
    if (uses(cpu::map_bytes)) {
      const std::string table = routine_.unit().functions.table_of(op.expr);
      return {worker(), dim(y.shape[0]), dim(y.shape[1]), table, rows(y), grid(step.inputs[0])};
    }
    Strings arguments{dim(y.shape[0]), dim(y.shape[1]), Functions::constants_of(op.expr), results(y)};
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
    if (uses(cpu::sum_bytes)) return {worker(), dim(y.shape[0]), dim(y.shape[1]), axis, grid(y), grid(x)};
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
    Strings arguments{worker(), dim(shape[0]), dim(shape[1]), Functions::constants_of(op), results(step.outputs[0])};
    add_operands(arguments, step);
    return arguments;
  });
}

}  // namespace sofie
