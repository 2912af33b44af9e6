// A look at the whole model before any of it is imported, so that one message can say all that is missing.
#pragma once

#include "compiler/onnx/model.hpp"

namespace sofie::onnx {

/// Throws for opsets that are too new, for functions that call themselves, and for operators that are neither in the
/// registry nor functions of the model. Subgraphs count, and so do the functions that are called.
void check_operators(const Model& model);

}  // namespace sofie::onnx
