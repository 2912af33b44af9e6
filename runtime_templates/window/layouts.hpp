// What the compiler and the CPU's kernels for windows must agree on.
#pragma once

#include "runtime_templates/product/layouts.hpp"

namespace sofie_runtime {

inline constexpr Index least_overlapping_channels = 8, most_few_outputs = 8;

/// Winograd's method takes this many outputs at a time, and needs a whole vector of channels.
inline constexpr Index winograd_panel = 64, least_winograd_channels = widest_vector;

/// Winograd's F(m, r), which makes m outputs of r taps from m + r - 1 points, along one or two axes.
///
/// Along those, a window is cut into parts of r taps, and along the others into single taps. All the parts' channels
/// are the depth of one product for each point.
struct Tiling {
  Index m, r;
  int outer, inner;  ///< The axes. `inner` is the later, or -1.

  constexpr bool transforms(int axis) const { return axis == outer || axis == inner; }
  constexpr Index outputs(int axis) const { return transforms(axis) ? m : 1; }
  constexpr Index part_taps(int axis) const { return transforms(axis) ? r : 1; }
  constexpr Index points() const { return inner < 0 ? m + r - 1 : (m + r - 1) * (m + r - 1); }
};

/// The weights of a convolution that uses Winograd's method. Each panel of outputs has them as they are, padded to a
/// cache line, and then a packed matrix for each point.
struct WinogradFilter {
  Tiling tiling;
  Index taps[3], channels;

  constexpr Index parts(int axis) const { return ceil_div(taps[axis], tiling.part_taps(axis)); }
  constexpr Index parts() const { return parts(0) * parts(1) * parts(2); }
  constexpr Index plain_depth() const { return taps[0] * taps[1] * taps[2] * channels; }

  constexpr Index plain_size(Index columns) const { return round_up(plain_depth() * columns, widest_vector); }
  constexpr Index point_size(Index columns) const { return packed_size(parts() * channels, columns); }
  constexpr Index panel_size(Index columns) const {
    return columns == 0 ? 0 : plain_size(columns) + tiling.points() * point_size(columns);
  }
  constexpr Index size(Index outputs) const {
    return outputs / winograd_panel * panel_size(winograd_panel) + panel_size(outputs % winograd_panel);
  }
};

}  // namespace sofie_runtime
