// Which pixel each tap of a sliding window lies on.
#pragma once

#include <functional>

#include "compiler/eval/operators.hpp"

namespace sofie::eval {

/// All three are row-major numbers. Those of the position and the pixel count the batch too.
struct Tap {
  Index position, tap, pixel;
};

/// Visits the taps that are not on padding, ordered by position and then by tap.
void for_each_tap(const Window& window, const Ints& image_shape, const Symbols& value_of,
                  const std::function<void(Tap)>& visit);

}  // namespace sofie::eval
