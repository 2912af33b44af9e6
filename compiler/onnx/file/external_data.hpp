// Reads tensor data that is stored in a file beside the model.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sofie::onnx {

/// The location may use `/` or `\`, and must not lead out of `folder` by its spelling. Symbolic links are followed,
/// since download caches are made of them.
std::filesystem::path resolve_location(const std::filesystem::path& folder, const std::string& location);

/// `entries` holds "location", and perhaps "offset" and "length".
std::string read_external_data(const std::filesystem::path& folder, const std::map<std::string, std::string>& entries);

}  // namespace sofie::onnx
