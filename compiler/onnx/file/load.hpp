// Reads an ONNX model. Errors name the tensor or node, and leave the model's own file name to the caller.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

/// External data is looked for in the folder of `path`.
Model load_model(const std::filesystem::path& path);

/// From a file that holds one TensorProto, as ONNX's test data does. Of strings, it gives their hashes.
Tensor load_tensor(const std::filesystem::path& path);

/// From ONNX's text syntax.
Model parse_model_text(const std::string& text);

}  // namespace sofie::onnx
