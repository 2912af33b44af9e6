// From a DType to the C++ type that stores it.
#pragma once

#include "compiler/ir/dtype.hpp"
#include "runtime_templates/core/half.hpp"

namespace sofie {

/// Calls `f(T{})`. A bool is stored as std::uint8_t.
template <class F>
decltype(auto) visit_dtype(DType type, F&& f) {
  switch (type) {
    case DType::f32:
      return f(float{});
    case DType::f64:
      return f(double{});
    case DType::f16:
      return f(sofie_runtime::Float16{});
    case DType::bf16:
      return f(sofie_runtime::BFloat16{});
    case DType::i8:
      return f(std::int8_t{});
    case DType::i16:
      return f(std::int16_t{});
    case DType::i32:
      return f(std::int32_t{});
    case DType::i64:
      return f(std::int64_t{});
    case DType::u16:
      return f(std::uint16_t{});
    case DType::u32:
      return f(std::uint32_t{});
    case DType::u64:
      return f(std::uint64_t{});
    case DType::boolean:
    case DType::u8:
      break;
  }
  return f(std::uint8_t{});
}

}  // namespace sofie
