// A product goes through its packed matrix in strips: as many vectors of columns as it keeps sums for.
#pragma once

#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

/// SSE2 and plain C++ get as few kinds of strip as will do, since each adds to the time that a header takes to compile.
template <class V>
inline constexpr bool is_tuned = V::registers * sizeof(V) > 256;

/// `width` vectors of a packed matrix's columns, from the start of a panel to the end of the same or a later one.
template <class V, int width>
class Strip {
 public:
  SOFIE_INLINE Strip(const NumberOf<V>* packed, Index depth, Index column) {
    SOFIE_UNROLL
    for (int i = 0; i < panels; ++i) panels_[i] = packed + packed_header + (column + i * panel_width<V>)*depth;
  }

  /// Vector v of row k.
  SOFIE_INLINE V at(Index k, int v) const {
    return V::load(row(k, v / panel_vectors<V>) + v % panel_vectors<V> * V::lanes);
  }
  SOFIE_INLINE const NumberOf<V>* row(Index k, int panel = 0) const {
    return panels_[panel] + k * lesser(panel_vectors<V>, width - panel * panel_vectors<V>) * V::lanes;
  }
  SOFIE_INLINE void drop_first_row() {
    SOFIE_UNROLL
    for (int i = 0; i < panels; ++i) panels_[i] = row(1, i);
  }

 private:
  static constexpr int panels = (width - 1) / panel_vectors<V> + 1;
  const NumberOf<V>* panels_[panels];
};

/// Whether a strip of `width` vectors must be compiled for matrices with these numbers of columns. An empty list stands
/// for all. `Cut::next<V>(left)` is the width of a strip that starts that many vectors before the end.
template <class Cut, class V, Index... columns>
constexpr bool has_strip(Index width) {
  for (Index left : {ceil_div(columns, V::lanes)..., Index{0}})
    for (; left > 0; left -= Cut::template next<V>(left))
      if (Cut::template next<V>(left) == width) return true;
  return sizeof...(columns) == 0;
}

}  // namespace sofie_runtime
