// Takes the loops that exporters write to the form of a recurrent layer: counted, with a state and stacked results.
#include <algorithm>

#include "compiler/ir/turns.hpp"
#include "compiler/passes/loop_edits.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

/// Of a single number, if sizes alone decide it.
std::optional<Dim> number_in(Value x) {
  const std::optional<Dims> numbers = x.size() == 1 ? Known(Known::Parameters::opaque).dims(x) : std::nullopt;
  return numbers ? std::optional(numbers->front()) : std::nullopt;
}

/// What each turn adds to a carried integer, if that is a small constant.
std::optional<std::int64_t> counter_pace(Value argument, Value next) {
  const auto* map = made_by<op::Map>(next);
  if (!map || map->expr.root().fn != Fn::add || map->expr.terms.size() != 3 || next.node().inputs != Values{argument} ||
      (next.dtype() != DType::i32 && next.dtype() != DType::i64))
    return std::nullopt;
  const auto pace = std::ranges::find(map->expr.terms, Fn::constant, &Expr::Term::fn);
  return pace == map->expr.terms.end() ? std::nullopt : std::optional(pace->value().int_at(0));
}

/// TensorFlow's loops carry their weights, their limit and a counter.
bool stop_reading_known_states(LoopEditor& loop) {
  const auto is_small = [](std::optional<std::int64_t> n) { return n && *n > -(1 << 20) && *n < 1 << 20; };
  bool changed = false;
  for (int i = 0; i < loop.carried_count(); ++i) {
    const Value argument = loop.body().arguments[i], next = loop.body().results[i], initial = loop.node().inputs[i];
    if (argument.uses() == 0 || argument.type() != initial.type()) continue;
    if (next == argument) {
      loop.everywhere.values[argument] = loop.everywhere.values[loop.node().result(i)] = initial;
      changed = true;
    } else if (const std::optional<std::int64_t> pace = counter_pace(argument, next); is_small(pace)) {
      const std::optional<Dim> start = number_in(initial);
      if (!start || !is_small(start->constant())) continue;
      loop.everywhere.values[argument] = loop.build_in_body(loop.body().nodes.front(), [&] {
        return loop.graph().add(op::DimValues{{*start + *pace * loop.op().iteration}}, {}, argument.type());
      });
      changed = true;
    }
  }
  return changed;
}

/// For a condition that compares the iteration with a limit: the first turn at which it is false.
std::optional<Dim> turn_that_fails(const Dim& condition, const Node& loop) {
  const bool is_negated = !condition.atom();
  const Dim comparison = is_negated ? 1 - condition : condition;
  if (!comparison.atom() || comparison.atom()->kind != Atom::Kind::is_negative) return std::nullopt;
  const Dim negative = is_negated ? -comparison.atom()->operands[0] - 1 : comparison.atom()->operands[0];
  if (pace_of(negative, loop) != 1) return std::nullopt;
  return -at_turn(negative, *loop.as<op::Loop>(), 0);
}

bool count_turns(LoopEditor& loop) {
  if (!loop.op().conditional) return false;
  const std::optional<Dim> goes_on = number_in(loop.body().results[0]);
  const std::optional<Dim> last = goes_on ? turn_that_fails(*goes_on, loop.node()) : std::nullopt;
  if (!last) return false;
  const std::optional<Dim> known = number_in(loop.node().inputs[0]);
  const Dim starts = known ? *known : read_dims(loop.node().inputs[0], {0, 1})[0];
  const Dim trips = starts == less(0, *last + 1) ? max(*last + 1, 0) : starts * (max(*last, 0) + 1);
  loop.set_trips(min(loop.op().trips, trips));
  return true;
}

/// The axis along which each turn only appends a part of one shape to the carried value.
std::optional<int> growing_axis(const LoopEditor& loop, int i) {
  const Value so_far = loop.body().arguments[i], longer = loop.body().results[i];
  const auto* join = made_by<op::Concat>(longer);
  const Values& parts = longer.node().inputs;
  if (!join || parts.size() != 2 || parts[0] != so_far || so_far.uses() != 1 || longer.uses() != 1) return std::nullopt;
  Shape first = so_far.shape();
  first[join->axis] = loop.node().inputs[i].dim(join->axis);
  const bool fits = first == loop.node().inputs[i].shape() && is_steady(parts[1].shape(), loop.node()) &&
                    std::ranges::count(loop.node().defines, so_far.dim(join->axis)) > 0;
  return fits ? std::optional(join->axis) : std::nullopt;
}

