#include "compiler/onnx/import/narrow_codes.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/build.hpp"
#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/ops/common/look_up.hpp"

namespace sofie::onnx {
namespace {

/// The number that each code of a narrow type stands for.
Tensor values_by_code(ElementType type) {
  std::vector<double> values(std::size_t{1} << bits_of(type));
  for (std::size_t code = 0; code < values.size(); ++code)
    values[code] = decode_bytes(type, {}, std::string(1, static_cast<char>(code))).double_at(0);
  return Tensor::from_doubles(storage_type(type), {std::ssize(values)}, values);
}

}  // namespace

Value from_codes(Value codes, ElementType type) {
  return gather(constant(codes.graph(), values_by_code(type)), cast(codes, DType::i64), 0);
}

Value to_codes(Value x, ElementType type) {
  if (!is_float(x.dtype())) return cast(x, DType::u8) & ((1 << bits_of(type)) - 1);
  // By their bits, which tell the two zeros apart. A NaN becomes the first quiet one.
  const Tensor values = values_by_code(type);
  const auto bits = [](Value numbers) { return bit_cast(numbers, DType::i32); };
  const Value found = positions_among(bits(x), bits(constant(x.graph(), values)));
  const auto numbers = values.doubles();
  const auto first_nan =
      std::ranges::find_if(numbers, [](double value) { return std::isnan(value); }) - numbers.begin();
  return cast(where(apply(Fn::is_nan, {x}), first_nan + (type == ElementType::float8e5m2 ? 1 : 0), found), DType::u8);
}

}  // namespace sofie::onnx
