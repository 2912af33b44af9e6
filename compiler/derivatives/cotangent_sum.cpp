#include "compiler/derivatives/cotangent_sum.hpp"

#include <algorithm>
#include <utility>

#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

void CotangentSum::add(Value whole) { whole_ = plus(whole_, whole); }

void CotangentSum::add_part(int axis, const Dim& start, Value part) {
  const Part added{axis, start, part};
  for (Row& row : rows_) {
    if (row[0].axis != axis) continue;
    const auto next = std::find_if_not(row.begin(), row.end(),
                                       [&](const Part& other) { return proves(less_equal(other.end(), start)); });
    if (next != row.end() && !proves(less_equal(added.end(), next->start))) continue;
    row.insert(next, added);
    return;
  }
  rows_.push_back({added});
}

Value CotangentSum::total(Value of) {
  for (const Row& row : std::exchange(rows_, {})) add(joined(row, of));
  return whole_;
}

Value CotangentSum::joined(const Row& row, Value of) {
  const int axis = row[0].axis;
  Values pieces;
  Dim reached = 0;
  const auto skip_to = [&](const Dim& position) {
    Type gap = row[0].value.type();
    gap.shape[axis] = position - reached;
    pieces.push_back(full(of.graph(), gap, 0));
  };
  for (const Part& part : row) {
    // An empty slice may start anywhere.
    const bool is_inside = proves(less_equal(reached, part.start) * less_equal(part.end(), of.dim(axis)));
    const Dim start = is_inside ? part.start : select(equal(part.value.dim(axis), 0), reached, part.start);
    skip_to(start);
    pieces.push_back(part.value);
    reached = start + part.value.dim(axis);
  }
  skip_to(of.dim(axis));
  return with_shape(concat(pieces, axis), of.shape(), "a gradient");
}

}  // namespace sofie::derivatives
