// What ROOT SOFIE makes of an ONNX name.
#pragma once

#include <string>

namespace sofie_runtime {

/// '-' becomes '_', and all else that is no letter, digit or underscore is dropped.
inline std::string sofie_name(const std::string& onnx_name) {
  std::string name;
  for (const char c : onnx_name)
    if (c == '-' || c == '_')
      name += '_';
    else if ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'))
      name += c;
  return name;
}

}  // namespace sofie_runtime
