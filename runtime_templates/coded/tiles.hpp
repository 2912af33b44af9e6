// The product of many rows with a coded matrix. A few columns at a time are decoded, and pass through the tiles of
// floats.
#pragma once

#include "runtime_templates/coded/formats.hpp"
#include "runtime_templates/product/tiles.hpp"

namespace sofie_runtime {

namespace coded_tile_detail {

/// The columns that are decoded at once.
template <class V>
inline constexpr Index chunk = tile_detail::widest_strip<V>* Index{V::lanes};

/// Gives up to a chunk of columns the layout of product/pack.hpp.
template <class Format>
struct Decode {
  template <class V>
  SOFIE_INLINE static void run(const float* packed, const CodedLayout* layout, Index column, Index columns, float* to) {
    constexpr int width = chunk<V> / V::lanes, panel = panel_vectors<V>;
    const Index depth = layout->depth, block = layout->block, vectors = ceil_div(columns, V::lanes);
    Decoder<Format, V, width> b(packed, *layout, column);
    for (Index first = 0, number = 0; first < depth; first += block, ++number) {
      b.enter_block(number);
      for (Index k = first, end = lesser(first + block, depth); k < end; ++k) {
        SOFIE_UNROLL
        for (int v = 0; v < width; ++v) {
          const int start = v - v % panel;
          const Index place = start * depth + k * lesser(panel, vectors - start) + v % panel;
          if (v < vectors) b.at(k, v).store(to + packed_header + place * V::lanes);
        }
      }
    }
  }
};

template <class Format, Index... widths>
struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const tile_detail::Operands<float>* p, Index rows, const CodedLayout* layout,
                               Memory* memory) {
    using Tiles = tile_detail::Kernel<FusedProducts, lesser(widths, chunk<V>)..., widths % chunk<V>...>;
    float* const decoded = memory->take<float>(packed_size(layout->depth, chunk<V>));
    const Index band = tile_detail::band_rows<float>(rows, layout->depth);
    for (Index first = 0; first < rows; first += band) {
      Left a = p->a.from(first);
      for (Index column = 0; column < p->columns; column += chunk<V>, a.is_streamed = false) {
        const Index columns = lesser(chunk<V>, p->columns - column);
        V::template call<Decode<Format>>(p->b, layout, column, columns, decoded);
        const Rows<float> y{p->y[first] + column, p->y.stride};
        const Finish finish = p->finish.from(first, column);
        const tile_detail::Operands<float> part{columns, y, a, decoded, finish};
        V::template call<Tiles>(&part, lesser(band, rows - first));
      }
    }
  }
};

}  // namespace coded_tile_detail

/// As `multiply_tiles`.
template <class Format, Index... widths>
void multiply_coded_tiles(Worker& worker, const CodedLayout& layout, Index rows, Index columns, const Rows<float>& y,
                          const Left& a, const float* packed, const Finish& finish) {
  const tile_detail::Operands<float> operands{columns, y, a, packed, finish};
  dispatch<coded_tile_detail::Kernel<Format, widths...>>(worker.isa, &operands, rows, &layout, &worker.panel);
}

}  // namespace sofie_runtime
