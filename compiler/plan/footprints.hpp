// Which part of a buffer a row of a step touches.
#pragma once

#include <optional>

#include "compiler/plan/program.hpp"

namespace sofie {

/// Row r touches `span` elements, from `r * step - before` on. A window's footprint counts both from the start of an
/// image, and what lies outside it is padding.
struct Footprint {
  Dim step, before, span;

  /// Where `count` rows make one.
  Footprint of_several(const Dim& count) const { return {count * step, before, (count - 1) * step + span}; }
};

/// Whether the step slides a window, and its rows are lines. Input 0 is then [rows, images, extents..., channels].
bool takes_lines(const Step& step);
/// Whether it takes lines of an image that leaves a second-level cache no room for the steps around.
bool takes_lines_of_large_image(const Step& step);

/// Of one of the step's views, unless a row may touch anything. `first_row` is that of groups.hpp.
std::optional<Footprint> footprint_of(const Program& program, const Step& step, const View& view, const Dim& first_row);

/// Whether each row of the view stays within a stretch of the buffer of its own, and those stretches fill the buffer.
/// Two such views of one buffer agree on what a block of rows is.
bool follows_rows(const Program& program, const View& view, const Dim& first_row);

/// The step is fastest, and for Winograd's method has its footprint, with a multiple of this many lines.
std::int64_t tile_lines(const Step& step);

/// Of the operands that move with the rows, and of those that all rows read.
Dim row_bytes(const Program& program, const Step& step);
double shared_bytes(const Program& program, const Step& step);

/// A cycle does some 32 operations, or moves 16 bytes.
inline constexpr std::int64_t work_per_cycle = 32;
/// Of one row, if the step is cut into `rows`.
Dim row_work(const Program& program, const Step& step, const Dim& rows);

}  // namespace sofie
