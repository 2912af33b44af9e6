// The words in which GGUF's formats are described. Every Value has one row for each block; integers are int32.
#pragma once

#include <span>

#include "compiler/ir/build.hpp"

namespace sofie::onnx::gguf {

/// Offsets and sizes are in bytes.
class Blocks {
 public:
  /// Of uint8 [blocks, bytes].
  explicit Blocks(Value bytes) : bytes_(bytes) {}

  Value bytes(int offset, int size) const;
  Value signed_bytes(int offset, int size) const;
  /// Little-endian, of `width` bytes each.
  Value words(int offset, int size, int width) const;
  /// A float16, as a float.
  Value half(int offset) const;
  /// Numbers of `bits` bits. Each `run` of bytes gives first the lowest field of all its bytes, then the next.
  Value fields(int offset, int size, int bits, int run = 1) const;

 private:
  Value bytes_;
};

/// Each element as `count` numbers of `bits` bits, lowest first.
Value split_bits(Value x, int bits, int count);
/// Each `count` neighbours of `bits` bits as one number, lowest first.
Value join_bits(Value x, int bits, int count);
Value bit_field(Value x, int lowest, int bits);
/// The floats that the low 16 bits spell.
Value as_half(Value bits);
/// The floats at these positions.
Value look_up(std::span<const double> table, Value positions);

// Arithmetic in float. An element of the shorter rows serves a run of neighbours in the longer ones.

Value times(Value a, Value b);
Value plus(Value a, Value b);

}  // namespace sofie::onnx::gguf
