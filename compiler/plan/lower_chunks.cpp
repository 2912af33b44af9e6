// A recurrent layer multiplies the inputs of all its turns by a matrix, which gives several times their size. On a CPU
// that step moves into the loop, and takes the rows of a chunk of turns at the first of them. At the others it has
// none.
#include <algorithm>

#include "compiler/ir/turns.hpp"
#include "compiler/plan/lowering.hpp"

namespace sofie {

namespace {

/// It is a constant, so that a smaller input never needs a larger chunk.
std::int64_t turns_per_chunk(const Step& product, int axis, const Target& target) {
  // Two tiles of rows are enough for weights in the second-level cache, but not for others, nor to share out.
  constexpr double most_cached_weights = 64 * 1024;
  const Shape& shape = product.outputs[0].shape;
  const bool is_cached = estimate(product.inputs[0].shape.back() * shape.back()) <= most_cached_weights;
  const std::int64_t rows = is_cached && !target.threads ? 12 : 96;

  Shape others(shape.begin(), shape.end() - 1);
  others[axis] = 1;
  const std::int64_t per_turn = std::max<std::int64_t>(sofie::product(others).constant().value_or(1), 1);
  if (per_turn >= rows) return 1;
  // Unless the turns are outermost, the kernel gets those of one item of the batch at a time.
  const bool is_outermost = sofie::product({others.begin(), others.begin() + axis}) == 1;
  return is_outermost ? (rows + per_turn - 1) / per_turn : rows;
}

}  // namespace

Steps Lowering::products_by_chunks(Step& loop) {
  const op::Loop& op = *node_->as<op::Loop>();
  if (op.conditional || target_.is_gpu() || !target_.has_tuned_products()) return {};
  Steps chunked;
  for (const Node* pick : node_->blocks[0].nodes) {
    const std::optional<std::int64_t> direction = direction_of_pick(*pick, *node_);
    if (!direction) continue;
    const Value all = pick->inputs[0];
    const op::Slice& part = *pick->as<op::Slice>();
    if (!made_by<op::MatMul>(all) || all.uses() != 1 || all.node().inputs[1].rank() != 2 ||
        part.axis == all.rank() - 1 || !proves(less_equal(all.node().inputs[0].dim(-1), all.dim(-1))))
      continue;
    const auto found = std::find_if(steps_->rbegin(), steps_->rend(), [&](const Step& step) {
      return step.node == &all.node() && step.computes<op::MatMul>();
    });
    if (found == steps_->rend()) continue;
    const AxisOrder order = views_.at(all).order();
    const auto axis = static_cast<int>(std::ranges::find(order, part.axis) - order.begin());
    if (!views_.at(all).permuted(order).same_places(found->outputs[0])) continue;
    const std::int64_t turns = turns_per_chunk(*found, axis, target_);
    if (proves(less_equal(all.dim(part.axis), turns))) continue;

    Step& product = chunked.emplace_back(std::move(*found));
    steps_->erase(std::next(found).base());
    const Dim phase = floor_mod(op.iteration, turns), room = turns == 1 ? 1 : min(op.trips, turns);
    const Dim count = turns == 1 ? 1 : equal(phase, 0) * min(op.trips - op.iteration, turns);
    Type type = all.type();
    type.shape[part.axis] = room;
    View chunk = loop.outputs.emplace_back(allocate(type, order));

    // Going backwards, a chunk ends with the turn at hand, and fills its buffer from the end.
    const bool is_forward = *direction > 0;
    for (View& view : product.inputs) view = view.sliced(axis, is_forward ? part.start : part.start + 1 - count, count);
    product.outputs[0] = chunk.sliced(part.axis, is_forward ? 0 : room - count, count).permuted(order);
    views_[all] = chunk.sliced(part.axis, (is_forward ? phase : room - 1 - phase) - part.start, all.dim(part.axis));
  }
  return chunked;
}

}  // namespace sofie
