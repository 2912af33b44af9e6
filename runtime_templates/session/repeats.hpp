// Computes a row only once where the rows after it repeat its inputs, as the padding of a list does.
//
// A row's results depend on nothing but its own inputs, so copying them changes no bit. -DSOFIE_NO_SKIP turns it off.
#pragma once

#include <iterator>
#include <optional>

#include "runtime_templates/session/row_blocks.hpp"

namespace sofie_runtime {

#if defined(SOFIE_NO_SKIP)
inline constexpr bool skips_repeats = false;
#else
inline constexpr bool skips_repeats = true;
#endif

/// The bytes of each row of an operand: `pieces` of `length`, which are `step` apart.
struct RowBytes {
  template <class T>
  RowBytes(const T* first, Index row_stride, Index elements, Index piece_count = 1, Index piece_step = 0)
      : data(reinterpret_cast<const char*>(first)),
        stride(row_stride * Index{sizeof(T)}),
        length(elements * Index{sizeof(T)}),
        pieces(elements > 0 ? piece_count : 0),
        step(piece_step * Index{sizeof(T)}) {}

  /// For the rows that a gather takes from a table.
  RowBytes picked_by(Rows<const Index> given) const {
    RowBytes rows = *this;
    rows.picks = given;
    return rows;
  }

  const char* at(Index row, Index piece) const {
    return data + (picks.data != nullptr ? *picks[row] : row) * stride + piece * step;
  }

  const char* data;
  Index stride, length, pieces, step;
  Rows<const Index> picks{nullptr, 0};
};

/// All that some steps read from before them, and all that they write for later ones.
template <int read_count, int write_count>
struct RowOperands {
  RowBytes reads[read_count], writes[write_count];
};

/// Roughly in processor cycles.
struct Skipping {
  Index row_cost;
  Index restart_cost;  ///< Of starting the steps once more, after some rows that were skipped.

  /// It takes two rows to repeat one.
  bool may_pay(Index rows) const { return skips_repeats && rows > 1 && rows * row_cost > restart_cost; }
};

namespace repeat_detail {

inline bool repeats_last(const RowBytes* reads, const RowBytes* end, Index row) {
  for (; reads != end; ++reads)
    for (Index piece = 0; piece < reads->pieces; ++piece)
      if (std::memcmp(reads->at(row, piece), reads->at(row - 1, piece), static_cast<std::size_t>(reads->length)) != 0)
        return false;
  return true;
}

/// The first rows that all repeat the one before them, and are enough to pay. If there are none, they lie at the end.
SOFIE_NOINLINE inline Range find(Worker& worker, const RowBytes* reads, int count, Range rows, const Skipping& costs) {
  const auto repeats = [&](Index row) { return repeats_last(reads, reads + count, row); };
  const Index least = ceil_div(costs.restart_cost, greater(costs.row_cost, 1));
  Range found{rows.last, rows.last};
  // So an input without padding has only one row in `least` compared.
  for (Index row = rows.first + least; row < rows.last; row += least) {
    if (!repeats(row)) continue;
    Index first = row;
    while (first - 1 > rows.first && repeats(first - 1)) --first;
    do ++row;
    while (row < rows.last && repeats(row));
    if (row - first < least) continue;
    found = {first, row};
    break;
  }
  worker.rows_met += found.last - rows.first;
  worker.rows_skipped += found.last - found.first;
  return found;
}

SOFIE_NOINLINE inline void copy(const RowBytes* writes, int count, Range repeats) {
  for (const RowBytes* y = writes; y != writes + count; ++y)
    for (Index row = repeats.first; row < repeats.last; ++row)
      for (Index piece = 0; piece < y->pieces; ++piece)
        std::memcpy(const_cast<char*>(y->at(row, piece)), y->at(repeats.first - 1, piece),
                    static_cast<std::size_t>(y->length));
}

}  // namespace repeat_detail

/// Calls `body(first, count)` for the rows that must be computed, and fills in the others. `operands(first)` gives the
/// RowOperands from that row on. Rows are compared before they are computed, so the steps may work in place.
template <class Operands, class Body>
SOFIE_INLINE void for_distinct_rows(Worker& worker, Range rows, const Skipping& costs, const Operands& operands,
                                    const Body& body) {
  for (Index first = rows.first; first < rows.last;) {
    std::optional<decltype(operands(first))> own;
    Range repeats{rows.last - first, rows.last - first};
    if (costs.may_pay(rows.last - first)) {
      own = operands(first);
      repeats = repeat_detail::find(worker, own->reads, std::size(own->reads), {0, rows.last - first}, costs);
    }
    body(first, repeats.first);
    if (repeats.first < repeats.last) repeat_detail::copy(own->writes, std::size(own->writes), repeats);
    first += repeats.last;
  }
}

/// As `for_row_blocks` of the threads. Each compares the rows of its own share, within each item of a batch.
template <class Threads, class Operands, class Body>
void for_distinct_blocks(Threads& threads, Index rows, const Blocking& blocking, const Skipping& costs,
                         const Operands& operands, const Body& body) {
  threads.share_out(rows, blocking, [&](Worker& worker, Range share) {
    for (Range item{share.first, 0}; item.first < share.last; item.first = item.last) {
      item.last = blocking.period > 0 ? lesser(share.last, round_up(item.first + 1, blocking.period)) : share.last;
      for_distinct_rows(worker, item, costs, operands, [&](Index first, Index count) {
        for_row_blocks(worker, {first, first + count}, rows, blocking, body);
      });
    }
  });
}

}  // namespace sofie_runtime
