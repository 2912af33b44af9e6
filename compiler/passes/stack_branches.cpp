// A stack of values has one more axis than they have, in front. Views of it take the places of a family's members.
#include <algorithm>
#include <utility>

#include "compiler/passes/families.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/schedule.hpp"

namespace sofie {

namespace {

Shape stacked_shape(std::size_t count, Shape shape) {
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  return shape;
}

/// The layout decides the order of a reduction, so what was in row-major order must stay so. This copies only if
/// needed.
Value in_row_major_order(Value x) { return reshape(flatten(x), x.shape()); }

/// The elements at these positions along the axis: a view if they are evenly spaced.
Value selected(Value x, int axis, const Ints& positions) {
  const std::int64_t count = std::ssize(positions), gap = count > 1 ? positions[1] - positions[0] : 1;
  const auto breaks_step = [&](std::int64_t a, std::int64_t b) { return b - a != gap; };
  if (gap > 0 && std::ranges::adjacent_find(positions, breaks_step) == positions.end())
    return slice(x, axis, positions[0], count, gap);
  Type type = x.type();
  type.shape[axis] = count;
  const Value indices = constant(x.graph(), Tensor::from_ints(DType::i64, {count}, positions));
  return x.graph().add(op::Gather{axis}, {x, indices}, type);
}

Value stacked_constants(Graph& graph, const std::vector<Tensor>& parts) {
  Ints shape = parts[0].shape();
  shape.insert(shape.begin(), std::ssize(parts));
  const Tensor all(parts[0].dtype(), shape);
  auto next = all.bytes().begin();
  for (const Tensor& part : parts) next = std::ranges::copy(part.bytes(), next).out;
  return constant(graph, all);
}

/// Those of a weight file are joined when it is loaded.
Value stacked_weights(const Values& weights) {
  std::vector<Tensor> known;
  for (const Value x : weights)
    if (const auto* values = made_by<op::Constant>(x)) known.push_back(values->value);
  if (known.size() == weights.size()) return stacked_constants(weights[0].graph(), known);
  Values parts;
  for (const Value x : weights) parts.push_back(unsqueeze(x, 0));
  return concat(parts, 0);
}

Value stacked_slices(const Values& slices) {
  const int axis = made_by<op::Slice>(slices[0])->axis;
  const std::int64_t width = slices[0].dim(axis).offset();
  Ints positions;
  for (const Value x : slices)
    for (std::int64_t i = 0; i < width; ++i) positions.push_back(made_by<op::Slice>(x)->start.offset() + i);
  return move_axis(split_axis(selected(source(slices[0]), axis, positions), axis, {std::ssize(slices), width}), axis,
                   0);
}

bool are_all_same(const Values& values) { return std::ranges::count(values, values[0]) == std::ssize(values); }

Values operands_of(const Family& family, std::size_t position) {
  Values operands;
  for (const Node* member : family) operands.push_back(member->inputs[position]);
  return operands;
}

class Stacker {
 public:
  Stacker(Block& block, Families& families, const Target& target)
      : block_(block), families_(families), target_(target), stacks_(families.all().size()) {}

  void run() {
    Graph& graph = *block_.nodes.front()->graph;
    graph.cursor = &block_;
    // A stack takes the place of its first member, which may come before the others' weights.
    std::vector<Node*> nodes = std::exchange(block_.nodes, {});
    std::stable_partition(nodes.begin(), nodes.end(), [](const Node* node) { return node->stage != Stage::run; });
    std::vector<std::pair<Node*, Value>> replaced;
    for (Node* node : nodes) {
      graph.origins = node->origins;
      const std::optional<Families::Place> place = families_.place_of(*node);
      const Value successor = place ? member_of_stack(*place) : node->is<op::Concat>() ? join_stacks(*node) : Value();
      if (successor) replaced.emplace_back(node, successor);
      block_.nodes.push_back(node);
    }
    for (const auto& [node, successor] : replaced) {
      node->op = op::Reshape{};
      node->inputs = {successor};
    }
    graph.cursor = &graph.main;
  }

