// The product of many rows with a coded matrix. A few columns at a time are decoded, and pass through the tiles of
// floats.
#pragma once

#include "runtime_templates/coded/decoding_tile.hpp"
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
  /// Fills `p.kept` with a chunk of columns, and returns how many rows it has done on the way. Storing the floats takes
  /// as long as three rows, which the multiply-adds of a first tile can hide. They cannot hide decoding integers too.
  template <class V>
  SOFIE_INLINE static Index decode(CodedOperands p, Index column, Index columns, Range rows) {
    if constexpr (is_tuned<V> && !has_scales<Format>) {
      constexpr int width = panel_vectors<V>, height = tile_detail::tallest<V>(width);
      using Tile = tile_detail::Tile<DecodedProducts<Format, true>, height, width>;
      if (columns == chunk<V> && rows.last - rows.first > height && p.a.run_offsets == nullptr) {
        p.kept += packed_header;
        for (Index start = 0; start < chunk<V>; start += panel_width<V>, p.kept += p.layout.depth * panel_width<V>)
          V::template call<Tile>(&p, column + start, rows.first, rows.first + height);
        return height;
      }
    }
    V::template call<Decode<Format>>(p.b, &p.layout, column, columns, p.kept);
    return 0;
  }

  template <class V>
  SOFIE_INLINE static void run(const CodedOperands* p, Index rows) {
    using Tiles = tile_detail::Kernel<FusedProducts, lesser(widths, chunk<V>)..., widths % chunk<V>...>;
    const Index band = tile_detail::band_rows<float>(rows, p->layout.depth);
    for (Index top = 0; top < rows; top += band)
      for (Index column = 0, last = lesser(rows, top + band); column < p->columns; column += chunk<V>) {
        const Index columns = lesser(chunk<V>, p->columns - column);
        const Index first = top + decode<V>(*p, column, columns, {top, last});
        Left a = p->a.from(first);
        a.is_streamed = a.is_streamed && column == 0;
        const Rows<float> y{p->y[first] + column, p->y.stride};
        const Finish finish = p->finish.from(first, column);
        const tile_detail::Operands<float> part{columns, y, a, p->kept, finish};
        V::template call<Tiles>(&part, last - first);
      }
  }
};

}  // namespace coded_tile_detail

/// For the floats of a chunk, which is no wider than a panel.
inline float* room_to_decode(Worker& worker, const CodedLayout& layout) {
  return worker.panel.take<float>(packed_size(layout.depth, coded_panel));
}

/// As `multiply_tiles`.
template <class Format, Index... widths>
void multiply_coded_tiles(Worker& worker, const CodedLayout& layout, Index rows, Index columns, const Rows<float>& y,
                          const Left& a, const float* packed, const Finish& finish) {
  const CodedOperands operands{{columns, y, a, packed, finish}, layout, room_to_decode(worker, layout)};
  dispatch<coded_tile_detail::Kernel<Format, widths...>>(worker.isa, &operands, rows);
}

}  // namespace sofie_runtime
