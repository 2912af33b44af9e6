#include "compiler/plan/row_places.hpp"

#include <algorithm>

namespace sofie {

std::optional<RowPlaces> row_places(const View& view, const Dim& share) {
  struct Axis {
    Dim extent, stride;
  };
  std::vector<Axis> axes;
  for (int axis = 0; axis < view.rank(); ++axis)
    if (const Dim& extent = axis == 0 ? share : view.shape[axis]; extent != 1 && view.strides[axis] != 0)
      axes.push_back({extent, view.strides[axis]});
  // Takes the axes that go on where those before them end.
  const auto joined_from = [&](const Dim& stride) {
    Dim extent = 1;
    for (auto next = axes.begin(); (next = std::ranges::find(axes, stride * extent, &Axis::stride)) != axes.end();) {
      extent = extent * next->extent;
      axes.erase(next);
    }
    return extent;
  };
  RowPlaces places{view.buffer, view.offset, share * view.strides[0], joined_from(1)};
  if (!axes.empty()) {
    places.step = axes.back().stride;
    places.pieces = joined_from(places.step);
  }
  return axes.empty() ? std::optional(places) : std::nullopt;
}

std::optional<RowPlaces> without(RowPlaces read, const RowPlaces& written) {
  if (read.buffer != written.buffer || read.length == 0) return read;
  if (read.stride != written.stride) return std::nullopt;
  const Dim start = written.offset - read.offset;
  if (written.pieces == 1) {
    const Dim end = (read.pieces - 1) * read.step + read.length;
    if (proves(less_equal(0, read.step)) && proves(less_equal(start, 0) * less_equal(end, start + written.length)))
      return RowPlaces{read.buffer, read.offset, read.stride, 0};
  } else if (read.pieces == 1 && read.length == written.pieces * written.step) {
    read = {read.buffer, read.offset, read.stride, written.step, written.pieces, written.step};
  }
  if (read.pieces != written.pieces || read.step != written.step) return std::nullopt;

  // From here on, it is about one piece of each.
  const Dim end = start + written.length;
  if (read.pieces != 1 && !proves(less_equal(max(end, read.length) - min(start, 0), read.step))) return std::nullopt;
  if (proves(less_equal(end, 0)) || proves(less_equal(read.length, start))) return read;
  const bool takes_start = proves(less_equal(start, 0)), takes_end = proves(less_equal(read.length, end));
  if (takes_start && takes_end) {
    read.length = 0;
  } else if (takes_start && proves(less_equal(0, end) * less_equal(end, read.length))) {
    read.offset = read.offset + end;
    read.length = read.length - end;
  } else if (takes_end && proves(less_equal(0, start) * less_equal(start, read.length))) {
    read.length = start;
  } else {
    return std::nullopt;
  }
  return read;
}

}  // namespace sofie
