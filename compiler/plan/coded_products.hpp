// Which products and convolutions read a coded matrix: see runtime_templates/coded/.
//
// Only the CPU's tuned products and plain convolutions do. Grouped and transposed ones, batches of matrices and
// attention have no such kernel, and Winograd's method gains more time than narrow weights would. So all those take
// floats, also with --precision bf16; only Winograd's tiles of 2 outputs keep enough digits to round their factors.
#pragma once

#include <optional>

#include "compiler/driver/target.hpp"
#include "compiler/ir/narrow_weights.hpp"
#include "compiler/plan/program.hpp"
#include "runtime_templates/coded/layout.hpp"

namespace sofie {

namespace cpu {
/// A type of runtime_templates/coded/bfloat_points.hpp.
inline constexpr std::string_view bfloat_points = "BFloatPoints";
}  // namespace cpu

struct CodedProduct {
  Kernel kernel, pack;
  NarrowWeights source;  ///< Its codes are floats if they are to be rounded.
  sofie_runtime::CodedLayout layout;
};

/// In place of that kernel, if the weights are narrow or may be made so, and that pays.
std::optional<CodedProduct> coded_product(const Node& node, const Kernel& plain, const Target& target);

/// Lets Winograd's method round the factors of its products, if that is allowed and pays.
Kernel with_rounded_points(Kernel winograd, const Node& conv, const Target& target);

inline bool is_coded_dense(const Kernel& kernel) { return kernel.is(cpu::coded_dense) || kernel.is(cpu::bfloat_dense); }
inline bool is_coded_conv(const Kernel& kernel) { return kernel.is(cpu::coded_conv) || kernel.is(cpu::bfloat_conv); }

}  // namespace sofie
