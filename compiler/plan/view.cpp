#include "compiler/plan/view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sofie {

namespace {

struct Run {
  Dim length, stride;
};

/// The view's axes, innermost first, with neighbours merged where they can be.
std::vector<Run> runs_of(const View& view) {
  std::vector<Run> runs;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] == 1) continue;
    if (!runs.empty() && view.strides[axis] == runs.back().length * runs.back().stride) {
      runs.back().length = runs.back().length * view.shape[axis];
    } else {
      runs.push_back({view.shape[axis], view.strides[axis]});
    }
  }
  return runs;
}

}  // namespace

bool View::repeats() const {
  for (int axis = 0; axis < rank(); ++axis)
    if (repeats(axis)) return true;
  return false;
}

bool View::is_dense() const {
  const std::vector<Run> runs = runs_of(*this);
  return runs.empty() || (runs.size() == 1 && runs[0].stride == 1);
}

bool View::same_places(const View& other) const {
  if (offset != other.offset || shape != other.shape) return false;
  for (int axis = 0; axis < rank(); ++axis)
    if (shape[axis] != 1 && strides[axis] != other.strides[axis]) return false;
  return true;
}

AxisOrder View::order() const {
  // Axes whose stride says nothing keep their positions.
  std::vector<int> telling;
  for (int axis = 0; axis < rank(); ++axis)
    if (shape[axis] != 1 && strides[axis] != 0) telling.push_back(axis);
  std::vector<int> sorted = telling;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](int a, int b) { return std::abs(estimate(strides[a])) > std::abs(estimate(strides[b])); });
  AxisOrder axes = row_major(rank());
  for (std::size_t i = 0; i < telling.size(); ++i) axes[telling[i]] = sorted[i];
  return axes;
}

View View::permuted(const std::vector<int>& axes) const {
  View view{buffer, offset, {}, {}, needs};
  for (const int axis : axes) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::with_axis(int position, const Dim& extent, const Dim& stride) const {
  View view = *this;
  view.shape.insert(view.shape.begin() + position, extent);
  view.strides.insert(view.strides.begin() + position, stride);
  return view;
}

View View::sliced(int axis, const Dim& start, const Dim& count, const Dim& step) const {
  View view = *this;
  view.offset = offset + start * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] = strides[axis] * step;
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view{buffer, offset, target, strides};
  for (int axis = 0; axis < rank(); ++axis)
    if (shape[axis] != target[axis]) view.strides[axis] = strides[axis] * (1 - equal(shape[axis], 1));
  return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View view{buffer, offset, target, Dims(target.size(), 0)};
  // The sizes are equal, so if all extents but one are, that one is too.
  if (target.size() == shape.size() &&
      std::inner_product(shape.begin(), shape.end(), target.begin(), 0, std::plus<>(), std::not_equal_to<>()) <= 1)
    return View{buffer, offset, target, strides};

  std::vector<Run> runs = runs_of(*this);
  if (runs.empty() || product(shape) == 0) runs = {{1, 1}};
  auto run = runs.begin();
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    view.strides[axis] = run->stride;
    run->stride = run->stride * target[axis];
    // Whatever is left must fill the outermost run.
    if (run + 1 == runs.end()) continue;
    const std::optional<Dim> rest = exact_div(run->length, target[axis]);
    if (!rest) return std::nullopt;
    run->length = *rest;
    if (*rest == 1) ++run;
  }
  if (run + 1 != runs.end()) return std::nullopt;
  return view;
}

AxisOrder row_major(int rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder with_innermost(AxisOrder order, int axis) {
  std::erase(order, axis);
  order.push_back(axis);
  return order;
}

View dense_view(int buffer, const Shape& shape, const AxisOrder& order) {
  View view{buffer, 0, shape, Dims(shape.size())};
  Dim stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    view.strides[*axis] = stride;
    stride = stride * shape[*axis];
  }
  return view;
}

}  // namespace sofie
