// The places in a buffer that each of a step's rows reads or writes, in a form that can be compared and copied.
#pragma once

#include <optional>

#include "compiler/plan/view.hpp"

namespace sofie {

/// Row r has `pieces` stretches of `length` elements, which are `step` apart, from `offset + r * stride` on.
struct RowPlaces {
  int buffer;
  Dim offset, stride, length = 1, pieces = 1, step = 0;

  bool operator==(const RowPlaces&) const = default;
};

/// If each row is `share` places along the view's first axis, and has that form.
std::optional<RowPlaces> row_places(const View& view, const Dim& share);

/// What is left of `read` without `written`, if that can be told. A length of 0 means nothing.
std::optional<RowPlaces> without(RowPlaces read, const RowPlaces& written);

}  // namespace sofie
