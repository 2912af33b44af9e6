// The right side of a matrix product, in the order in which the tiles read it.
//
// The columns are cut into panels, each stored row by row. Panels are as wide as the machine's tiles, except the last,
// which is padded to whole vectors with copies of a column: zeros would turn an infinity into NaN, and raise a flag.
// One cache line in front says whether every element is finite.
#pragma once

#include "runtime_templates/product/layouts.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

/// The width of a panel, in vectors.
template <class V>
inline constexpr int panel_vectors = V::registers >= 32 || V::lanes == 1 ? 4 : 2;

template <class V>
inline constexpr Index panel_width = panel_vectors<V>* V::lanes;

/// `width` vectors of a packed matrix's columns, from the start of a panel to the end of the same or a later one.
template <class V, int width>
class Strip {
 public:
  SOFIE_INLINE Strip(const float* packed, Index depth, Index column) {
    SOFIE_UNROLL
    for (int i = 0; i < panels; ++i) panels_[i] = packed + packed_header + (column + i * panel_width<V>)*depth;
  }

  /// Vector v of row k.
  SOFIE_INLINE V at(Index k, int v) const {
    return V::load(row(k, v / panel_vectors<V>) + v % panel_vectors<V> * V::lanes);
  }
  SOFIE_INLINE const float* row(Index k, int panel = 0) const {
    return panels_[panel] + k * lesser(panel_vectors<V>, width - panel * panel_vectors<V>) * V::lanes;
  }
  SOFIE_INLINE void drop_first_row() {
    SOFIE_UNROLL
    for (int i = 0; i < panels; ++i) panels_[i] = row(1, i);
  }

 private:
  static constexpr int panels = (width - 1) / panel_vectors<V> + 1;
  const float* panels_[panels];
};

inline bool is_known_finite(const float* packed) { return packed[0] != 0; }

namespace pack_detail {

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index depth, Index columns, float* packed, Grid<const float> b) {
    *packed = 0;
    float* to = packed + packed_header;
    for (Index first = 0; first < columns; first += panel_width<V>) {
      const Index here = lesser(panel_width<V>, columns - first), width = round_up(here, V::lanes);
      for (Index k = 0; k < depth; ++k, to += width) {
        if (b.step == 1) {
          for_each_vector<V>(here, [&](Index i, Index count)
                                       SOFIE_INLINE_LAMBDA { load_padded<V>(&b(k, first + i), count).store(to + i); });
        } else {
          V(b(k, first)).store(to + width - V::lanes);
          for (Index i = 0; i < here; ++i) to[i] = b(k, first + i);
        }
      }
    }
  }
};

}  // namespace pack_detail

SOFIE_NOINLINE inline void pack(const Worker& worker, Index depth, Index columns, float* packed, Grid<const float> b) {
  dispatch<pack_detail::Kernel>(worker.isa, depth, columns, packed, b);
}

/// Also looks for infinities and NaN, which is worth it for a matrix that is used many times.
SOFIE_NOINLINE inline void pack_weights(const Worker& worker, Index depth, Index columns, float* packed,
                                        Grid<const float> b) {
  pack(worker, depth, columns, packed, b);
  constexpr std::uint32_t exponent = 0x7f800000U;
  for (Index k = 0; k < depth; ++k)
    for (Index i = 0; i < columns; ++i)
      if ((bit_cast<std::uint32_t>(b(k, i)) & exponent) == exponent) return;
  *packed = 1;
}

}  // namespace sofie_runtime
