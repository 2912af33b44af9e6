// Whether a convolution is worth Winograd's method, and with which tiles.
#pragma once

#include <optional>

#include "compiler/plan/program.hpp"
#include "runtime_templates/window/layouts.hpp"

namespace sofie {

std::optional<Kernel> winograd_kernel(const Node& conv);

/// Whether F(2, 3) with pairs of bfloat16 factors is faster than that tiling with floats.
bool gains_by_pairs_of_points(const Node& conv, const sofie_runtime::Tiling& planned);

/// Of a convolution that has such a kernel.
sofie_runtime::WinogradFilter winograd_filter(const Node& conv, const Kernel& kernel);

}  // namespace sofie
