// Brings rows to mean 0 and variance 1. The variance is that of the deviations, so it survives a large mean.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace normalize_detail {

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index rows, Index length, float epsilon, Rows<float> y, Rows<const float> x,
                               Affine affine) {
    // Divisions and roots are taken for a group of rows at once.
    constexpr Index group = 16;
    const V count_of_row = static_cast<float>(length);
    float mean[group] = {}, factor[group];
    fill_floats(factor, V(1.0F), group);  // Lanes without a row must not divide by zero.
    for (; rows > 0; rows -= group, y.data += group * y.stride, x.data += group * x.stride) {
      const Index here = lesser(rows, group);
      for (Index r = 0; r < here; ++r) mean[r] = reduce_row<Sum, V>(x[r], length);
      for (Index r = 0; r < here; r += V::lanes) (V::load(mean + r) / count_of_row).store(mean + r);
      for (Index r = 0; r < here; ++r)
        factor[r] =
            fold_row<Sum, V>(length, [from = x[r], centre = V(mean[r])](Index i, Index count) SOFIE_INLINE_LAMBDA {
              const V deviation = load_padded<V>(from + i, count) - centre;
              return deviation * deviation;
            });
      for (Index r = 0; r < here; r += V::lanes)
        (V(1.0F) / sqrt(V::load(factor + r) / count_of_row + V(epsilon))).store(factor + r);
      for (Index r = 0; r < here; ++r) {
        const V centre = mean[r], spread = factor[r];
        for_each_vector<V>(length, [&, to = y[r], from = x[r]](Index i, Index count) SOFIE_INLINE_LAMBDA {
          V value = (load_padded<V>(from + i, count) - centre) * spread;
          if (affine.scale != nullptr)
            value = fma(value, load_some<V>(affine.scale + i, count), load_some<V>(affine.bias + i, count));
          store_some(to + i, value, count);
        });
      }
    }
  }
};

}  // namespace normalize_detail

/// y may be x.
SOFIE_NOINLINE inline void normalize(const Worker& worker, Index rows, Index length, float epsilon, Rows<float> y,
                                     Rows<const float> x, Affine affine = {}) {
  if (length > 0) dispatch<normalize_detail::Kernel>(worker.isa, rows, length, epsilon, y, x, affine);
}

}  // namespace sofie_runtime
