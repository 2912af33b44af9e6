// Which axes of the inputs are equal, among those that bear one name.
//
// Exporters write "None" or "sequence" on axes that have nothing to do with each other, so a name alone proves nothing.
// But the passes need to know what is equal. So namesakes share a symbol where the operators tie them together.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "compiler/ir/graph.hpp"

namespace sofie::onnx {

/// Gives the symbol of the next axis, which has this name.
using NextSymbol = std::function<Dim(const std::string& name)>;

using UsualSizes = std::map<std::string, std::int64_t>;

/// Calls `import` until no more axes turn out to be tied. It must ask for the same axes each time.
std::unique_ptr<sofie::Graph> with_tied_namesakes(
    const UsualSizes& usual_sizes, const std::function<std::unique_ptr<sofie::Graph>(const NextSymbol&)>& import);

}  // namespace sofie::onnx
