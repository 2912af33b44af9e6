// ONNX's element types, and the IR types that hold them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/ir/dtype.hpp"

namespace sofie::onnx {

/// The values are the codes in the file.
enum class ElementType : std::int32_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
  float6e2m3,
  float6e3m2
};

/// As ONNX's text syntax spells it; "type 99" for an unknown code.
std::string name_of(ElementType type);

/// The IR type with the same bits, if there is one.
std::optional<DType> exact_type(ElementType type);

/// The IR type that holds every value: int8 or uint8 for narrower integers, and float for floats of up to 8 bits.
/// Throws for strings, complex numbers and unknown codes.
DType storage_type(ElementType type);

ElementType element_type(DType type);

}  // namespace sofie::onnx
