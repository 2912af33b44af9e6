// Whether a convolution is worth Winograd's method, and with which tiles.
#pragma once

#include <optional>

#include "compiler/plan/program.hpp"
#include "runtime_templates/window/layouts.hpp"

namespace sofie {

std::optional<Kernel> winograd_kernel(const Node& conv);

/// Of a convolution that has such a kernel.
sofie_runtime::WinogradFilter winograd_filter(const Node& conv, const Kernel& kernel);

}  // namespace sofie
