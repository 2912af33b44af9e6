// States: which are changed in place, and in what layout.
#include <algorithm>

#include "compiler/plan/lowering.hpp"

namespace sofie {

namespace {

/// Whether anything may still read the old state once the concatenation has begun to overwrite it.
bool outlives(const Graph& graph, Value state, const Node& join) {
  const auto has_state = [&](const Values& values) { return std::ranges::count(values, state, viewed) > 0; };
  bool is_after = false, is_read = has_state(graph.main.results);
  for_each_node(graph.main, [&](const Node& node) {
    is_read = is_read || (is_after && has_state(node.inputs));
    for (const Block& block : node.blocks) is_read = is_read || (is_after && has_state(block.results));
    is_after = is_after || &node == &join;
  });
  return is_read;
}

/// A GPU's state is one row, so that one call moves it. On a CPU, a single query finds its keys and the columns of its
/// values side by side.
AxisOrder order_for(const Graph& graph, const Splice& splice, const Target& target) {
  const int rank = splice.whole.rank();
  bool holds_keys = false, holds_values = false;
  for_each_node(graph.main, [&](const Node& node) {
    if (!node.is<op::Attention>()) return;
    holds_keys = holds_keys || viewed(node.inputs[1]) == splice.whole;
    holds_values = holds_values || viewed(node.inputs[2]) == splice.whole;
  });
  const int place = target.is_gpu() ? 0 : holds_values ? std::max(rank - 2, 0) : holds_keys ? rank - 1 : splice.axis;
  AxisOrder order = row_major(rank);
  std::erase(order, splice.axis);
  order.insert(order.begin() + place, splice.axis);
  return order;
}

}  // namespace

void Lowering::open_states(const Graph& graph) {
  for (const State& state : graph.states) {
    const Value x = state.value;
    const int slot = static_cast<int>(program_.states.size());
    StoredState stored{program_.add({Buffer::Kind::state, x.dtype(), x.size(), slot}), 1, x.size(), 1};
    View view = dense_view(stored.buffer, x.shape(), row_major(x.rank()));
    const std::optional<Splice> splice = splice_of(graph, state);
    if (splice && (splice->appends || !outlives(graph, x, splice->whole.node()))) {
      const AxisOrder order = order_for(graph, *splice, target_);
      Shape room = x.shape();
      stored.capacity = room[splice->axis] = Dim::symbol("capacity", {16, max_extent});
      view.strides = dense_view(stored.buffer, room, order).strides;
      for (auto axis = order.begin(); *axis != splice->axis; ++axis) stored.rows = stored.rows * x.dim(*axis);
      stored.length = x.dim(splice->axis);
      stored.item_size = view.strides[splice->axis];
      program_.buffers[stored.buffer].size = product(room);
      splices_.emplace(&splice->whole.node(), std::pair(*splice, x));
    }
    views_[x] = view;
    program_.states.push_back(stored);
  }
}

void Lowering::lower_splice(const Splice& splice, View whole) {
  const int state = program_.buffers[whole.buffer].slot, axis = splice.axis;
  const int count = static_cast<int>(node_->inputs.size()) - (splice.keeps_last ? 1 : 0);
  whole.shape = splice.whole.shape();
  std::vector<View> parts;
  Dim first = input(0).shape[axis], last = first;
  for (int i = 1; i < count; ++i) {
    parts.push_back(input(i).buffer == whole.buffer ? copied(input(i), input(i).order()) : input(i));
    last = last + parts.back().shape[axis];
  }
  steps_->push_back({action::Splice{state, first, last, whole.shape[axis], *program_.states[state].capacity}, node_});
  for (const View& part : parts) {
    copy_into(whole.sliced(axis, first, part.shape[axis]), part, false);
    first = first + part.shape[axis];
  }
  set_result(whole);
}

void Lowering::close_states(const Graph& graph) {
  for (int slot = 0; slot < std::ssize(graph.states); ++slot) {
    if (program_.states[slot].capacity) continue;
    const Value next = graph.successor(graph.states[slot]);
    node_ = &next.node();
    const int buffer = program_.add({Buffer::Kind::successor, next.dtype(), next.size(), slot});
    copy_into(dense_view(buffer, next.shape(), row_major(next.rank())), views_.at(next), true);
  }
}

}  // namespace sofie
