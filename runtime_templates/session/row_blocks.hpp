// Takes rows through several steps a block at a time, so that what lies between the steps stays in cache.
#pragma once

#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

/// How rows are best divided. No result depends on it.
struct Blocking {
  Index block_rows;       ///< A constant, so that a smaller input never needs a larger block.
  Index multiple;         ///< The number of rows that fills the kernels' tiles.
  Index row_cost;         ///< Roughly in processor cycles.
  Index period = 0;       ///< Unless it is 0, the rows of one item of a batch. No block then has rows of two.
  Index least_share = 1;  ///< With fewer rows for each, threads had better share the columns of the steps.

  /// The last block takes up to half a block more, since a sliver would read all the weights for a few rows.
  Index most_rows() const { return block_rows + block_rows / 2; }
};

/// Calls `body(worker, first, count, most)` for blocks that cover a share of all the rows. No count is above `most`.
template <class Body>
void for_row_blocks(Worker& worker, Range share, Index all_rows, const Blocking& blocking, const Body& body) {
  for (Index first = share.first, count = 0; first < share.last; first += count) {
    const Index last = blocking.period > 0 ? lesser(share.last, round_up(first + 1, blocking.period)) : share.last;
    count = last - first <= blocking.most_rows() ? last - first : blocking.block_rows;
    body(worker, first, count, lesser(all_rows, blocking.most_rows()));
  }
}

}  // namespace sofie_runtime
