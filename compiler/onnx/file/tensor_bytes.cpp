#include "compiler/onnx/file/tensor_bytes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/ir/error.hpp"
#include "compiler/ir/limits.hpp"

namespace sofie::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are copied from the file as they are");

/// The finite number that a sign bit, an exponent and a mantissa spell.
float finite_value(int code, int exponent_bits, int mantissa_bits, int bias) {
  const int mantissa = code & ((1 << mantissa_bits) - 1);
  const int exponent = (code >> mantissa_bits) & ((1 << exponent_bits) - 1);
  const int significand = exponent == 0 ? mantissa : mantissa + (1 << mantissa_bits);
  const float magnitude = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits);
  return code >> (exponent_bits + mantissa_bits) ? -magnitude : magnitude;
}

float narrow_value(ElementType type, int code) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN(), infinity = std::numeric_limits<float>::infinity();
  const int magnitude = code & 0x7f;
  switch (type) {
    case ElementType::float8e4m3fn:
      return magnitude == 0x7f ? nan : finite_value(code, 4, 3, 7);
    case ElementType::float8e4m3fnuz:
      return code == 0x80 ? nan : finite_value(code, 4, 3, 8);
    case ElementType::float8e5m2:
      if (magnitude == 0x7c) return code == magnitude ? infinity : -infinity;
      return magnitude > 0x7c ? nan : finite_value(code, 5, 2, 15);
    case ElementType::float8e5m2fnuz:
      return code == 0x80 ? nan : finite_value(code, 5, 2, 16);
    case ElementType::float8e8m0:
      return code == 0xff ? nan : std::ldexp(1.0f, code - 127);
    case ElementType::float4e2m1:
      return finite_value(code, 2, 1, 1);
    case ElementType::float6e2m3:
      return finite_value(code, 2, 3, 1);
    case ElementType::float6e3m2:
      return finite_value(code, 3, 2, 3);
    case ElementType::int4:
      return static_cast<float>(code < 8 ? code : code - 16);
    case ElementType::int2:
      return static_cast<float>(code < 2 ? code : code - 4);
    case ElementType::boolean:
      return code == 0 ? 0.0f : 1.0f;
    default:
      return static_cast<float>(code);
  }
}

/// Looks up each element, of at most 8 bits, in a table of all its values.
template <class T>
void widen(ElementType type, std::string_view bytes, int pitch, std::span<T> values) {
  const int mask = (1 << bits_of(type)) - 1;
  std::array<T, 256> table{};
  for (int code = 0; code <= mask; ++code) table[code] = static_cast<T>(narrow_value(type, code));
  const auto byte_with = [&](std::size_t bit) { return static_cast<unsigned char>(bytes[bit / 8]); };
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t first = i * pitch;
    // An element of 6 bits may end in the next byte.
    values[i] = table[((byte_with(first) | byte_with(first + pitch - 1) << 8) >> first % 8) & mask];
  }
}

}  // namespace

int bits_of(ElementType type) {
  const DType storage = storage_type(type);
  if (exact_type(type)) return 8 * static_cast<int>(size_of(storage));
  if (type == ElementType::uint2 || type == ElementType::int2) return 2;
  if (type == ElementType::float6e2m3 || type == ElementType::float6e3m2) return 6;
  return type == ElementType::uint4 || type == ElementType::int4 || type == ElementType::float4e2m1 ? 4 : 8;
}

std::int64_t checked_count(const Ints& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw invalid("shape [{}] has a negative extent", fmt::join(shape, ","));
    if (__builtin_mul_overflow(count, extent, &count) || count > std::int64_t{1} << 48)
      throw invalid("shape [{}] is too large", fmt::join(shape, ","));
  }
  return count;
}

Tensor decode_bytes(ElementType type, const Ints& shape, std::string_view bytes) {
  return decode_bytes(type, shape, bytes, bits_of(type));
}

Tensor decode_bytes(ElementType type, const Ints& shape, std::string_view bytes, int pitch) {
  const std::int64_t needed = (checked_count(shape) * pitch + 7) / 8;
  if (std::ssize(bytes) != needed)
    throw invalid("{}[{}] needs {} bytes, but has {}", name_of(type), fmt::join(shape, ","), needed, bytes.size());

  Tensor tensor(storage_type(type), shape);
  if (exact_type(type) && type != ElementType::boolean)
    std::ranges::copy(std::as_bytes(std::span(bytes)), tensor.bytes().begin());
  else if (tensor.dtype() == DType::f32)
    widen(type, bytes, pitch, tensor.as<float>());
  else
    widen(type, bytes, pitch, tensor.as<std::int8_t>());
  return tensor;
}

Tensor make_dense(const Tensor& values, const Tensor& indices, const Ints& shape) {
  const std::int64_t count = values.size(), dense_count = checked_count(shape);
  const bool flat = indices.shape() == Ints{count};
  if (!is_integer(indices.dtype()) || !(flat || indices.shape() == Ints{count, std::ssize(shape)}))
    throw invalid("{0} sparse values need indices int64[{0}] or int64[{0},{1}], not {2}", count, shape.size(),
                  to_string(indices));
  const auto width = static_cast<std::int64_t>(size_of(values.dtype()));
  if (dense_count * width > limits::constant_bytes)
    throw unsupported("sparse shape [{}] would take more than {} bytes when dense", fmt::join(shape, ","),
                      limits::constant_bytes);

  Tensor dense(values.dtype(), shape);
  const Ints extents = flat ? Ints{dense_count} : shape;
  for (std::int64_t i = 0, next = 0; i < count; ++i) {
    std::int64_t position = 0;
    for (const std::int64_t extent : extents) {
      const std::int64_t index = indices.int_at(next++);
      if (index < 0 || index >= extent)
        throw invalid("sparse index {} is outside shape [{}]", index, fmt::join(shape, ","));
      position = position * extent + index;
    }
    std::copy_n(values.bytes().begin() + i * width, width, dense.bytes().begin() + position * width);
  }
  return dense;
}

}  // namespace sofie::onnx
