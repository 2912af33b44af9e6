// Computes a row only once where the rows after it repeat its inputs, as the padding of a list does.
//
// A row's results depend on nothing but its own inputs, so copying them changes no bit. -DSOFIE_NO_SKIP turns it off.
// A kernel's own memory must not depend on its number of rows, or a call with less padding would allocate.
#pragma once

#include <iterator>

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

  bool is_dense() const { return pieces == 1 && stride == length && picks.data == nullptr; }
  const char* at(Index row, Index piece) const {
    return data + (picks.data != nullptr ? *picks[row] : row) * stride + piece * step;
  }

  const char* data;
  Index stride, length, pieces, step;
  Rows<const Index> picks{nullptr, 0};
};

/// From that row on.
template <class T>
RowBytes bytes_of_rows(const Grid<T>& x, Index first, Index columns) {
  const T* const start = x.data + first * x.stride;
  return x.step == 1 ? RowBytes(start, x.stride, columns) : RowBytes(start, x.stride, 1, columns, x.step);
}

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

/// Whether each of `count` rows from `first` on repeats the one before it.
inline bool repeat(const RowBytes& x, Index first, Index count) {
  const Index at_once = x.is_dense() ? count : 1;
  const auto length = static_cast<std::size_t>(at_once * x.length);
  for (Index row = first; row < first + count; row += at_once)
    for (Index piece = 0; piece < x.pieces; ++piece)
      if (std::memcmp(x.at(row, piece), x.at(row - 1, piece), length) != 0) return false;
  return true;
}

struct Reads {
  const RowBytes* operands;
  std::size_t count;

  bool repeat(Index first, Index rows) const {
    for (std::size_t i = 0; i < count; ++i)
      if (!repeat_detail::repeat(operands[i], first, rows)) return false;
    return true;
  }

  /// How many rows repeat, going from the edge before `start` in that direction, and at most `most`.
  SOFIE_NOINLINE Index repeats_from(Index start, int direction, Index most) const {
    Index found = 0;
    for (Index leap = 16; leap > 0; leap /= 4)
      while (found + leap <= most && repeat(direction > 0 ? start + found : start - found - leap, leap)) found += leap;
    return found;
  }
};

/// The first rows that all repeat the one before them, and are enough to pay. If there are none, they lie at the end.
SOFIE_NOINLINE inline Range find(Worker& worker, Reads reads, Index rows, const Skipping& costs) {
  const Index least = ceil_div(costs.restart_cost, greater(costs.row_cost, 1));
  Range found{rows, rows};
  // So an input without padding has only one row in `least` compared.
  for (Index row = least; row < found.first; row += least) {
    if (!reads.repeat(row, 1)) continue;
    const Index first = row - reads.repeats_from(row, -1, least - 1);
    row += 1 + reads.repeats_from(row + 1, 1, rows - row - 1);
    if (row - first >= least) found = {first, row};
  }
  worker.rows_met += found.last;
  worker.rows_skipped += found.last - found.first;
  return found;
}

inline Range find_tail(Worker& worker, Reads reads, Index rows) {
  const Index count = reads.repeats_from(rows, -1, rows - 1);
  worker.rows_met += count;
  worker.rows_skipped += count;
  return {rows - count, rows};
}

SOFIE_NOINLINE inline void copy(const RowBytes* writes, std::size_t count, Range repeats) {
  constexpr Index cached_bytes = 4096;
  const Index source = repeats.first - 1;
  for (const RowBytes* y = writes; y != writes + count; ++y)
    for (Index row = repeats.first, at_once = 1; row < repeats.last; row += at_once) {
      if (y->is_dense() && at_once * y->length < cached_bytes) at_once = row - source;
      at_once = lesser(at_once, repeats.last - row);
      for (Index piece = 0; piece < y->pieces; ++piece)
        std::memcpy(const_cast<char*>(y->at(row, piece)), y->at(source, piece),
                    static_cast<std::size_t>(at_once * y->length));
    }
}

}  // namespace repeat_detail

/// Calls `body(first, count)` for the rows that must be computed, and fills in the others. `operands(first)` gives the
/// RowOperands from that row on. Rows are compared before they are computed, so the steps may work in place.
template <class Operands, class Body>
void for_distinct_rows(Worker& worker, Range rows, const Skipping& costs, const Operands& operands, const Body& body) {
  for (Index first = rows.first; first < rows.last;) {
    const Index count = rows.last - first;
    if (!costs.may_pay(count)) return body(first, count);
    const auto own = operands(first);
    const Range repeats =
        repeat_detail::find(worker, repeat_detail::Reads{own.reads, std::size(own.reads)}, count, costs);
    body(first, repeats.first);
    repeat_detail::copy(own.writes, std::size(own.writes), repeats);
    first += repeats.last;
  }
}

/// As `for_row_blocks` of the threads. Each compares the rows of its own share, within each item of a batch.
template <class Threads, class Operands, class Body>
void for_distinct_blocks(Threads& threads, Index rows, const Blocking& blocking, const Skipping& costs,
                         const Operands& operands, const Body& body) {
  if (!costs.may_pay(rows)) return threads.for_row_blocks(rows, blocking, body);
  // Padding at the end would leave the last threads with nothing to do.
  Range tail{rows, rows};
  if (threads.count() > 1 && (blocking.period == 0 || blocking.period == rows)) {
    const auto own = operands(0);
    tail = repeat_detail::find_tail(threads.first(), repeat_detail::Reads{own.reads, std::size(own.reads)}, rows);
  }
  threads.share_out(tail.first, blocking, [&](Worker& worker, Range share) {
    for (Range item{share.first, 0}; item.first < share.last; item.first = item.last) {
      item.last = blocking.period > 0 ? lesser(share.last, round_up(item.first + 1, blocking.period)) : share.last;
      for_distinct_rows(worker, item, costs, operands, [&](Index first, Index count) {
        for_row_blocks(worker, {first, first + count}, rows, blocking, body);
      });
    }
  });
  if (tail.first == tail.last) return;
  threads.expect(rows, blocking);
  const auto own = operands(0);
  repeat_detail::copy(own.writes, std::size(own.writes), tail);
}

}  // namespace sofie_runtime