/// Appending copies all that is there, which takes quadratic time.
bool stack_appended_parts(LoopEditor& loop) {
  for (int i = 0; i < loop.carried_count() && !loop.op().conditional; ++i) {
    const std::optional<int> axis = growing_axis(loop, i);
    if (!axis) continue;
    Node& node = loop.node();
    const Value initial = node.inputs[i], part = loop.body().results[i].node().inputs[1];
    const Dim extent = loop.body().arguments[i].dim(*axis);
    const auto extent_after = [&](const Dim& turns) { return initial.dim(*axis) + turns * part.dim(*axis); };

    std::erase(loop.body().nodes, &loop.body().results[i].node());
    std::erase(node.defines, extent);
    Substitution{.symbols = {{extent, extent_after(loop.op().iteration)}}}.apply_to(loop.body());
    loop.everywhere.symbols[extent] = extent_after(loop.op().trips);

    loop.body().results.push_back(part);
    Shape& stacked = node.types.emplace_back(part.type()).shape;
    stacked.insert(stacked.begin(), loop.op().trips);
    loop.put_back({i});
    const Value appended = merge_axes(move_axis(node.results().back(), 0, *axis), *axis, *axis + 2);
    loop.everywhere.values[node.result(i)] = concat({initial, appended}, *axis);
    return true;
  }
  return false;
}

/// An index that moves evenly is checked once, before the loop. Its gather then becomes a view.
bool check_indices_beforehand(LoopEditor& loop) {
  bool changed = false;
  for (Node* node : loop.body().nodes) {
    const auto* check = loop.op().conditional ? nullptr : node->as<op::CheckIndex>();
    const auto* index = check ? made_by<op::DimValues>(node->inputs[0]) : nullptr;
    if (!index || index->values.size() != 1 || !is_steady(check->extent, loop.node())) continue;
    const std::optional<std::int64_t> pace = pace_of(index->values[0], loop.node());
    if (!pace) continue;
    const Dim& trips = loop.op().trips;
    Dim lowest = at_turn(index->values[0], loop.op(), 0), highest = at_turn(index->values[0], loop.op(), trips - 1);
    if (*pace < 0) std::swap(lowest, highest);
    const Dim fits = either(equal(trips, 0), less(highest, check->extent));
    // A negative index counts from the end. A sure failure is left to the run, which may not get here.
    if (!proves(less_equal(0, lowest)) || fits == 0) continue;
    loop.graph().origins = node->origins;
    require(loop.graph(), fits, "the index {} is out of range for an axis of extent {}", {highest, check->extent});
    node->op = *index;
    node->inputs.clear();
    changed = true;
  }
  return changed;
}

bool drop_unused_results(LoopEditor& loop) {
  std::set<int> unused;
  for (int i = loop.op().conditional ? 1 : 0; i < loop.result_count(); ++i) {
    const Value result = loop.node().result(i);
    const bool is_read = i < loop.carried_count() && loop.body().arguments[i].uses() > 0;
    if (result.uses() == 0 && !is_read && is_steady(result.shape(), loop.node())) unused.insert(i);
  }
  if (!unused.empty()) loop.put_back(unused);
  return !unused.empty();
}

/// A model that is fed one time step per call.
bool unroll_single_turn(LoopEditor& loop) {
  if (loop.op().trips != 1 || loop.op().conditional || !loop.node().defines.empty()) return false;
  std::vector<Node*>& around = loop.graph().cursor->nodes;
  around.insert(around.end(), loop.body().nodes.begin(), loop.body().nodes.end());
  loop.everywhere.symbols[loop.op().iteration] = 0;
  for (int i = 0; i < loop.result_count(); ++i) {
    const bool is_carried = i < loop.carried_count();
    if (is_carried) loop.everywhere.values[loop.body().arguments[i]] = loop.node().inputs[i];
    const Value last = loop.body().results[i];
    loop.everywhere.values[loop.node().result(i)] = is_carried ? last : unsqueeze(last, 0);
  }
  loop.leave_out();
  return true;
}

