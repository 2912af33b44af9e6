// The vectors among which the IQ formats choose. The ggml authors chose them, and ONNX's specification of
// DequantizePacked fixes them.
#pragma once

#include <cstdint>
#include <span>

namespace sofie::onnx::gguf {

struct Codebook {
  int length;                      ///< Of a vector.
  std::span<const double> levels;  ///< The values that its elements take.
  /// One for each vector: the positions of its elements among the levels, in `length` fields from the lowest bits on.
  std::span<const std::uint16_t> entries;
};

extern const Codebook iq1_book, iq2_xxs_book, iq2_xs_book, iq2_s_book, iq3_xxs_book, iq3_s_book;

}  // namespace sofie::onnx::gguf
