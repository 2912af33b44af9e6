// Reads the files that numpy.save, numpy.savez and numpy.savez_compressed write. Errors leave the file's name to the
// caller.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "compiler/ir/tensor.hpp"

namespace sofie::cli {

/// Of numbers or bools, in either byte order, and in C or Fortran order.
Tensor parse_npy(std::string_view bytes);
Tensor load_npy(const std::filesystem::path& path);

std::set<std::string> arrays_in_npz(const std::filesystem::path& path);
Tensor load_from_npz(const std::filesystem::path& path, const std::string& name);

}  // namespace sofie::cli
