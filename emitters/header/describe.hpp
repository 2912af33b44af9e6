// What a header says about its model, in comments and in profiles.
#pragma once

#include <string>

#include "emitters/header/unit.hpp"
#include "emitters/text/code_writer.hpp"

namespace sofie {

/// "matmul -> float[batch,64]: Gemm 'fc1', Relu 'act1'". Safe within a comment.
std::string describe(const Step& step);

/// The comment on top: inputs, outputs, an example and the steps.
void write_introduction(CodeWriter& out, const Unit& unit);

}  // namespace sofie
