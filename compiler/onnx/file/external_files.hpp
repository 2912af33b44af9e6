// Which other files a model is made of, for build systems.
#pragma once

#include <filesystem>
#include <set>

namespace sofie::onnx {

/// The files that hold the model's external data, wherever in the model the tensors are.
std::set<std::filesystem::path> external_files(const std::filesystem::path& model);

}  // namespace sofie::onnx
