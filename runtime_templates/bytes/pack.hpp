// The right side of a product of bytes, in the panels of product/pack.hpp.
//
// Each word holds four signed weights of one column, and zeros after the last. What a column adds to all of its sums
// follows, in the order of ColumnTerm. The first word of the header says whether any zero point is not 0.
#pragma once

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

/// Fills one lane of a panel whose rows are `width` words long, and returns the column's zero point.
inline std::uint32_t pack_column(const Matrix& b, Index column, float* to, Index width) {
  const auto append = [&](std::uint32_t word) {
    std::memcpy(to, &word, sizeof word);
    to += width;
  };
  std::uint32_t sum = 0, paired_products = 0;
  for (Index k = 0; k < b.depth; k += 4) {
    std::uint32_t w[4] = {};
    SOFIE_UNROLL
    for (int i = 0; i < 4; ++i)
      if (k + i < b.depth) w[i] = (b.bytes(k + i, column) ^ b.shift ^ 128U) - 128U;
    sum += w[0] + w[1] + w[2] + w[3];
    paired_products += w[0] * w[1] + w[2] * w[3];
    append((w[0] & 0xffU) | (w[1] & 0xffU) << 8 | (w[2] & 0xffU) << 16 | w[3] << 24);
  }
  const std::uint32_t zero_point = static_cast<std::uint32_t>(b.zero_points[column]) - b.shift;
  append(sum - zero_point * static_cast<std::uint32_t>(b.depth));
  append(paired_products);
  append(zero_point);
  return zero_point;
}

inline void pack_panels(const Matrix& b, float* packed, Index lanes, Index widest) {
  std::uint32_t zero_points = 0;
  for (Index first = 0; first < b.columns; first += widest) {
    const Index width = round_up(lesser(widest, b.columns - first), lanes);
    float* const panel = packed + packed_header + first * packed_byte_rows(b.depth);
    for (Index i = 0; i < width; ++i)
      zero_points |= pack_column(b, first + i < b.columns ? first + i : first + width - lanes, panel + i, width);
  }
  *packed = zero_points != 0 ? 1 : 0;
}

struct Panels {
  template <class V>
  SOFIE_INLINE static void run(Index* lanes, Index* width) {
    *lanes = V::lanes;
    *width = panel_width<V>;
  }
};

SOFIE_NOINLINE inline void pack_matrix(const Worker& worker, const Matrix& b, float* packed) {
  Index lanes = 0, width = 0;
  dispatch<Panels>(worker.isa, &lanes, &width);
  pack_panels(b, packed, lanes, width);
}

}  // namespace byte_pack_detail

template <class T>
void pack_bytes(const Worker& worker, Index depth, Index columns, float* packed, Grid<const T> b,
                PerColumn<std::int32_t> zero_points) {
  const Grid<const std::uint8_t> bytes{reinterpret_cast<const std::uint8_t*>(b.data), b.stride, b.step};
  byte_pack_detail::pack_matrix(worker, {depth, columns, bytes, zero_points, std::is_signed_v<T> ? 0U : 128U}, packed);
}

}  // namespace sofie_runtime
