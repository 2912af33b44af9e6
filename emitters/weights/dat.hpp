// Writes weight files in ROOT SOFIE's text format. runtime_templates/weights/dat.hpp reads them.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/tensor.hpp"

namespace sofie {

/// Each number has the digits that give its bits back. Throws if SOFIE's spelling makes two names one.
/// The metadata comes last, so that a reader that takes the tensors in order never meets it.
std::string dat_text(const std::vector<std::pair<std::string, Tensor>>& tensors,
                     const std::map<std::string, std::string>& metadata);

}  // namespace sofie
