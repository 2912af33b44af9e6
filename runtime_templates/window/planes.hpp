// A padded copy of some lines of one image, with a plane for each channel, for kernels whose vectors run along the
// positions. Along the vectors' axis the pixels are sorted by their remainder under the stride, so that what a tap
// reads for neighbouring positions lies side by side.
#pragma once

#include "runtime_templates/simd/transpose.hpp"
#include "runtime_templates/window/geometry.hpp"
#include "runtime_templates/window/layouts.hpp"

namespace sofie_runtime {

class PaddedPlanes {
 public:
  /// The lines count as if they were all of the image.
  PaddedPlanes(const Window& window, Index first_line, Index lines) : window_(window) {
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
  Index plane() const { return plane_; }
  /// A vector may be loaded from the last element.
  Index floats() const { return plane_ * window_.channels + widest_vector; }

  /// Where each term of a sum over that many channels lies, from the start of a position.
  void list_terms(Index channels, Index* offsets) const {
    const auto& [a, b, c] = window_.axes;
    for (Index i = 0; i < a.taps; ++i)
      for (Index j = 0; j < b.taps; ++j)
        for (Index k = 0; k < c.taps; ++k) {
          const Index tap = offset(0, i * a.dilation) + offset(1, j * b.dilation) + offset(2, k * c.dilation);
          for (Index channel = 0; channel < channels; ++channel) *offsets++ = tap + channel * plane_;
        }
  }

  /// Where each row of positions along the inner axis starts.
  void list_rows(Index* starts) const {
    const Axis &a = window_.axes[first_other()], &b = window_.axes[second_other()];
    for (Index i = 0; i < a.positions; ++i)
      for (Index j = 0; j < b.positions; ++j)
        *starts++ = i * a.stride * steps_[first_other()] + j * b.stride * steps_[second_other()];
  }

  /// The kernel that makes the copy.
  template <class V>
  SOFIE_INLINE static void run(const PaddedPlanes* of_call, float* to, const float* image) {
    const PaddedPlanes& planes = *of_call;
    const Window& window = planes.window_;
    const Index copied = planes.has_gaps() ? 0 : planes.plane_ * window.channels;
    std::memset(to + copied, 0, static_cast<std::size_t>(planes.floats() - copied) * sizeof(float));
    const int first = planes.first_other(), second = planes.second_other();
    const Axis a = window.axes[first], b = window.axes[second], c = planes.inner();
    const Index end = lesser(planes.reach(planes.inner_), c.extent + c.pad);
    for (Index start = greater(c.pad, 0); start < greater(c.pad, 0) + c.stride; ++start) {
      const Index count = ceil_div(end - start, c.stride), place = planes.offset(planes.inner_, start);
      for (Index i = greater(a.pad, 0); i < lesser(planes.reach(first), a.extent + a.pad) && count > 0; ++i)
        for (Index j = greater(b.pad, 0); j < lesser(planes.reach(second), b.extent + b.pad); ++j) {
          const Index from =
              (i - a.pad) * a.image_stride + (j - b.pad) * b.image_stride + (start - c.pad) * c.image_stride;
          copy_pixels<V>({to + i * planes.steps_[first] + j * planes.steps_[second] + place, planes.plane_},
                         {image + from, window.channel_stride, c.stride * c.image_stride}, window.channels, count);
        }
    }
  }

 private:
  /// From a vector and the one that starts with its last element, every other element.
  template <int lanes>
  struct Evens {
    static constexpr int source(int lane) { return 2 * lane + (2 * lane < lanes ? 0 : 1); }
  };

  template <class V>
  SOFIE_INLINE static void copy_square(Rows<float> to, Rows<const float> pixels, Index channels, Index count) {
    V square[V::lanes];
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes; ++i) square[i] = load_some<V>(pixels[lesser(i, count - 1)], channels);
    transpose_square(square);
    if (channels == V::lanes && count == V::lanes) {
      SOFIE_UNROLL
      for (int i = 0; i < V::lanes; ++i) square[i].store(to[i]);
    } else {
      for (Index i = 0; i < channels; ++i) store_some(to[i], square[i], count);
    }
  }

  /// Both have a row for each channel. A last vector overlaps the one before it.
  template <class V>
  SOFIE_INLINE static void copy_pixels(Rows<float> to, Grid<const float> from, Index channels, Index count) {
    if constexpr (V::lanes > 1) {
      if (from.stride == 1 && channels > 2) {
        for (Index next = 0; next < count; next += V::lanes) {
          const Index first = greater(0, lesser(next, count - V::lanes));
          for (Index channel = 0; channel < channels; channel += V::lanes) {
            const Rows<float> part{to[channel] + first, to.stride};
            const Rows<const float> pixels{&from(channel, first), from.step};
            if (count >= V::lanes && channel + V::lanes <= channels) {
              copy_square<V>(part, pixels, V::lanes, V::lanes);
            } else {
              copy_square<V>(part, pixels, lesser(V::lanes, channels - channel), lesser(V::lanes, count));
            }
          }
        }
        return;
      }
      if ((from.step == 1 || from.step == 2) && count >= V::lanes) {
        for (Index channel = 0; channel < channels; ++channel)
          for (Index next = 0; next < count; next += V::lanes) {
            const Index first = lesser(next, count - V::lanes);
            const float* const x = &from(channel, first);
            (from.step == 1 ? V::load(x) : shuffled<Evens<V::lanes>>(V::load(x), V::load(x + V::lanes - 1)))
                .store(to[channel] + first);
          }
        return;
      }
    }
    for (Index channel = 0; channel < channels; ++channel)
      for (Index i = 0; i < count; ++i) to[channel][i] = from(channel, i);
  }

  bool has_gaps() const {
    for (int i = 0; i < 3; ++i)
      if (window_.axes[i].pad > 0 || reach(i) - window_.axes[i].pad > window_.axes[i].extent) return true;
    return inner().stride > 1;
  }
  int first_other() const { return inner_ == 0 ? 1 : 0; }
  int second_other() const { return inner_ == 2 ? 1 : 2; }
  Index reach(int i) const { return window_.axes[i].reach(window_.axes[i].positions); }
  Index offset(int i, Index pixel) const {
    if (i != inner_) return pixel * steps_[i];
    return inner().stride == 1 ? pixel : pixel % inner().stride * phase_length_ + pixel / inner().stride;
  }

  Window window_;
  int inner_ = 0;
  Index phase_length_, plane_, steps_[3] = {};
};

}  // namespace sofie_runtime
