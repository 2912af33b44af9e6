// col2im for floats, with the same bits. Neighbouring taps that land side by side are added as one run.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

namespace fold_detail {

/// The taps of a position that lie inside the image.
inline Range inner_taps(const Axis& axis, Index position) {
  Range taps{0, axis.taps};
  while (taps.first < taps.last && axis.pixel(position, taps.first) < 0) ++taps.first;
  while (taps.first < taps.last && axis.pixel(position, taps.last - 1) >= axis.extent) --taps.last;
  return taps;
}

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const Window* window, Index images, float* y, Rows<const float> x) {
    // Unused axes go first, so that the last axis is the one with neighbouring pixels.
    Axis a = window->axes[0], b = window->axes[1], c = window->axes[2];
    for (int turn = 0; turn < 2 && c.image_stride == 0; ++turn) {
      std::swap(b, c);
      std::swap(a, b);
    }
    const Index channels = window->channels;
    const float* from = x.data;
    for (Index image = 0; image < images; ++image, y += window->batch_stride) {
      fill_floats(y, V(0.0F), window->batch_stride);
      for (Index pa = 0; pa < a.positions; ++pa)
        for (Index pb = 0; pb < b.positions; ++pb) {
          const Range ta = inner_taps(a, pa), tb = inner_taps(b, pb);
          for (Index pc = 0; pc < c.positions; ++pc, from += x.stride) {
            const Range tc = inner_taps(c, pc);
            const Index run_taps = c.dilation == 1 ? tc.last - tc.first : 1;
            for (Index k = tc.first; k < tc.last; k += run_taps)
              for (Index i = ta.first; i < ta.last; ++i)
                for (Index j = tb.first; j < tb.last; ++j) {
                  float* const sums = y + a.pixel(pa, i) * a.image_stride + b.pixel(pb, j) * b.image_stride +
                                      c.pixel(pc, k) * c.image_stride;
                  const float* const terms = from + ((i * b.taps + j) * c.taps + k) * channels;
                  for_each_vector<V>(run_taps * channels, [&](Index at, Index count) SOFIE_INLINE_LAMBDA {
                    store_some(sums + at, load_some<V>(sums + at, count) + load_some<V>(terms + at, count), count);
                  });
                }
          }
        }
    }
  }
};

}  // namespace fold_detail

SOFIE_NOINLINE inline void fold(const Worker& worker, const Window& window, Index images, float* y,
                                Rows<const float> x) {
  dispatch<fold_detail::Kernel>(worker.isa, &window, images, y, x);
}

}  // namespace sofie_runtime
