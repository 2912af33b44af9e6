// Reads ONNX's tensor messages, wherever their data is stored. Errors name the tensor.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

/// `folder` is the model's, for external data.
TensorData read_tensor(const ::onnx::TensorProto& proto, const std::filesystem::path& folder);
TensorData read_tensor(const ::onnx::SparseTensorProto& proto, const std::filesystem::path& folder);

}  // namespace sofie::onnx
