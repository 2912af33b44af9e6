// Finds the 8-bit integers behind a tensor, through any views.
#pragma once

#include <optional>

#include "compiler/ir/value.hpp"

namespace sofie {

/// (bytes - zero_point) * scale. The last two have the rank of the bytes, and broadcast against them. Either may be
/// missing.
struct Quantised {
  Value bytes, zero_point{}, scale{};
};

/// Whether the number is one of those of an 8-bit type.
bool fits_byte(double number, DType type);

/// The operands of a map of any type that is just `fn`. Its constants become tensors.
std::optional<Values> operands_of(Value x, Fn fn);

/// Of floats that are dequantised, or of int32 from which a zero point was subtracted. The zero point is int32, and
/// within the range of the bytes. `bytes` may also be int32, if `or_int32`.
std::optional<Quantised> as_quantised(Value x, bool or_int32 = false);

/// The scalar that a parameter is or broadcasts, if there is one. `missing` stands for one that is not there.
std::optional<Value> per_tensor(Value parameter, Value missing = {});
/// The same, or a vector with its number for each column of x.
std::optional<Value> per_column(Value parameter, Value x, Value missing = {});

}  // namespace sofie
