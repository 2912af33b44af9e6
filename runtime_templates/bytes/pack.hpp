// The right side of a product of bytes, in the panels of product/pack.hpp.
//
// A vector holds four signed weights of each of its columns, and zeros after the last. What a column adds to all of its
// sums follows, in the order of ColumnTerm. The first word of the header says whether any zero point is not 0.
#pragma once

#include "runtime_templates/bytes/arithmetic.hpp"
#include "runtime_templates/bytes/layouts.hpp"
#include "runtime_templates/bytes/requantise.hpp"
#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

inline bool has_zero_points(const float* packed) { return packed[0] != 0; }

namespace byte_pack_detail {

struct Matrix {
  Index depth, columns;
  Grid<const std::uint8_t> bytes;
  PerColumn<std::int32_t> zero_points;
  std::uint32_t shift;  ///< What makes them signed: 128 or 0.
};

/// What the processor's tiles read.
struct Layout {
  Index lanes, panel_width;
  Index (*place_of_byte)(Index lanes, Index lane, Index term);

  template <class Arithmetic, class V>
  SOFIE_INLINE static void run(Layout* layout) {
    *layout = {V::lanes, sofie_runtime::panel_width<V>, Arithmetic::place_of_byte};
  }
};

/// Fills lane i of a panel whose rows are `width` words long, and returns the column's zero point.
inline std::uint32_t pack_column(const Matrix b, Index column, const Layout& layout, float* panel, Index width,
                                 Index i) {
  const Index lane = i % layout.lanes;
  Index places[4];
  for (int term = 0; term < 4; ++term) places[term] = 4 * (i - lane) + layout.place_of_byte(layout.lanes, lane, term);
  std::uint32_t sum = 0, paired_products = 0;
  for (Index k = 0; k < b.depth; k += 4, panel += width) {
    std::uint32_t w[4];
    SOFIE_UNROLL
    for (int term = 0; term < 4; ++term) {
      w[term] = k + term < b.depth ? (b.bytes(k + term, column) ^ b.shift ^ 128U) - 128U : 0;
      reinterpret_cast<std::uint8_t*>(panel)[places[term]] = static_cast<std::uint8_t>(w[term]);
    }
    sum += w[0] + w[1] + w[2] + w[3];
    paired_products += w[0] * w[1] + w[2] * w[3];
  }
  const std::uint32_t zero_point = static_cast<std::uint32_t>(b.zero_points[column]) - b.shift;
  for (const std::uint32_t term :
       {sum - zero_point * static_cast<std::uint32_t>(b.depth), paired_products, zero_point}) {
    std::memcpy(panel + i, &term, sizeof term);
    panel += width;
  }
  return zero_point;
}

SOFIE_NOINLINE inline void pack_matrix(const Worker& worker, const Matrix& b, float* packed) {
  Layout layout{};
  dispatch<WithByteArithmetic<Layout>>(worker.isa, &layout);
  std::uint32_t zero_points = 0;
  for (Index first = 0; first < b.columns; first += layout.panel_width) {
    const Index width = round_up(lesser(layout.panel_width, b.columns - first), layout.lanes);
    float* const panel = packed + packed_header + first * packed_byte_rows(b.depth);
    for (Index i = 0; i < width; ++i)
      zero_points |=
          pack_column(b, first + (first + i < b.columns ? i : width - layout.lanes), layout, panel, width, i);
  }
  *packed = zero_points != 0 ? 1 : 0;
}

}  // namespace byte_pack_detail

template <class T>
void pack_bytes(const Worker& worker, Index depth, Index columns, float* packed, Grid<const T> b,
                PerColumn<std::int32_t> zero_points) {
  const Grid<const std::uint8_t> bytes{reinterpret_cast<const std::uint8_t*>(b.data), b.stride, b.step};
  byte_pack_detail::pack_matrix(worker, {depth, columns, bytes, zero_points, std::is_signed_v<T> ? 0U : 128U}, packed);
}

}  // namespace sofie_runtime
