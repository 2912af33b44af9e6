// Takes rows through several steps a block at a time, so that what lies between the steps stays in cache.
#pragma once

#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

/// How rows are best divided. No result depends on it.
struct Blocking {
  Index row_bytes;    ///< What a row needs in cache.
  Index block_bytes;  ///< What a block may need.
  Index multiple;     ///< The number of rows that fills the kernels' tiles.
  Index row_cost;     ///< Roughly in processor cycles.

  Index block_rows() const {
    const Index rows = greater(block_bytes / greater(row_bytes, 1), 1);
    return rows < multiple ? lesser(multiple, 2 * rows) : rows / multiple * multiple;
  }
};

/// Calls `body(worker, first, count, most)` for blocks that cover `rows`. `most` is the largest count that this many
/// rows, or fewer, could give: memory taken for that many need not grow in a smaller run.
template <class Body>
void for_row_blocks(Worker& worker, Range rows, const Blocking& blocking, const Body& body) {
  const Index total = rows.last - rows.first;
  if (total <= 0) return;
  // The last block may not be a sliver, which would read all the weights for a few rows.
  const Index block = total == 1 ? 1 : blocking.block_rows();
  for (Index first = rows.first, count = 0; first < rows.last; first += count) {
    count = rows.last - first <= block + block / 2 ? rows.last - first : block;
    body(worker, first, count, lesser(total, block + block / 2));
  }
}

}  // namespace sofie_runtime
