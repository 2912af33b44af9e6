#include "compiler/plan/footprints.hpp"

#include <algorithm>

#include "compiler/plan/winograd.hpp"

namespace sofie {

namespace {

const Window* window_with_lines(const Step& step) {
  const Window* window = step.convolves() || step.computes<op::Pool>() ? window_of(step.node->op) : nullptr;
  return window && step.inputs[0].rank() == std::ssize(*window) + 3 ? window : nullptr;
}

bool goes_forwards(const View& view) {
  for (int axis = 0; axis < view.rank(); ++axis)
    if (view.shape[axis] != 1 && !proves(less_equal(0, view.strides[axis]))) return false;
  return true;
}

Dim bytes_of_row(const Program& program, const View& view) {
  return product({view.shape.begin() + 1, view.shape.end()}) * static_cast<std::int64_t>(size_of(program.dtype(view)));
}

}  // namespace

bool takes_lines(const Step& step) { return window_with_lines(step) != nullptr; }

bool takes_lines_of_large_image(const Step& step) {
  constexpr double least_elements = 48 * 1024;
  if (!takes_lines(step)) return false;
  const Shape& shape = step.inputs[0].shape;
  return estimate(product({shape.begin() + 2, shape.end()})) >= least_elements;
}

bool follows_rows(const Program& program, const View& view, const Dim& first_row) {
  return std::ranges::count(view.offset.symbols(), first_row) == 0 &&
         view.shape[0] * view.strides[0] == program.buffers[view.buffer].size && goes_forwards(view);
}

std::optional<Footprint> footprint_of(const Program& program, const Step& step, const View& view,
                                      const Dim& first_row) {
  if (step.outer == 0) return std::nullopt;
  const Window* window = window_with_lines(step);
  if (!window || &view != step.inputs.data()) {
    if (!follows_rows(program, view, first_row)) return std::nullopt;
    return Footprint{view.strides[0], 0, view.strides[0]};
  }
  const Dim &images = view.shape[1], &line = view.strides[2], image = view.shape[2] * line;
  const bool fills_buffer = images * image == program.buffers[view.buffer].size;
  if (!fills_buffer || (images != 1 && view.strides[1] != image) || !goes_forwards(view)) return std::nullopt;
  WindowAxis axis = window->front();
  if (step.kernel.is(cpu::winograd_conv)) {
    const sofie_runtime::WinogradFilter filter = winograd_filter(*step.node, step.kernel);
    axis.taps = filter.parts(0) * filter.tiling.part_taps(0);
  }
  return Footprint{axis.stride * line, axis.pad_before * line, axis.span() * line};
}

std::int64_t tile_lines(const Step& step) {
  if (!takes_lines(step) || !step.kernel.is(cpu::winograd_conv)) return 1;
  const sofie_runtime::Tiling tiling = winograd_filter(*step.node, step.kernel).tiling;
  return tiling.transforms(0) ? tiling.m * step.computes<op::Conv>()->window[0].dilation : 1;
}

Dim row_bytes(const Program& program, const Step& step) {
  Dim bytes = 0;
  for_each_view(step, [&](const View& view, bool) {
    if (view.strides[0] != 0) bytes = bytes + bytes_of_row(program, view);
  });
  return bytes;
}

Dim row_work(const Program& program, const Step& step, const Dim& rows) {
  // Nothing is known of a portable kernel.
  if (step.computes<op::Kernel>()) return 1000 * work_per_cycle;
  return floor_div(operations(step), rows) + 2 * *exact_div(step.outputs[0].shape[0], rows) * row_bytes(program, step);
}

double shared_bytes(const Program& program, const Step& step) {
  double bytes = 0;
  for_each_view(step, [&](const View& view, bool) {
    const bool is_image = step.slides_window() && &view == step.inputs.data();
    if (view.strides[0] == 0 && !is_image) bytes += estimate(bytes_of_row(program, view));
  });
  return bytes;
}

}  // namespace sofie
