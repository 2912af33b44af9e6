// Adds up what the users of one value pass back to it.
//
// The slices of a split, such as an LSTM's gates, are joined by one concatenation, not each padded and then added.
#pragma once

#include <vector>

#include "compiler/ir/value.hpp"

namespace sofie::derivatives {

class CotangentSum {
 public:
  void add(Value whole);
  /// That of the value's elements from `start` on, along `axis`.
  void add_part(int axis, const Dim& start, Value part);
  /// Empty if nothing was added.
  Value total(Value of);

 private:
  struct Part {
    int axis;
    Dim start;
    Value value;

    Dim end() const { return start + value.dim(axis); }
  };
  /// Parts along one axis that provably do not overlap, in order.
  using Row = std::vector<Part>;

  static Value joined(const Row& row, Value of);

  Value whole_;
  std::vector<Row> rows_;
};

}  // namespace sofie::derivatives
