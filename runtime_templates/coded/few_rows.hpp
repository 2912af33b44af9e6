// The product of a few rows with a coded matrix, whose tiles decode the weights in registers as they pass.
#pragma once

#include "runtime_templates/coded/formats.hpp"
#include "runtime_templates/product/tiles.hpp"

namespace sofie_runtime {

/// Beyond this, each tile's decoding adds up to more than storing the floats once, which takes as long as three rows.
/// Timed with AVX2.
template <class Format>
inline constexpr Index most_decoding_rows = has_scales<Format>                     ? 6
                                            : std::is_same_v<Format, Float16Codes> ? 16
                                                                                   : 48;

template <class Format, Index block>
struct DecodedProducts {};

namespace tile_detail {

/// For one panel, and a left side of one run.
template <class Format, Index block, int height, int width>
struct TileSums<DecodedProducts<Format, block>, height, width> {
  using Floats = TileSums<FusedProducts, height, width>;

  template <class V>
  struct Right {
    const float* packed;
    CodedLayout layout;
    Index column;

    SOFIE_INLINE Right(const float* matrix, Index depth, Index first)
        : packed(matrix), layout(coded_layout<Format, block>(depth)), column(first) {}
    SOFIE_INLINE const float* row(Index k) const { return packed + layout.codes(0) + k * layout.row_size(); }
  };

  /// Each strip fetches its share of the next panel.
  template <class V>
  SOFIE_INLINE static ReadAhead<V> what_comes_next(const Left& a, const float* codes, Index column, Range rows) {
    constexpr Index row_size = coded_panel * Format::bits / 32, strip_bytes = width * V::lanes * Format::bits / 8;
    const float* const share = codes + a.depth() * (row_size + column * Format::bits / 32);
    return {share, ceil_div(strip_bytes, ceil_div(rows.last - rows.first, height))};
  }

  template <class V>
  SOFIE_INLINE static void accumulate(V (&sums)[height][width], const Left& a, const Right<V>& b, Index first,
                                      Index count, ReadAhead<V>& ahead) {
    const float* rows[height];
    Floats::find_rows(rows, a, first, count);
    const Index step = a.matrix.step, depth = b.layout.depth;
    Decoder<Format, V, width> weights(b.packed, b.layout, b.column);
    for (Index done = 0, k = 0, number = 0; done < depth; done += b.layout.block, ++number) {
      weights.enter_block(number);
      const Byte* const end = weights.row(lesser(b.layout.block, depth - done));
      for (; weights.row(0) != end; weights.drop_first_row(), k = as_it_stands(k + step)) {
        if (ReadAhead<V>::pays) ahead.step();
        Floats::add_terms(sums, rows, k, weights);
      }
    }
  }
};

}  // namespace tile_detail

/// Does the columns of whole panels, and tells how many. Any other would take more kinds of tile to compile.
template <class Format, Index block>
struct FewRows {
  template <class V>
  SOFIE_INLINE static void run([[maybe_unused]] const tile_detail::Operands<float>* p, [[maybe_unused]] Index rows,
                               [[maybe_unused]] Index* done) {
    if constexpr (is_tuned<V>) {
      const Index panel_size = coded_layout<Format, block>(p->a.depth()).panel_size();
      for (const float* panel = p->b; *done + coded_panel <= p->columns; *done += coded_panel, panel += panel_size) {
        const Rows<float> y{p->y.data + *done, p->y.stride};
        const Finish finish = p->finish.from(0, *done);
        const tile_detail::Operands<float> part{coded_panel, y, p->a, panel, finish};
        tile_detail::Kernel<DecodedProducts<Format, block>, coded_panel>::template run<V>(&part, rows);
      }
    }
  }
};

}  // namespace sofie_runtime
