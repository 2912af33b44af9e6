// A convolution with too few outputs to fill a vector, with the bits of conv.hpp. Its vectors run along the positions.
//
// The pixels are copied to one padded plane per channel. Along the vectors' axis they are sorted by their remainder
// under the stride, so that what a tap reads for neighbouring positions lies side by side.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

namespace few_outputs_detail {

/// Some lines of one image, as if they were all of it.
class Band {
 public:
  Band(const Window& window, Index first_line, Index lines) : window_(window) {
    window_.axes[0].pad -= first_line * window.axes[0].stride;
    window_.axes[0].positions = lines;
    for (int i = 1; i < 3; ++i)
      if (window.axes[i].positions > 1) inner_ = i;
    phase_length_ = ceil_div(reach(inner_), inner().stride);
    plane_ = phase_length_ * inner().stride;
    for (int i = 2; i >= 0; --i)
      if (i != inner_) plane_ = (steps_[i] = plane_) * reach(i);
  }

  const Axis& inner() const { return window_.axes[inner_]; }
  Index positions() const { return window_.axes[0].positions * window_.line_positions(); }
  /// A vector may be loaded from the last element.
  Index floats() const { return plane_ * window_.channels + 16; }

  void copy(float* to, const float* image) const {
    std::memset(to, 0, static_cast<std::size_t>(floats()) * sizeof(float));
    const int first = inner_ == 0 ? 1 : 0, second = inner_ == 2 ? 1 : 2;
    const Axis &a = window_.axes[first], &b = window_.axes[second], c = inner();
    const Index end = lesser(reach(inner_), c.extent + c.pad);
    for (Index i = greater(a.pad, 0); i < lesser(reach(first), a.extent + a.pad); ++i)
      for (Index j = greater(b.pad, 0); j < lesser(reach(second), b.extent + b.pad); ++j)
        for (Index start = greater(c.pad, 0); start < greater(c.pad, 0) + c.stride; ++start) {
          float* const row = to + i * steps_[first] + j * steps_[second] + offset(inner_, start);
          const Index from =
              (i - a.pad) * a.image_stride + (j - b.pad) * b.image_stride + (start - c.pad) * c.image_stride;
          for (Index channel = 0, count = ceil_div(end - start, c.stride); channel < window_.channels; ++channel)
            for (Index k = 0; k < count; ++k)
              row[channel * plane_ + k] =
                  image[from + channel * window_.channel_stride + k * c.stride * c.image_stride];
        }
  }

  /// Where each term of the sum lies, from the start of a position.
  void list_terms(Index* offsets) const {
    const auto& [a, b, c] = window_.axes;
    for (Index i = 0; i < a.taps; ++i)
      for (Index j = 0; j < b.taps; ++j)
        for (Index k = 0; k < c.taps; ++k) {
          const Index tap = offset(0, i * a.dilation) + offset(1, j * b.dilation) + offset(2, k * c.dilation);
          for (Index channel = 0; channel < window_.channels; ++channel) *offsets++ = tap + channel * plane_;
        }
  }

  /// Of a position that is the first along the inner axis.
  Index start_of(Index position) const {
    Index start = 0;
    for (int i = 2; i >= 0; position /= window_.axes[i--].positions)
      start += position % window_.axes[i].positions * window_.axes[i].stride * steps_[i];
    return start;
  }

 private:
  Index reach(int i) const { return window_.axes[i].reach(window_.axes[i].positions); }
  Index offset(int i, Index pixel) const {
    return i == inner_ ? pixel % inner().stride * phase_length_ + pixel / inner().stride : pixel * steps_[i];
  }

  Window window_;
  int inner_ = 0;
  Index phase_length_, plane_, steps_[3] = {};
};

template <int outputs>
struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const Band* band, const float* planes, const Index* terms, Index depth,
                               const float* weights, Rows<float> y, Finish finish) {
    constexpr int vectors = lesser(8, (V::registers - 4) / (outputs + 1));
    const Index length = band->inner().positions, total = band->positions();
    for (Index position = 0, along = 0, start = 0; position < total;) {
      const float* from[vectors];
      Range covered[vectors];
      for (int v = 0; v < vectors; ++v) {
        const Index count = lesser(lesser(V::lanes, length - along), total - position);
        if (along == 0 && count > 0) start = band->start_of(position);
        from[v] = planes + start + along;
        covered[v] = {position, position + count};
        position += count;
        along = along + count == length ? 0 : along + count;
      }

      V sums[vectors][outputs];
      SOFIE_UNROLL
      for (int i = 0; i < vectors * outputs; ++i) sums[i / outputs][i % outputs] = 0.0F;
      for (Index k = 0; k < depth; ++k) {
        V x[vectors];
        SOFIE_UNROLL
        for (int v = 0; v < vectors; ++v) x[v] = V::load(from[v] + terms[k]);
        SOFIE_UNROLL
        for (int i = 0; i < vectors * outputs; ++i)
          sums[i % vectors][i / vectors] =
              fma(x[i % vectors], V(weights[k * outputs + i / vectors]), sums[i % vectors][i / vectors]);
      }

      float results[vectors][outputs][V::lanes];
      SOFIE_UNROLL
      for (int i = 0; i < vectors * outputs; ++i)
        sums[i / outputs][i % outputs].store(results[i / outputs][i % outputs]);
      for (int v = 0; v < vectors; ++v)
        for (int o = 0; o < outputs; ++o) {
          const auto bias = finish.bias_at<Scalar>(o, 1);
          for (Index row = covered[v].first; row < covered[v].last; ++row)
            y[row][o] = finish.after_bias(Scalar(results[v][o][row - covered[v].first]) + bias, row, o, 1).raw;
        }
    }
  }
};

}  // namespace few_outputs_detail

/// The weights are [taps * channels, outputs], with no gaps.
template <int outputs>
SOFIE_NOINLINE void few_outputs_conv(Worker& worker, const Window& window, Range lines, Rows<float> y, const float* x,
                                     const float* weights, const Finish& finish = {}) {
  using namespace few_outputs_detail;
  const auto& [a, b, c] = window.axes;
  if (window.line_positions() == 0) return;
  const Index depth = window.taps() * window.channels;
  const Index line_floats = greater(1, a.stride * b.reach(b.positions) * c.reach(c.positions) * window.channels);
  const Index most_lines = greater(greater(32 * 1024 / line_floats, 4 * (a.reach(1) - 1) / a.stride), 1);
  Index* const terms = worker.indices.take<Index>(depth);
  for (Index line = lines.first, count = 0; line < lines.last; line += count) {
    count = lesser(lesser(most_lines, lines.last - line), a.positions - line % a.positions);
    const Band band(window, line % a.positions, count);
    float* const planes = worker.numbers.take<float>(Band(window, 0, lesser(most_lines + 1, a.positions)).floats());
    band.copy(planes, x + line / a.positions * window.batch_stride);
    band.list_terms(terms);
    const Index row = (line - lines.first) * window.line_positions();
    dispatch<Kernel<outputs>>(worker.isa, &band, planes, terms, depth, weights, Rows<float>{y[row], y.stride},
                              finish.from(row, 0));
  }
}

}  // namespace sofie_runtime
