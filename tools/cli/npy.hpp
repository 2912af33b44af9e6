// Reads the files that numpy.save writes.
#pragma once

#include <filesystem>

#include "compiler/ir/tensor.hpp"

namespace sofie::cli {

/// Of numbers or bools, little-endian, in C or Fortran order. Errors leave the file's name to the caller.
Tensor load_npy(const std::filesystem::path& path);

}  // namespace sofie::cli
