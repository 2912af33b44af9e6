// The element types that tensors can have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sofie {

enum class DType : std::uint8_t { f32, f64, f16, bf16, boolean, i8, i16, i32, i64, u8, u16, u32, u64 };

std::size_t size_of(DType type);
/// As ONNX spells it: "float", "int64".
std::string_view name_of(DType type);

constexpr bool is_float(DType type) { return type <= DType::bf16; }
constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }
/// The types that kernels compute with in vectors.
constexpr bool has_vectors(DType type) { return type == DType::f32 || type == DType::f64; }
constexpr bool is_integer(DType type) { return type >= DType::i8; }
constexpr bool is_byte(DType type) { return type == DType::i8 || type == DType::u8; }
constexpr bool is_unsigned(DType type) { return type >= DType::u8; }

}  // namespace sofie
