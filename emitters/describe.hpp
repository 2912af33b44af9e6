// What a header says about its model, in comments and in profiles.
#pragma once

#include <string>

#include "emitters/code_writer.hpp"
#include "emitters/generate.hpp"
#include "emitters/interface.hpp"
#include "emitters/steps/program.hpp"

namespace sofie {

/// "matmul -> float[batch,64]: Gemm 'fc1', Relu 'act1'". Safe within a comment.
std::string describe(const Step& step);

/// The comment on top: inputs, outputs, an example and the steps.
void write_introduction(CodeWriter& out, const Interface& interface, const Program& program, const Options& options,
                        bool has_weight_file);

}  // namespace sofie
