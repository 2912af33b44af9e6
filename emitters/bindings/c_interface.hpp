// A model's C interface: the same few functions for every model, for C, Fortran, Python, `verify` and `bench`.
#pragma once

#include "compiler/driver/generate.hpp"
#include "emitters/header/interface.hpp"

namespace sofie {

/// NAME_c.h, then the source file that defines its functions by calling the C++ header.
std::vector<File> write_c_interface(const Interface& interface, const Metadata& metadata, const Options& options);

/// {"inputs": [{"name": "x", "type": "float", "shape": ["n", 7]}], "outputs": [...]}, and any "metadata": {...}
std::string signature_json(const Interface& interface, const Metadata& metadata = {});

}  // namespace sofie
