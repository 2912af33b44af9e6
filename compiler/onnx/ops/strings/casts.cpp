#include "compiler/onnx/ops/strings/casts.hpp"

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "runtime_templates/text/numbers.hpp"

namespace sofie::onnx {
namespace {

DType widest_of_its_kind(DType type) { return is_float(type) ? DType::f64 : type == DType::u64 ? type : DType::i64; }

/// `instance` gives the kernel for a zero of that type.
template <class Instance>
PortableKernel number_kernel(const std::string& name, DType type, const Instance& instance) {
  const auto make = [&](auto zero) {
    return portable_kernel(name, "runtime_templates/text/numbers.hpp", instance(zero));
  };
  PortableKernel kernel = type == DType::f64   ? make(0.0)
                          : type == DType::u64 ? make(std::uint64_t{})
                                               : make(std::int64_t{});
  kernel.needs_host = true;
  return kernel;
}

}  // namespace

StringTensor formatted(Value numbers, Digits digits) {
  const Value x = cast(numbers, widest_of_its_kind(numbers.dtype()));
  const Dim bytes = x.size() * sofie_runtime::number_room;
  require_addressable(x.graph(), bytes);
  const auto kernel =
      number_kernel("format_numbers", x.dtype(), []<class T>(T) { return sofie_runtime::format_numbers<T>; });
  const Values results = call(x.graph(), kernel, x.size(), {x}, {{DType::i64, x.shape()}, {DType::u8, {bytes}}},
                              {digits == Digits::six_decimals});
  return {results[0], results[1]};
}

Value parsed(const Node& n, const StringTensor& strings, ElementType type) {
  const DType wide = widest_of_its_kind(storage_type(type));
  const Shape& shape = strings.handles.shape();
  const auto kernel = number_kernel("parse_numbers", wide, []<class T>(T) { return sofie_runtime::parse_numbers<T>; });
  const Values results = call(n.graph(), kernel, strings.handles.size(), {strings.handles, strings.text},
                              {{wide, shape}, {DType::boolean, shape}});
  require_all(n, results[1], fmt::format("a string is not a number that can be read as {}", name_of(wide)));
  return results[0];
}

}  // namespace sofie::onnx
