// The maxima of windows of 8-bit integers, by the kernels for floats with a byte in each lane.
#pragma once

#include "runtime_templates/simd/bytes.hpp"
#include "runtime_templates/window/overlapping.hpp"

namespace sofie_runtime {

namespace byte_pool_detail {

template <class T>
struct Maxima {
  using Result = T;
  static constexpr bool sums_weights = false;
  static constexpr T filler = Maximum::identity<T>;

  template <class Lanes>
  struct Results {
    Lanes lanes;

    template <class V>
    SOFIE_INLINE void store(T* to, const V& maxima, Index /*row*/) const {
      store_low_bytes(to, maxima, lanes.template size<V>());
    }
  };

  static bool ignores_fillers(const Worker& /*worker*/, const Window& /*window*/) { return true; }
  template <class V>
  SOFIE_INLINE static V start() {
    return V::from_bits(static_cast<std::uint32_t>(std::int32_t{filler}));
  }
  template <class V, class Lanes>
  SOFIE_INLINE static V pixel(const T* p, Lanes lanes) {
    V whole;
    widen_bytes(whole, p, lanes.template size<V>());
    return whole;
  }
  template <class V, class Lanes>
  SOFIE_INLINE V weight(Index /*tap*/, Index /*channel*/, Lanes /*lanes*/) const {
    return 1.0F;
  }
  template <class V>
  SOFIE_INLINE static V add(const V& maxima, const V& x, const V& /*weight*/) {
    return bits_greater(maxima, x);
  }
  template <class Sums, class V, class Places, class Lanes>
  SOFIE_INLINE Results<Lanes> finish_tile(Sums& /*sums*/, const V& /*weights*/, const Places& /*rows*/,
                                          Index /*channel*/, Lanes lanes) const {
    return {lanes};
  }
};

}  // namespace byte_pool_detail

template <class T>
SOFIE_NOINLINE void byte_pool(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x) {
  channelwise_detail::slide(worker, window, lines, y, x, byte_pool_detail::Maxima<T>{});
}

/// For the windows of window/overlapping.hpp.
template <int rank, int taps, int stride, class T>
SOFIE_NOINLINE void overlapping_byte_pool(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x) {
  overlapping_detail::slide<rank, overlapping_detail::Kernel<taps, stride>>(worker, window, lines, y, x,
                                                                            byte_pool_detail::Maxima<T>{});
}

}  // namespace sofie_runtime
