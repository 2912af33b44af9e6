// Bounds on a tensor's elements, by interval arithmetic. NaN is left aside, and no weight of a file is read.
#pragma once

#include <algorithm>
#include <limits>
#include <map>

#include "compiler/passes/quantity.hpp"

namespace sofie {

struct Interval {
  double low = -std::numeric_limits<double>::infinity(), high = std::numeric_limits<double>::infinity();

  double magnitude() const { return std::max(-low, high); }
  double distance_from(double point) const { return std::max({low - point, point - high, 0.0}); }
  bool is_point() const { return low == high; }

  Interval operator-() const { return {-high, -low}; }
  Interval operator+(const Interval& other) const { return {low + other.low, high + other.high}; }
  Interval operator-(const Interval& other) const { return *this + -other; }
  bool operator==(const Interval&) const = default;
};

class Ranges {
 public:
  /// It looks back through at most `reach` operations.
  explicit Ranges(int reach = 24) : reach_(reach) {}

  Interval of(Quantity x) { return of(x, reach_); }
  /// Must come before any question.
  void assume(Quantity x, Interval range) { found_[x] = range; }

 private:
  Interval of(Quantity x, int reach);
  Interval of_integers(Quantity x, int reach);
  Interval of_result(const Node& node, int reach);

  int reach_;
  std::map<Quantity, Interval> found_;
};

}  // namespace sofie
