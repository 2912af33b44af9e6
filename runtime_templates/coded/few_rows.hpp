// The product of a few rows with a coded matrix, which is decoded in registers alone.
#pragma once

#include "runtime_templates/coded/decoding_tile.hpp"
#include "runtime_templates/product/tiles.hpp"

namespace sofie_runtime {

/// One tile's. Timed with AVX2, decoding integers for each of two tiles takes longer than storing their floats.
inline constexpr Index most_decoding_rows = 6;

/// Does the columns of whole panels, and tells how many. Any other would take more kinds of tile to compile.
template <class Format>
struct FewRows {
  template <class V>
  SOFIE_INLINE static void run([[maybe_unused]] const CodedOperands* p, [[maybe_unused]] Index rows,
                               [[maybe_unused]] Index* done) {
    if constexpr (is_tuned<V>) {
      const Index panel_size = p->layout.panel_size();
      for (const float* panel = p->b; *done + coded_panel <= p->columns; *done += coded_panel, panel += panel_size) {
        const Rows<float> y{p->y.data + *done, p->y.stride};
        const Finish finish = p->finish.from(0, *done);
        const CodedOperands part{{coded_panel, y, p->a, panel, finish}, p->layout, nullptr};
        tile_detail::Kernel<DecodedProducts<Format, false>, coded_panel>::template run<V>(&part, rows);
      }
    }
  }
};

}  // namespace sofie_runtime
