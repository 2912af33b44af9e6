// The product of a single row with a packed matrix, with the bits of tiles.hpp.
//
// Reading the matrix is what takes the time. If it is large and finite, the rows that meet a zero are not read.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

namespace one_row_detail {

struct RowProduct {
  Index depth, columns;
  float* y;
  Grid<const float> a;
  const float* b;
  const Finish& finish;
  Index terms;           ///< The number of positions, or the depth.
  const int* positions;  ///< Of the elements of `a` that count. Null for all.
};

/// Several panels at once, for enough independent chains.
template <int panels, int width>
struct Strip {
  template <class V>
  SOFIE_INLINE static void run(const RowProduct* product, Index column) {
    const RowProduct& p = *product;
    const float* const b = p.b + column * p.depth;
    V sums[panels * width];
    SOFIE_UNROLL
    for (int v = 0; v < panels * width; ++v) sums[v] = 0.0F;
    const auto add_term = [&](Index k) SOFIE_INLINE_LAMBDA {
      const V element = p.a(0, k);
      SOFIE_UNROLL
      for (int v = 0; v < panels * width; ++v)
        sums[v] = fma(element, V::load(b + ((v / width * p.depth + k) * width + v % width) * V::lanes), sums[v]);
    };
    if (p.positions != nullptr) {
      for (Index i = 0; i < p.terms; ++i) add_term(p.positions[i]);
    } else {
      for (Index k = 0; k < p.depth; ++k) add_term(k);
    }
    const Finish finish = p.finish;
    SOFIE_UNROLL
    for (int v = 0; v < panels * width; ++v) {
      const Index first = column + v * V::lanes,
                  count = v + 1 < panels * width ? V::lanes : lesser(V::lanes, p.columns - first);
      store_some(p.y + first, finish.after_bias(sums[v] + finish.bias_at<V>(first, count), 0, first, count), count);
    }
  }
};

template <class V, int width = panel_vectors<V>>
SOFIE_INLINE void one_panel(const RowProduct* p, Index column) {
  if constexpr (width > 1) {
    if (p->columns - column <= (width - 1) * V::lanes) return one_panel<V, width - 1>(p, column);
  }
  V::template call<Strip<1, width>>(p, column);
}

/// Lists the elements that are not zero, if enough are.
template <class V>
SOFIE_INLINE void skip_zeros(RowProduct& p, int* positions) {
  // A sample is enough to tell the output of a ReLU from anything else.
  if (p.a.step != 1 || p.depth < 16) return;
  unsigned zeros = 0;
  for (int k = 0; k < 16; k += V::lanes) zeros |= lane_bits(V::load(p.a.data + k) == V(0.0F));
  if (zeros == 0) return;
  int terms = 0;
  for (int k = 0; k < p.depth; ++k) {
    positions[terms] = k;
    terms += bit_cast<std::uint32_t>(p.a.data[k]) << 1 != 0 ? 1 : 0;
  }
  p.terms = terms;
  p.positions = positions;
}

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(RowProduct* p, int* positions, bool backwards) {
    if (positions != nullptr) skip_zeros<V>(*p, positions);
    if (const Index size = p->depth * p->columns; V::lanes == 16 && size > 8 * 1024 && size <= 24 * 1024) {
      // A recurrent cell's matrix that just outgrows the first-level cache starts with what the last call left there.
      const Index last = (p->columns - 1) / panel_width<V> * panel_width<V>;
      for (Index column = 0; column <= last; column += panel_width<V>)
        one_panel<V>(p, backwards ? last - column : column);
      return;
    }
    constexpr int panels = 8 / panel_vectors<V>;
    Index column = 0;
    for (; column + panels * panel_width<V> <= p->columns; column += panels * panel_width<V>)
      V::template call<Strip<panels, panel_vectors<V>>>(&std::as_const(*p), column);
    for (; column < p->columns; column += panel_width<V>) one_panel<V>(p, column);
  }
};

}  // namespace one_row_detail

/// Room to list the row's elements that are not zero, or null if that would not pay or would lose a NaN.
inline int* room_for_positions(Worker& worker, Index depth, Index columns, const float* packed) {
  constexpr Index least_columns = 96;
  return columns >= least_columns && is_known_finite(packed) ? worker.indices.take<int>(depth) : nullptr;
}

inline void multiply_row(Worker& worker, Index depth, Index columns, float* y, const Grid<const float>& a,
                         const float* packed, const Finish& finish, int* positions) {
  one_row_detail::RowProduct product{depth, columns, y, a, packed + packed_header, finish, depth, nullptr};
  dispatch<one_row_detail::Kernel>(worker.isa, &product, positions, worker.backwards = !worker.backwards);
}

}  // namespace sofie_runtime
