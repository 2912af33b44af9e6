// The sources, the checks and the portable kernels.
#include "emitters/cpu/kernel_writer.hpp"

#include "compiler/ir/byte_product.hpp"
#include "emitters/weights/weights.hpp"

namespace sofie {

void KernelWriter::write() {
  if (step_.does<action::Copy>()) return write_copy();
  if (step_.does<action::Pack>() && is_byte_product(*step_.node)) return write_pack_bytes();
  if (step_.does<action::Pack>()) return write_pack();
  if (const auto* read = step_.does<action::ReadPart>()) return write_read_part(*read);
  if (const auto* part = step_.does<action::PackPart>()) return write_pack_part(*part);
  std::visit([this](const auto& op) { write(op); }, step_.node->op);
}

void KernelWriter::write(const op::Constant& op) {
  const std::size_t offset = routine_.unit().constants.embed(op.value);
  call({pointer(step_.outputs[0]), fmt::format("weight_bytes() + {}", offset),
        fmt::format("{}", op.value.bytes().size())});
}

void KernelWriter::write(const op::Parameter& op) {
  Strings arguments = stored_tensor(routine_, op);
  arguments.push_back(pointer(step_.outputs[0]));
  if (op.table) arguments.push_back(table_checker(routine_.unit(), *op.table));
  routine_.out().list(op.table ? "file.read_table(" : "file.read(", arguments, ");");
}

void KernelWriter::write_read_part(const action::ReadPart& read) {
  if (read.is_first) routine_.out().list("file.seek(", stored_tensor(routine_, *step_.node->as<op::Parameter>()), ");");
  routine_.out().line("file.read_next({}, {});", pointer(step_.outputs[0]), dim(step_.outputs[0].shape[0]));
}

void KernelWriter::write_pack_part(const action::PackPart& part) {
  const View& b = step_.inputs[0];
  if (uses(cpu::pack_scales))
    return call({dim(part.depth), dim(part.columns), pointer(step_.outputs[0]), grid(b), grid(step_.inputs[1])});
  call({worker(), dim(part.depth), dim(part.columns), pointer(step_.outputs[0]),
        braced(routine_.dims({part.first_row, part.first_row + b.shape[0]})),
        braced(routine_.dims({part.first_column, part.first_column + b.shape[1]})), grid(b)});
}

void KernelWriter::write(const op::DimValues& op) {
  const View& y = step_.outputs[0];
  const Strings values = routine_.dims(op.values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string position = dim(y.offset + static_cast<std::int64_t>(i));
    routine_.out().line("{}[{}] = static_cast<{}>({});", routine_.buffer(y.buffer), position, type(y), values[i]);
  }
}

void KernelWriter::write(const op::Iota& /*op*/) { call({dim(step_.outputs[0].shape[0]), pointer(step_.outputs[0])}); }

void KernelWriter::write(const op::RandomKey& /*op*/) {
  routine_.unit().is_random = true;
  routine_.out().line("*({}) = context.random.next();", pointer(step_.outputs[0]));
}

void KernelWriter::write(const op::Kernel& op) {
  if (uses(cpu::custom)) return write_custom(op);
  Strings arguments{braced(routine_.dims({step_.first_row, step_.first_row + step_.outputs[0].shape[0]}))};
  for_each_view(step_, [&](const View& view, bool) { arguments.push_back(pointer(view)); });
  for (const Dim& argument : op.arguments) arguments.push_back(dim(argument));
  call(arguments);
}

void KernelWriter::write_custom(const op::Kernel& op) {
  Strings arguments;
  for (std::size_t i = 0; i < step_.inputs.size(); ++i) {
    const View& x = step_.inputs[i];
    const std::string data = fmt::format("static_cast<const {}*>({})", type(x), pointer(x));
    arguments.push_back(step_.node->inputs[i].rank() == 0 ? "*" + data : data);
  }
  for (const View& y : step_.outputs) arguments.push_back(pointer(y));
  for (const Dim& size : op.arguments) arguments.push_back(fmt::format("static_cast<std::size_t>({})", dim(size)));
  routine_.out().list((op.function.name.starts_with("::") ? "" : "::") + op.function.name + "(", arguments, ");");
}

void KernelWriter::write(const op::ReadDims& /*op*/) {
  const View& x = step_.inputs[0];
  for (std::int64_t i = 0; i < std::ssize(step_.node->defines); ++i) {
    const std::string position = dim(x.offset + i), source = routine_.buffer(x.buffer);
    routine_.out().line("{} = {}[{}];", routine_.symbol(step_.node->defines[i]), source, position);
  }
}

}  // namespace sofie
