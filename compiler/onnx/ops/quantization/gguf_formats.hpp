// The quantised formats of GGUF files, as ONNX's DequantizePacked defines them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "compiler/onnx/ops/quantization/gguf_blocks.hpp"

namespace sofie::onnx::gguf {

struct Format {
  std::string_view name;
  std::int64_t elements, bytes;  ///< Of a block.
  /// Gives floats [blocks, elements].
  Value (*decode)(const Blocks&);
};

std::span<const Format> formats();

}  // namespace sofie::onnx::gguf