 private:
  struct Stack {
    Value computed;
    Value for_others;  ///< Its slices have the layout that the members had.
  };

  Value member_of_stack(Families::Place place) {
    Stack& stack = stacks_[place.family];
    if (!stack.computed) {
      const Family& family = families_.all()[place.family];
      const Node& first = *family.front();
      Origins& origins = first.graph->origins;
      origins.insert(origins.end(), family.back()->origins.begin(), family.back()->origins.end());
      std::ranges::sort(origins);
      origins.erase(std::unique(origins.begin(), origins.end()), origins.end());

      stack.computed = first.is<op::MatMul>() ? stack_products(family) : stack_others(family);
      const Shape& shape = first.types[0].shape;
      const bool has_rows = shape.size() >= 2 && shape.back() != 1;
      stack.for_others = has_rows ? stack.computed : in_row_major_order(stack.computed);
    }
    return slice(stack.for_others, 0, place.member, 1);
  }

  /// Of values of one kind.
  Value stack_of(const Values& values) {
    if (const auto found = known_.find(values); found != known_.end()) return found->second;
    return known_[values] = new_stack_of(values);
  }

  Value new_stack_of(const Values& values) {
    const Node& first = values[0].node();
    const Shape shape = stacked_shape(values.size(), values[0].shape());
    if (are_all_same(values)) return broadcast_to(values[0], shape);
    if (const std::optional<Families::Place> place = families_.place_of(first)) {
      Ints members;
      for (const Value x : values) members.push_back(families_.place_of(x.node())->member);
      return selected(stacks_[place->family].computed, 0, members);
    }
    if (!is_live(values[0]) && !first.is<op::Broadcast>()) return stacked_weights(values);
    if (is_one_of_many_slices(first)) return stacked_slices(values);

    Values sources;
    for (const Value x : values) sources.push_back(source(x));
    Op view = first.op;
    if (auto* part = std::get_if<op::Slice>(&view)) ++part->axis;
    return first.graph->add(view, {stack_of(sources)}, Type{values[0].dtype(), shape});
  }

  Value stack_others(const Family& family) {
    const Node& first = *family.front();
    const Type type{first.types[0].dtype, stacked_shape(family.size(), first.types[0].shape)};
    Values inputs;
    for (std::size_t i = 0; i < first.inputs.size(); ++i) inputs.push_back(stack_of(operands_of(family, i)));
    Op op = first.op;
    auto* map = std::get_if<op::Map>(&op);
    for (std::size_t i = 0; map && i < map->expr.terms.size(); ++i) {
      Expr::Term& term = map->expr.terms[i];
      const auto own = [&](const Node* member) { return member->as<op::Map>()->expr.terms[i]; };
      if (std::ranges::all_of(family, [&](const Node* member) { return own(member) == term; })) continue;
      std::vector<Tensor> constants;
      for (const Node* member : family)
        constants.push_back(own(member).value().reshaped(Ints(type.shape.size() - 1, 1)));
      term = {Fn::operand, term.type, {}, inputs.size()};
      inputs.push_back(broadcast_to(stacked_constants(*first.graph, constants), type.shape));
    }
    return first.graph->add(std::move(op), std::move(inputs), type);
  }