/// As for the reverse direction of a layer of which only the last time step is used.
bool stop_after_first_turn(LoopEditor& loop, const std::set<Value>& cut_to_first) {
  const Dim trips = min(loop.op().trips, 1);
  if (loop.op().conditional || !loop.node().defines.empty() || trips == loop.op().trips) return false;
  for (int i = 0; i < loop.result_count(); ++i) {
    const Value result = loop.node().result(i);
    if (result.uses() > 0 && (i < loop.carried_count() || !cut_to_first.contains(result))) return false;
  }
  loop.set_trips(trips);
  return true;
}

bool is_stacked(Value x) { return made_by<op::Loop>(x) && x.index() >= std::ssize(x.node().inputs); }

/// The state that a stacked result has as its slice at `index`.
Value final_state(Value stack, const Dim& index) {
  Node& loop = stack.node();
  const Values& results = loop.blocks[0].results;
  const auto twin = static_cast<int>(std::ranges::find(results, results[stack.index()]) - results.begin());
  const bool is_last =
      index == stack.dim(0) - 1 && twin < std::ssize(loop.inputs) && loop.types[twin] == results[twin].type();
  return is_last ? unsqueeze(loop.result(twin), 0) : Value();
}

/// The slice of x at `index`, if x only arranges the stacked results of loops, whose turns lie along `axis`.
Value slice_of_stacks(Value x, int axis, Dim index, int reach) {
  if (x.uses() != 1 || reach == 0) return {};
  if (is_stacked(x) && axis == 0) {
    const Value state = final_state(x, index);
    return state ? state : slice(x, 0, index, 1);
  }
  const Node& node = x.node();
  Shape shape = x.shape();
  shape[axis] = 1;
  if (const auto* part = node.as<op::Slice>(); part && part->axis == axis)
    return slice_of_stacks(source(x), axis, part->start + index * part->step, reach - 1);
  if (const auto* swap = node.as<op::Transpose>()) {
    axis = swap->order[axis];
  } else if (node.is<op::Reshape>()) {
    const auto groups = axis_groups(source(x).shape(), x.shape()).value_or(std::vector<AxisGroup>{});
    const auto own = std::ranges::find(groups, std::vector{axis}, &AxisGroup::to);
    if (own == groups.end() || own->from.size() != 1) return {};
    axis = own->from[0];
  } else if (const auto* join = node.as<op::Concat>(); join ? join->axis == axis : !node.is<op::Slice>()) {
    return {};
  }
  Values inputs;
  for (const Value input : node.inputs)
    if (!inputs.emplace_back(slice_of_stacks(input, axis, index, reach - 1))) return {};
  return with_inputs(node, inputs, shape);
}

Rewrite pick_one_turn(Node& node, Context& /*context*/) {
  constexpr int reach = 8;
  const auto* part = node.as<op::Slice>();
  if (!part || node.types[0].shape[part->axis] != 1) return no_match();
  const Value x = node.inputs[0];
  const Value picked = is_stacked(x) && part->axis == 0 ? final_state(x, part->start)
                                                        : slice_of_stacks(x, part->axis, part->start, reach);
  return picked ? picked : no_match();
}

}  // namespace

bool simplify_loops(Graph& graph) {
  count_uses(graph);
  std::set<Value> cut_to_first;
  for_each_node(graph.main, [&](Node& node) {
    const auto* part = node.as<op::Slice>();
    if (part && part->axis == 0 && part->start == 0 && node.result().dim(0) == 1 && node.inputs[0].uses() == 1)
      cut_to_first.insert(node.inputs[0]);
  });
  const LoopEdit edits[] = {stop_reading_known_states,
                            count_turns,
                            stack_appended_parts,
                            check_indices_beforehand,
                            unroll_single_turn,
                            drop_unused_results,
                            [&](LoopEditor& loop) { return stop_after_first_turn(loop, cut_to_first); }};
  return edit_loops(graph, edits);
}

Rules rules::loops() { return {{"pick one turn of a loop", pick_one_turn}}; }

}  // namespace sofie
