// How window/patches.hpp pads and copies an image of floats or doubles.
#pragma once

#include "runtime_templates/simd/partial.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

template <class T>
struct FloatPixels {
  using Element = T;
  using Number = T;

  /// If so, the image is copied even where it could be read in place.
  static constexpr bool changes_numbers() { return false; }

  template <class V>
  SOFIE_INLINE static void fill(T* to, Index count) {
    fill_floats(to, V(0.0F), count);
  }

  /// `count` pixels that are `stride` apart.
  template <class V>
  SOFIE_INLINE static void copy(const Window& w, T* to, const T* from, Index count, Index stride) {
    if constexpr (V::lanes > 4) {
      if (stride == 1 && count >= V::lanes) {
        if (w.channels == 2) return weave<2, V>(to, {from, w.channel_stride}, count);
        if (w.channels == 3) return weave<3, V>(to, {from, w.channel_stride}, count);
        if (w.channels == 4) return weave<4, V>(to, {from, w.channel_stride}, count);
      }
    }
    if (w.channel_stride != 1 && w.channels != 1) {
      for (Index c = 0; c < w.channels; ++c)
        for (Index i = 0; i < count; ++i) to[i * w.channels + c] = from[i * stride + c * w.channel_stride];
    } else if (stride == w.channels) {
      copy_floats<V>(to, from, count * w.channels);
    } else {
      for (Index i = 0; i < count; ++i) copy_floats<V>(to + i * w.channels, from + i * stride, w.channels);
    }
  }

 private:
  /// Vector `part` of some pixels, in which the lanes of one more channel are filled in.
  template <int lanes, int channels, int part, int channel>
  struct Woven {
    static constexpr int source(int lane) {
      const int element = part * lanes + lane;
      if (element % channels == channel) return lanes + element / channels;
      return channel == 1 ? element / channels : lane;
    }
  };

  template <int channels, int part, class V>
  SOFIE_INLINE static void store_woven(T* to, const V (&planes)[channels]) {
    V pixels = shuffled<Woven<V::lanes, channels, part, 1>>(planes[0], planes[1]);
    if constexpr (channels > 2) pixels = shuffled<Woven<V::lanes, channels, part, 2>>(pixels, planes[2]);
    if constexpr (channels > 3) pixels = shuffled<Woven<V::lanes, channels, part, 3>>(pixels, planes[3]);
    pixels.store(to + part * V::lanes);
    if constexpr (part + 1 < channels) store_woven<channels, part + 1>(to, planes);
  }

  /// From the planes of a model's input. The last vector overlaps the one before it.
  template <int channels, class V>
  SOFIE_INLINE static void weave(T* to, Rows<const T> from, Index count) {
    for (Index next = 0; next < count; next += V::lanes) {
      const Index first = lesser(next, count - V::lanes);
      V planes[channels];
      SOFIE_UNROLL
      for (int c = 0; c < channels; ++c) planes[c] = V::load(from[c] + first);
      store_woven<channels, 0>(to + first * channels, planes);
    }
  }
};

}  // namespace sofie_runtime