  Value stack_products(const Family& family) {
    const Node& first = *family.front();
    const op::Finish& finish = first.as<op::MatMul>()->finish;
    const Shape shape = stacked_shape(family.size(), first.types[0].shape);
    const std::size_t weights_end = finish.has_bias ? 3 : 2;
    const auto is_shared = [&](std::size_t i) { return are_all_same(operands_of(family, i)); };
    const auto stacked = [&](std::size_t i) { return stack_of(operands_of(family, i)); };
    Values inputs = first.inputs;

    if (is_shared(0) && !finish.has_addend && has_few_rows(first.types[0].shape) && !target_.is_gpu()) {
      // One wide product has more independent sums to work on. A GPU would rather chain each branch's layers.
      inputs[1] = merge_axes(swap_axes(stacked(1), 0, 1), 1, 3);
      if (finish.has_bias) inputs[2] = flatten(stacked(2));
      Shape wide = first.types[0].shape;
      wide.back() = inputs[1].dim(1);
      return move_axis(split_axis(with_inputs(first, inputs, wide), -1, {shape.front(), shape.back()}), -2, 0);
    }
    inputs[0] = stacked(0);
    if (finish.has_addend) inputs.back() = stacked(inputs.size() - 1);
    for (std::size_t i = 1; i < weights_end && !(is_shared(1) && is_shared(weights_end - 1)); ++i) {
      Shape one_each = first.inputs[i].shape(), batched = one_each;
      one_each.insert(one_each.begin(), shape.size() - 3, 1);
      batched.insert(batched.begin(), shape.begin(), shape.end() - 2);
      inputs[i] = broadcast_to(reshape(stacked(i), stacked_shape(family.size(), one_each)), batched);
    }
    return with_inputs(first, inputs, shape);
  }

  /// A concatenation takes the parts of each kind at once. If it alternates between kinds, a gather sorts them back.
  Value join_stacks(const Node& join) {
    constexpr std::int64_t widest_to_sort = 4;
    const int axis = join.as<op::Concat>()->axis;
    const Values& parts = join.inputs;
    if (std::ranges::none_of(parts, [&](Value x) { return families_.member_behind(x); })) return {};

    std::vector<std::vector<std::size_t>> groups;
    std::map<int, std::size_t> group_of_kind;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::size_t group = group_of_kind.try_emplace(families_.kind_of(parts[i]), groups.size()).first->second;
      groups.resize(std::max(groups.size(), group + 1));
      groups[group].push_back(i);
    }
    const auto is_run = [](const std::vector<std::size_t>& group) {
      return group.back() - group.front() < group.size();
    };
    const auto is_narrow = [&](Value x) { return x.dim(axis).is_constant() && x.dim(axis).offset() <= widest_to_sort; };
    const bool is_sorted = std::ranges::all_of(groups, is_run);
    if (groups.size() + 2 > parts.size() || (!is_sorted && !std::ranges::all_of(parts, is_narrow))) return {};

    Values blocks;
    Ints starts(parts.size());
    std::int64_t end = 0;
    for (const std::vector<std::size_t>& group : groups) {
      Values own;
      for (const std::size_t i : group)
        starts[i] = std::exchange(end, end + own.emplace_back(parts[i]).dim(axis).offset());
      blocks.push_back(own.size() == 1 ? own[0] : merge_axes(move_axis(stack_of(own), 0, axis), axis, axis + 2));
    }
    const Value joined = in_row_major_order(concat(blocks, axis));
    if (is_sorted) return joined;
    Ints positions;
    for (std::size_t i = 0; i < parts.size(); ++i)
      for (std::int64_t j = 0; j < parts[i].dim(axis).offset(); ++j) positions.push_back(starts[i] + j);
    return selected(joined, axis, positions);
  }

  Block& block_;
  Families& families_;
  const Target& target_;
  std::vector<Stack> stacks_;  ///< By family.
  std::map<Values, Value> known_;
};

/// Not in loops, where a GPU has a better way with the steps of a turn.
bool stack_branches_of(Block& block, const Target& target) {
  bool changed = false;
  for (Node* node : block.nodes)
    for (Block& inner : node->blocks) changed |= node->is<op::If>() && stack_branches_of(inner, target);
  Families families(block, target);
  if (families.all().empty()) return changed;
  Stacker(block, families, target).run();
  return true;
}

}  // namespace

bool stack_branches(Graph& graph, const Target& target) {
  count_uses(graph);
  if (target.has_plain_loops() || !stack_branches_of(graph.main, target)) return false;
  schedule(graph);
  count_uses(graph);
  return true;
}

}  // namespace sofie
