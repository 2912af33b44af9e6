// Recognises the files that are given in place of an ONNX model.
#pragma once

#include <string_view>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {

/// Says what a file that begins with these bytes seems to be, and how to get an ONNX model.
Error not_a_model(std::string_view start);

}  // namespace sofie::onnx
