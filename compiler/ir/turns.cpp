#include "compiler/ir/turns.hpp"

#include <algorithm>

namespace sofie {

Dim at_turn(const Dim& dim, const op::Loop& loop, const Dim& turn) {
  return dim.substitute([&](const Dim& symbol) { return symbol == loop.iteration ? turn : symbol; });
}

Dim per_turn(const Dim& dim, const op::Loop& loop) { return at_turn(dim, loop, 1) - at_turn(dim, loop, 0); }

bool is_steady(const Dim& dim, const Node& loop) {
  return std::ranges::none_of(dim.symbols(), [&](const Dim& symbol) {
    const auto defines_it = [&](const Node* node) { return std::ranges::count(node->defines, symbol) > 0; };
    return symbol == loop.as<op::Loop>()->iteration || defines_it(&loop) ||
           std::ranges::any_of(loop.blocks[0].nodes, defines_it);
  });
}

bool is_steady(const Dims& dims, const Node& loop) {
  return std::ranges::all_of(dims, [&](const Dim& dim) { return is_steady(dim, loop); });
}

std::optional<std::int64_t> pace_of(const Dim& dim, const Node& loop) {
  const op::Loop& op = *loop.as<op::Loop>();
  const std::optional<std::int64_t> pace = per_turn(dim, op).constant();
  return pace && is_steady(dim - *pace * op.iteration, loop) ? pace : std::nullopt;
}

std::optional<std::int64_t> direction_of_pick(const Node& node, const Node& loop) {
  const auto* part = node.as<op::Slice>();
  if (!part || node.types[0].shape[part->axis] != 1) return std::nullopt;
  const std::optional<std::int64_t> pace = pace_of(part->start, loop);
  return pace == 1 || pace == -1 ? pace : std::nullopt;
}

}  // namespace sofie
