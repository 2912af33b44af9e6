// sofie-gen as a C++17 library. Link with CMake's target SofieGen::library.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace sofie_gen {

struct File {
  std::filesystem::path path;  ///< Where the command would write it.
  std::string bytes;
};

/// What `sofie-gen model options...` would write, the header first. Nothing is written or printed.
/// Throws std::invalid_argument for wrong options, and std::runtime_error for a bad or unsupported model.
std::vector<File> generate(const std::filesystem::path& model, const std::vector<std::string>& options = {});

}  // namespace sofie_gen
