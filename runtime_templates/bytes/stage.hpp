// Copies rows of the left side of a product of bytes into the form that an arithmetic's tiles read.
#pragma once

#include "runtime_templates/bytes/arithmetic.hpp"
#include "runtime_templates/product/tile_sums.hpp"

namespace sofie_runtime {

/// Its runs are contiguous, and their lengths count bytes.
using ByteRows = LeftOf<std::uint8_t>;

/// Changes the signedness of a word's four bytes, and so moves their zero point by 128.
inline constexpr std::uint32_t sign_bits = 0x80808080U;

namespace stage_detail {

inline const std::uint8_t* start_of_run(const ByteRows& a, Index run) {
  return a.matrix.data + (a.run_offsets != nullptr ? a.run_offsets[run] : 0);
}
inline Index offset_of_row(const ByteRows& a, Index row) {
  return a.row_offsets != nullptr ? a.row_offsets[row] : row * a.matrix.stride;
}

/// Copies in pieces of `size` bytes or less. The last of a run overlaps the one before it.
template <int size = 16>
SOFIE_INLINE void join_runs(Rows<std::uint8_t> to, const ByteRows& a, Index rows) {
  if constexpr (size > 1)
    if (a.run_length < size) return join_runs<size / 2>(to, a, rows);
  const Index last = a.run_length - size;
  for (Index run = 0; run < a.runs; ++run, to.data += a.run_length)
    for (Index next = 0; next < a.run_length; next += size) {
      const Index i = lesser(next, last);
      const std::uint8_t* const from = start_of_run(a, run) + i;
      for (Index row = 0; row < rows; ++row) std::memcpy(to[row] + i, from + offset_of_row(a, row), size);
    }
}

}  // namespace stage_detail

/// Lays the runs of each row end to end, and fills its last word with bytes of `filler`.
SOFIE_NOINLINE inline ByteRows with_whole_words(std::uint8_t* to, const ByteRows a, Index rows, std::uint32_t filler) {
  const Index length = round_up(a.depth(), 4);
  if (length > a.depth())
    for (Index row = 1; row <= rows; ++row) std::memcpy(to + row * length - 4, &filler, 4);
  stage_detail::join_runs({to, length}, a, rows);
  return {{to, length, 1}, length};
}

/// A tile may start at the last row.
inline constexpr Index spare_rows = 8;

struct StagedRows {
  std::uint8_t* bytes;       ///< With room for two more vectors.
  std::uint32_t* own_terms;  ///< Of each row and of the spare ones, if the arithmetic has them.
  std::uint32_t* sums;       ///< Of each row's bytes. Null if they are not needed.
};

/// The runs must be whole words. `flips` is `sign_bits` or 0.
template <class Arithmetic>
struct RowStaging {
  template <class V>
  SOFIE_INLINE static void run(StagedRows staged, const ByteRows* source, Index rows, std::uint32_t flips) {
    ByteRows a = *source;
    if constexpr (Arithmetic::has_own_terms) {
      std::memset(staged.own_terms + rows, 0, spare_rows * sizeof *staged.own_terms);
    } else if (a.is_streamed && staged.sums == nullptr) {
      a.run_length *= std::exchange(rows, 1);
    }
    const V flip = V::from_bits(flips), zero = V::from_bits(0);
    std::uint8_t* to = staged.bytes;
    for (Index row = 0; row < rows; ++row) {
      V own_terms = zero, sums = zero;
      for (Index run = 0; run < a.runs; ++run) {
        const std::uint8_t* const from = stage_detail::start_of_run(a, run) + stage_detail::offset_of_row(a, row);
        for_each_vector<V>(a.run_length >> 2, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
          const V words = bits_xor(load_words<V>(from + 4 * i, count),
                                   count == V::lanes ? flip : select(V::first_lanes(count), flip, zero));
          Arithmetic::stage(to, words);
          to += count * Arithmetic::step_bytes;
          if constexpr (Arithmetic::has_own_terms) own_terms = bits_add(own_terms, Arithmetic::own_terms(words));
          if (staged.sums != nullptr) sums = Arithmetic::add_bytes(words, sums);
        });
      }
      if constexpr (Arithmetic::has_own_terms) staged.own_terms[row] = 0U - sum_of_words(own_terms);
      if (staged.sums != nullptr) staged.sums[row] = sum_of_words(sums);
    }
  }
};

}  // namespace sofie_runtime
