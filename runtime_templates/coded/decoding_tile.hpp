// A tile that decodes the weights in registers as they pass. Its left side is one run, and its columns lie in one
// panel.
#pragma once

#include "runtime_templates/coded/formats.hpp"
#include "runtime_templates/product/tile.hpp"

namespace sofie_runtime {

/// What such a tile's operands must be.
struct CodedOperands : tile_detail::Operands<float> {
  const CodedLayout& layout;
  float* kept;  ///< Room for the tile's weights, row by row.
};

/// With `keeps`, the floats are also stored, for the tiles of further rows.
template <class Format, bool keeps>
struct DecodedProducts {};

namespace tile_detail {

template <class Format, bool keeps, int height, int width>
struct TileSums<DecodedProducts<Format, keeps>, height, width> {
  using Floats = TileSums<FusedProducts, height, width>;

  struct Right {
    const CodedOperands& p;
    Index column;

    SOFIE_INLINE const float* row(Index k) const { return p.b + p.layout.codes(column) + k * p.layout.row_size(); }
  };

  template <class V>
  struct Passing : Decoder<Format, V, width> {
    float* kept;

    SOFIE_INLINE V at(Index k, int v) const {
      const V weights = Decoder<Format, V, width>::at(k, v);
      if constexpr (keeps) weights.store(kept + v * V::lanes);
      return weights;
    }
  };

  template <class V>
  SOFIE_INLINE static Right right_side(const Operands<float>& p, Index column) {
    return {static_cast<const CodedOperands&>(p), column};
  }

  /// Each strip fetches its share of the next panel.
  template <class V>
  SOFIE_INLINE static ReadAhead<V> what_comes_next(const Left& a, const float* codes, Index column, Range /*rows*/) {
    return {codes + a.depth() * (coded_panel + column % coded_panel) * Format::bits / 32,
            width * V::lanes * Format::bits / 8};
  }

  template <class V>
  SOFIE_INLINE static void accumulate(V (&sums)[height][width], const Left& a, const Right& b, Index first, Index count,
                                      ReadAhead<V>& ahead) {
    const float* rows[height];
    Floats::find_rows(rows, a, first, count);
    const Index step = a.matrix.step, depth = b.p.layout.depth, block = b.p.layout.block;
    Passing<V> weights{{b.p.b, b.p.layout, b.column}, b.p.kept};
    for (Index done = 0, k = 0, number = 0; done < depth; done += block, ++number) {
      weights.enter_block(number);
      const Byte* const end = weights.row(lesser(block, depth - done));
      for (; weights.row(0) != end; weights.drop_first_row(), k = as_it_stands(k + step)) {
        if (ReadAhead<V>::pays) ahead.step();
        Floats::add_terms(sums, rows, k, weights);
        if constexpr (keeps) weights.kept += width * V::lanes;
      }
    }
  }
};

}  // namespace tile_detail

}  // namespace sofie_runtime
