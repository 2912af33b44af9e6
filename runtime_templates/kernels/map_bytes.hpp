// Any function from one 8-bit integer to another, as a table of its results in the order of the bit patterns.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/byte_tables.hpp"
#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

namespace map_bytes_detail {

struct Job {
  Index rows, columns;
  const std::uint8_t* entries;
  Grid<std::uint8_t> y;
  Grid<const std::uint8_t> x;
};

SOFIE_NOINLINE inline void one_by_one(Job job) {
  for (Index row = 0; row < job.rows; ++row)
    for (Index i = 0; i < job.columns; ++i) job.y(row, i) = job.entries[job.x(row, i)];
}

/// The last vector of a row overlaps the one before it. It is read first, since y may be x.
template <class V, class Table>
SOFIE_INLINE void by_vectors(const Job& job, const Table& table) {
  constexpr Index width = 4 * V::lanes;
  const Index last = greater(job.columns - width, 0), last_words = lesser(job.columns, width) / 4;
  for (Index row = 0; row < job.rows; ++row) {
    const std::uint8_t* const x = &job.x(row, 0);
    std::uint8_t* const y = &job.y(row, 0);
    const V end = load_words<V>(x + last, last_words);
    for (Index i = 0; i < last; i += width) store_words(y + i, table(load_words<V>(x + i)));
    store_words(y + last, table(end), last_words);
  }
}

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const Job* given) {
    const Job job = *given;
    const bool has_words = job.columns >= 4 * V::lanes || (job.columns >= 16 && job.columns % 4 == 0);
    if (!has_words || job.x.step != 1) return one_by_one(job);
    if constexpr (V::lanes == 16)
      if (extensions_of<V>().byte_shuffles) return by_vectors<V>(job, TableInHalves<V>(job.entries));
    if constexpr (V::lanes >= 8) return by_vectors<V>(job, TableInPieces<V>(job.entries));
#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)
    by_vectors<V>(job, TableInQuarters{job.entries});
#else
    one_by_one(job);
#endif
  }
};

}  // namespace map_bytes_detail

template <class Y, class X>
void map_bytes(const Worker& worker, Index rows, Index columns, const std::uint8_t* entries, Rows<Y> y,
               Grid<const X> x) {
  const map_bytes_detail::Job job{rows,
                                  columns,
                                  entries,
                                  {reinterpret_cast<std::uint8_t*>(y.data), y.stride, 1},
                                  {reinterpret_cast<const std::uint8_t*>(x.data), x.stride, x.step}};
  dispatch<map_bytes_detail::Kernel>(worker.isa, &job);
}

}  // namespace sofie_runtime
