// Writes weight files in the safetensors format. runtime_templates/weights/safetensors.hpp reads them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/tensor.hpp"

namespace sofie {

/// The whole file. Names must be distinct results of `safetensors_key`; their order does not affect the bytes.
std::string safetensors_bytes(const std::vector<std::pair<std::string, Tensor>>& tensors,
                              const std::map<std::string, std::string>& metadata);

/// The name itself, unless it is "__metadata__", is not UTF-8, has a zero byte or starts with "__escaped__". Such a
/// name gets that prefix, and "%XX" for each percent sign, zero or byte beyond ASCII. Different names thus have
/// different keys.
std::string safetensors_key(const std::string& onnx_name);

/// "F32", "I64", "BOOL", ...
std::string_view safetensors_dtype(DType type);

}  // namespace sofie
