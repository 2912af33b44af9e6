// Gives every NaN of a result the same bits.
#pragma once

#include "runtime_templates/core/nan_bits.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace unify_nans_detail {

/// Elements that are searched together. Only a chunk that has a NaN is written.
inline constexpr Index chunk = 128;

template <class V, class T>
SOFIE_INLINE bool chunk_has_nan(const T* x) {
  if constexpr (std::is_same_v<T, float>) {
    typename V::Mask found = V::first_lanes(0);
    for (Index i = 0; i < chunk; i += 2 * V::lanes) {
      const V first = V::load(x + i), second = V::load(x + i + V::lanes);
      found = either(found, either(first != first, second != second));
    }
    return lane_bits(found) != 0;
  } else {
    // Compilers vectorise a search of fixed length.
    int found = 0;
    for (Index i = 0; i < chunk; ++i) found |= NanBits<T>::is_nan(x[i]) ? 1 : 0;
    return found != 0;
  }
}

struct Kernel {
  /// From the end, which was written last and may still be in the cache.
  template <class V, class T>
  SOFIE_INLINE static void run(T* data, Index count) {
    for (Index end = count; end > 0; end -= chunk) {
      if (end >= chunk && !chunk_has_nan<V>(data + end - chunk)) continue;
      for (Index i = end - lesser(end, chunk); i < end; ++i)
        if (NanBits<T>::is_nan(data[i])) data[i] = NanBits<T>::standard();
    }
  }
};

}  // namespace unify_nans_detail

template <class T>
void unify_nans(const Worker& worker, T* data, Index count) {
  dispatch<unify_nans_detail::Kernel>(worker.isa, data, count);
}

}  // namespace sofie_runtime
