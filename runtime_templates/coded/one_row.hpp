// The product of a single row with a coded matrix, which is decoded in registers. It has the bits of the same product
// with floats, and skips zeros as product/one_row.hpp does.
#pragma once

#include "runtime_templates/coded/formats.hpp"
#include "runtime_templates/product/one_row.hpp"

namespace sofie_runtime {

namespace coded_row_detail {

using RowProduct = one_row_detail::RowProduct<float>;

template <class Format>
struct Kernel {
  /// In vectors, within one panel.
  template <class V>
  static constexpr int width = static_cast<int>(lesser(one_row_detail::widest_strip<V>, coded_panel / V::lanes));

  template <class V>
  SOFIE_INLINE static void add_up(const RowProduct& p, const CodedLayout& layout, Index column, float* to) {
    Decoder<Format, V, width<V>> b(p.b, layout, column);
    V sums[width<V>];
    SOFIE_UNROLL
    for (int v = 0; v < width<V>; ++v) sums[v] = 0.0F;
    const bool skips = p.positions != nullptr;
    const Index terms = skips ? p.terms : p.depth;
    for (Index i = 0, number = 0; i < terms; ++number) {
      b.enter_block(number);
      for (const Index end = (number + 1) * layout.block; i < terms; ++i) {
        const Index k = skips ? bit_cast<std::int32_t>(p.positions[i]) : i;
        if (has_scales<Format> && k >= end) break;
        const V element(p.a(0, k));
        SOFIE_UNROLL
        for (int v = 0; v < width<V>; ++v) sums[v] = fma(element, b.at(k, v), sums[v]);
      }
    }
    SOFIE_UNROLL
    for (int v = 0; v < width<V>; ++v) sums[v].store(to + v * V::lanes);
  }

  template <class V>
  SOFIE_INLINE static void run(RowProduct* p, const CodedLayout* layout, float* positions, bool backwards) {
    if (positions != nullptr) one_row_detail::skip_zeros<FusedProducts, V>(*p, positions);
    one_row_detail::for_each_strip<V, width<V>>(
        *p, backwards, [&](Index column, Index, float* to) SOFIE_INLINE_LAMBDA { add_up<V>(*p, *layout, column, to); });
  }
};

}  // namespace coded_row_detail

template <class Format>
void multiply_coded_row(Worker& worker, const CodedLayout& layout, Index columns, float* y, const Grid<const float>& a,
                        const float* packed, const Finish& finish, float* positions) {
  coded_row_detail::RowProduct product{layout.depth, columns, y, a, packed, finish, 0, nullptr};
  dispatch<coded_row_detail::Kernel<Format>>(worker.isa, &product, &layout, positions,
                                             worker.backwards = !worker.backwards);
}

}  // namespace sofie_runtime
