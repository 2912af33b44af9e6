// Protobuf's wire format, for models that ONNX's text syntax, or the installed ONNX library, cannot express.
// A message is its fields, concatenated. The field numbers are those of onnx.proto.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wire {

inline std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

inline std::string field(std::uint64_t number, std::int64_t value) { return varint(number * 8) + varint(value); }

/// A string or a nested message.
inline std::string field(std::uint64_t number, const std::string& bytes) {
  return varint(number * 8 + 2) + varint(bytes.size()) + bytes;
}

inline std::string repeated(std::uint64_t number, const std::vector<std::int64_t>& values) {
  std::string bytes;
  for (const std::int64_t value : values) bytes += field(number, value);
  return bytes;
}

}  // namespace wire
