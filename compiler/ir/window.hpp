// The geometry of a sliding window. Every convolution and pooling gets its sizes and padding from here.
#pragma once

#include <vector>

#include "compiler/ir/dim.hpp"

namespace sofie {

/// Tap t of position p reads the input at `p * stride + t * dilation - pad_before`. Outside the input lies padding.
struct WindowAxis {
  std::int64_t taps = 1, stride = 1, dilation = 1;
  Dim pad_before = 0;  ///< May be negative.
  Dim positions = 0;

  std::int64_t span() const { return (taps - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;
};

/// One to three axes.
using Window = std::vector<WindowAxis>;

enum class Rounding { down, up };
enum class OddPadding { after, before };

// These take `taps`, `stride` and `dilation` from `axis`, and fill in the rest.

/// Rounding up keeps a last, partial window, unless it would start beyond the input.
WindowAxis with_padding(WindowAxis axis, const Dim& extent, const Dim& before, const Dim& after,
                        Rounding rounding = Rounding::down);
/// Just enough padding for ceil(extent / stride) positions.
WindowAxis with_same_padding(WindowAxis axis, const Dim& extent, OddPadding odd);

/// The length that the windows cover, padding included.
Dim covered_extent(const WindowAxis& axis);
std::int64_t tap_count(const Window& window);
Dims positions(const Window& window);

}  // namespace sofie
