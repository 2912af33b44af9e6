// How sizes and places move from one turn of a loop to the next.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// The value of a Dim at one of the loop's turns, and what a turn adds to it.
Dim at_turn(const Dim& dim, const op::Loop& loop, const Dim& turn);
Dim per_turn(const Dim& dim, const op::Loop& loop);

/// Whether it has one value in all turns, which is known before the first.
bool is_steady(const Dim& dim, const Node& loop);
bool is_steady(const Dims& dims, const Node& loop);

/// The number that each turn adds, if that is all that changes it.
std::optional<std::int64_t> pace_of(const Dim& dim, const Node& loop);

/// For a node of the body that picks the next element of an axis at each turn: 1 if forwards, -1 if backwards.
std::optional<std::int64_t> direction_of_pick(const Node& node, const Node& loop);

}  // namespace sofie
