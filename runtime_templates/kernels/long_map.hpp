// `map` for functions that are long chains of steps, such as the activations, with the same bits.
#pragma once

#include "runtime_templates/kernels/map.hpp"
#include "runtime_templates/simd/twin.hpp"

namespace sofie_runtime {

namespace long_map_detail {

using map_detail::store_converted;

template <class W, class X>
SOFIE_INLINE W load_all(const X& x, Index i) {
  if constexpr (is_twin<W>) {
    using Half = typename W::Half;
    return {load_all<Half>(x, i), load_all<Half>(x, i + Half::lanes)};
  } else {
    return x.template load<W>(i, W::lanes);
  }
}

template <class W, class Y>
SOFIE_INLINE void store_all(Y* y, const W& x) {
  if constexpr (is_twin<W>) {
    store_all(y, x.low);
    store_all(y + W::Half::lanes, x.high);
  } else {
    store_converted(y, x, W::lanes);
  }
}

template <class F>
struct Kernel {
  template <class V, class Y, class... X>
  SOFIE_INLINE static void map_row(Index columns, const F& f, Y* y, const X&... x) {
    using W = Interleaved<V>;
    Index i = 0;
    if constexpr (is_twin<W>)
      for (; i + W::lanes <= columns; i += W::lanes) store_all(y + i, f.template apply<W>(load_all<W>(x, i)...));
    for (; i < columns; i += V::lanes) {
      const Index count = lesser(V::lanes, columns - i);
      store_converted(y + i, f.template apply<V>(x.template load<V>(i, count)...), count);
    }
  }

  template <class V, class Y, class... X>
  SOFIE_INLINE static void run(Index rows, Index columns, F f, Rows<Y> y, X... x) {
    for (; rows > 0; --rows, y.data += y.stride, ((x = from_row(x, 1)), ...))
      map_row<V>(columns, f, y.data, at_row(x, 0)...);
  }
};

}  // namespace long_map_detail

template <class F, class Y, class... X>
SOFIE_NOINLINE void long_map(const Worker& worker, Index rows, Index columns, F f, Rows<Y> y, X... x) {
  dispatch<long_map_detail::Kernel<F>, NumberOf<F>>(worker.isa, rows, columns, f, y, x...);
}

}  // namespace sofie_runtime
