// Loop, Scan and SequenceMap.
#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/onnx/file/sort_nodes.hpp"
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/control/draft.hpp"
#include "compiler/onnx/ops/control/form.hpp"
#include "compiler/onnx/ops/control/stack.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

/// Gives the carried Items, and then the tensors to stack.
using Body = std::function<Items(const Dim& iteration, const Items& carried)>;
using LoopFunction = Values (*)(sofie::Graph&, const Dim&, const Values&, const LoopBody&);

Value tensor_of(const Item& item, std::string_view what) {
  if (!item.is_tensor() || item.present) throw invalid("{} must be a tensor", what);
  return std::get<Value>(item.content);
}

/// A refusal, unless the caller takes the first iteration out of the loop.
struct RankChange : Error {
  explicit RankChange(Items slices)
      : Error(unsupported("a carried value changes its rank from one iteration to the next")),
        stacked(std::move(slices)) {}

  Items stacked;  ///< What that iteration would stack. Only their types mean anything.
};

/// `loop` or `loop_while`, over Items. What a carried sequence will hold shows only in the body, so this starts again
/// whenever the body gives more than the Forms allow.
Items iterate(sofie::Graph& graph, LoopFunction repeat, const Dim& trips, const Items& initial, const Body& body) {
  struct Widened {};
  Forms forms = forms_of(initial);
  Items stacked;
  const auto step = [&](const Dim& iteration, const Values& carried) {
    Items next = body(iteration, unpack(carried, forms));
    if (next.size() < initial.size())
      throw invalid("it carries {} values, but its body gives only {}", initial.size(), next.size());
    stacked.assign(next.begin() + std::ssize(initial), next.end());
    next.resize(initial.size());

    const std::optional<Forms> wider = common_forms(forms, forms_of(next));
    if (!wider) throw RankChange(stacked);
    if (std::exchange(forms, *wider) != *wider) throw Widened{};
    Iteration result{pack(graph, next, forms)};
    for (const Item& item : stacked) result.stacked.push_back(tensor_of(item, "a scan output"));
    return result;
  };
  const auto whole = [&] {
    const Values values = repeat(graph, trips, pack(graph, initial, forms), step);
    Items results = unpack(values, forms);
    for (std::size_t i = 0; i < stacked.size(); ++i)
      results.push_back({stacked[i].type, values[values.size() - stacked.size() + i]});
    return results;
  };
  while (true) {
    try {
      return Draft(graph, whole).commit();
    } catch (const Widened&) {
      continue;
    }
  }
}

/// As `iterate`, for a body that only appends one tensor to each of the sequences at `positions`. Carrying them would
/// copy them at each turn, so the body sees them empty, and what it appends is stacked.
Items iterate_appending(sofie::Graph& graph, LoopFunction repeat, const Dim& trips, const Items& initial,
                        const Body& body, std::vector<std::size_t> positions) {
  std::erase_if(positions, [&](std::size_t i) { return !initial[i].is_sequence() || initial[i].present; });
  if (positions.empty()) return iterate(graph, repeat, trips, initial, body);

  struct Unstackable {
    std::size_t position;
  };
  Items others = initial;
  for (const std::size_t i : positions) others[i] = {};
  std::map<std::size_t, Shape> shapes;
  const auto step = [&](const Dim& iteration, Items carried) {
    for (const std::size_t i : positions) carried[i] = {initial[i].type, Values{}};
    Items next = body(iteration, carried);
    for (const std::size_t i : positions) {
      const Item sequence = std::exchange(next[i], {});
      if (sequence.holds_strings()) throw Unstackable{i};
      const Value appended = element_at(sequence, 0);
      shapes[i] = appended.shape();
      next.push_back({sequence.type, appended});
    }
    return next;
  };
  const auto whole = [&] {
    Items results = iterate(graph, repeat, trips, others, step);
    auto stack = results.end() - std::ssize(positions);
    for (const std::size_t i : positions) {
      // An extent that changes from turn to turn has another symbol after the loop.
      const Value slices = std::get<Value>(stack->content);
      if (!std::equal(shapes[i].begin(), shapes[i].end(), slices.shape().begin() + 1)) throw Unstackable{i};
      results[i] = extended(initial[i], slices);
      results[i].type = (stack++)->type;
    }
    results.resize(results.size() - positions.size());
    return results;
  };
  try {
    return Draft(graph, whole).commit();
  } catch (const Unstackable& misfit) {
    std::erase(positions, misfit.position);
    return iterate_appending(graph, repeat, trips, initial, body, positions);
  } catch (RankChange& change) {
    change.stacked.resize(change.stacked.size() - positions.size());
    throw;
  }
}

/// The carried values of which a Loop's body makes no other use than to append to them once.
std::vector<std::size_t> only_appended_to(const Graph& body) {
  std::map<std::string_view, int> reads;
  for (const NodeData& node : body.nodes)
    for (const std::string_view name : reads_of(node)) ++reads[name];
  for (const ValueInfo& output : body.outputs) ++reads[output.name];

  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i + 2 < body.inputs.size() && i + 1 < body.outputs.size(); ++i) {
    const std::string &before = body.inputs[i + 2].name, &after = body.outputs[i + 1].name;
    const auto appends = [&](const NodeData& node) {
      return node.op_type == "SequenceInsert" && node.domain.empty() && node.inputs.size() == 2 &&
             node.inputs[0] == before && node.outputs == std::vector{after};
    };
    if (reads[before] == 1 && reads[after] == 1 && std::ranges::any_of(body.nodes, appends)) positions.push_back(i);
  }
  return positions;
}

Value condition_of(const Item& item) {
  const Value condition = tensor_of(item, "the condition");
  if (condition.dtype() != DType::boolean) throw invalid("the condition must be bool, not {}", name_of(item.type));
  return reshape(condition, {});
}

Items without_first(const Items& items) { return {items.begin() + 1, items.end()}; }

/// A stack of no slices like this one.
Item empty_stack(sofie::Graph& graph, const Item& slice) {
  Type type = tensor_of(slice, "a scan output").type();
  for (Dim& extent : type.shape) extent = extent.constant().value_or(0);
  type.shape.insert(type.shape.begin(), 0);
  return {slice.type, full(graph, type, 0)};
}

/// The other extents of an empty stack do not count.
Value prepended(Value slice, Value stack) {
  if (stack.rank() != slice.rank() + 1) throw invalid("a scan output changes its rank from one iteration to the next");
  Shape shape{stack.dim(0)};
  for (int axis = 0; axis < slice.rank(); ++axis) {
    require(slice.graph(), either(equal(stack.dim(0), 0), equal(slice.dim(axis), stack.dim(axis + 1))),
            "a stacked result of the loop changes its extent from {} to {}", {slice.dim(axis), stack.dim(axis + 1)});
    shape.push_back(slice.dim(axis));
  }
  return concat({unsqueeze(slice, 0), reshape(stack, shape)}, 0);
}

class LoopImport {
 public:
  explicit LoopImport(Node& node) : n_(node), body_(node.attr<std::shared_ptr<const Graph>>("body")) {
    if (body_->inputs.size() < 2 || body_->outputs.empty())
      throw invalid("its body must take the iteration's number and the condition, and give the condition");
    trips_ = node.has_input(0) ? max(node.dim(node.input(0)), 0) : Bounds().high;
  }

  /// The iterations from `first` on. Those in which a carried value changes its rank come before the loop itself: a
  /// script's `total = 0` is a scalar until something is added to it.
  Cases from(std::int64_t first, Value goes_on, const Items& carried) const {
    try {
      return in_one_loop(first, goes_on, carried);
    } catch (const RankChange& change) {
      // A new rank may take one iteration for each carried value that it passes through.
      if (first >= std::ssize(carried)) throw;
      const auto stopped = [&] {
        Items results = carried;
        for (const Item& slice : change.stacked) results.push_back(empty_stack(n_.graph(), slice));
        return results;
      };
      const Value runs = goes_on & from_dim(n_.graph(), less(first, trips_), DType::boolean);
      return Cases::decide(
          n_.context().scope(), runs,
          {fmt::format("it makes more than {} iterations", first), [&] { return peel(first, carried); }},
          {fmt::format("it stops after {} iterations", first), stopped});
    }
  }

 private:
  /// Gives the condition first. Inside the body, it is known to be true.
  Items import_body(const Dim& iteration, Items arguments) const {
    const auto as_declared = [&](int i, Value x) {
      const auto& shape = body_->inputs[i].type.shape;
      return tensor_item(shape && shape->size() == 1 ? unsqueeze(x, 0) : x);
    };
    arguments.insert(arguments.begin(), {as_declared(0, from_dim(n_.graph(), iteration)),
                                         as_declared(1, scalar(n_.graph(), DType::boolean, 1))});
    Items results = n_.context().import_subgraph("body", arguments);
    results[0] = tensor_item(condition_of(results[0]));
    return results;
  }

  Items in_one_loop(std::int64_t first, Value goes_on, const Items& initial) const {
    sofie::Graph& graph = n_.graph();
    const Dim most_trips = n_.has_input(0) ? max(trips_ - first, 0) : trips_ - first;
    std::vector<std::size_t> appended = only_appended_to(*body_);
    std::erase_if(appended, [&](std::size_t i) { return i >= initial.size(); });
    // A counted loop is better: the size of its stacked results is known before it starts.
    struct MayStopEarly {};
    const auto counted_step = [&](const Dim& i, const Items& carried) {
      const Items results = import_body(first + i, carried);
      const std::optional<Tensor> continues = n_.known(std::get<Value>(results[0].content));
      if (!continues || continues->int_at(0) == 0) throw MayStopEarly{};
      if (!n_.has_input(0)) throw invalid("it has no trip count and its condition stays true, so it would never end");
      return without_first(results);
    };
    try {
      const auto counted = [&] {
        return iterate_appending(graph, loop, most_trips * n_.dim(goes_on), initial, counted_step, appended);
      };
      return Draft(graph, counted).commit();
    } catch (const MayStopEarly&) {
      Items state = initial;
      state.insert(state.begin(), tensor_item(goes_on));
      const auto step = [&](const Dim& i, const Items& carried) {
        return import_body(first + i, without_first(carried));
      };
      for (std::size_t& position : appended) ++position;
      return without_first(iterate_appending(graph, loop_while, most_trips, state, step, appended));
    }
  }

  Cases peel(std::int64_t iteration, const Items& carried) const {
    const Items own = import_body(iteration, carried);
    const Items next(own.begin() + 1, own.begin() + 1 + std::ssize(carried));
    Cases cases = from(iteration + 1, std::get<Value>(own[0].content), next);
    cases.extend(n_.context().scope(), [&](Items results) {
      for (std::size_t k = carried.size(); k < results.size(); ++k)
        results[k].content = prepended(tensor_of(own[k + 1], "a scan output"), std::get<Value>(results[k].content));
      return results;
    });
    return cases;
  }

  Node& n_;
  std::shared_ptr<const Graph> body_;
  Dim trips_;
};

Values import_loop(Node& n) {
  NodeContext& context = n.context();
  const Value starts = n.has_input(1) ? condition_of(context.item(1)) : scalar(n.graph(), DType::boolean, 1);
  context.set_cases(LoopImport(n).from(0, starts, context.items(2)));
  return {};
}

/// An attribute of Scan with one entry for each scanned input or output.
Ints scan_attribute(Node& n, const std::string& name, std::size_t count) {
  Ints entries = n.ints_attr(name, Ints(count, 0));
  if (entries.size() != count) throw invalid("'{}' needs {} entries, not {}", name, count, entries.size());
  return entries;
}

/// Runs the body along the first axis of the last `directions.size()` inputs. The others are the states.
Items scan(Node& n, const Items& inputs, const Ints& directions) {
  const auto first_scanned = inputs.end() - std::ssize(directions);
  const Dim length = tensor_of(*first_scanned, "a scan input").dim(0);
  Items scanned(first_scanned, inputs.end());
  for (Item& item : scanned) item.content = with_dim(tensor_of(item, "a scan input"), 0, length, "a scan input");

  return iterate(n.graph(), loop, length, {inputs.begin(), first_scanned}, [&](const Dim& i, Items arguments) {
    for (std::size_t k = 0; k < scanned.size(); ++k)
      arguments.emplace_back(scanned[k]).content =
          pick(std::get<Value>(scanned[k].content), 0, directions[k] == 0 ? i : length - 1 - i);
    return n.context().import_subgraph("body", arguments);
  });
}

/// In opset 8, everything has a batch axis first, and each row may have a length of its own.
Items scan_batch(Node& n, std::size_t scanned_count) {
  const Items inputs = n.context().items(1);
  const Ints directions = scan_attribute(n, "directions", scanned_count);
  const std::size_t state_count = inputs.size() - scanned_count;
  const Value last = tensor_of(inputs.back(), "a scan input");
  const Dim batch = last.dim(0), longest = last.dim(1);

  return iterate(n.graph(), loop, batch, {}, [&](const Dim& row, const Items&) {
    const auto row_of = [&](Value x) { return pick(with_dim(x, 0, batch, "an input"), 0, row); };
    const Dim length = n.has_input(0) ? n.dim(row_of(n.input(0))) : longest;
    require(n.graph(), less_equal(0, length) * less_equal(length, longest),
            "a sequence has the length {}, but must have from 0 to {}", {length, longest});
    Items rows = inputs;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const Value x = row_of(tensor_of(rows[k], "an input"));
      rows[k].content = k < state_count ? x : slice(with_dim(x, 0, longest, "a scan input"), 0, 0, length);
    }
    Items results = scan(n, rows, directions);
    for (std::size_t k = state_count; k < results.size(); ++k)
      results[k].content = pad(std::get<Value>(results[k].content), 0, 0, longest - length, 0);
    return results;
  });
}

Items scan_along_axes(Node& n, std::size_t scanned_count) {
  Items inputs = n.context().items();
  const std::size_t state_count = inputs.size() - scanned_count;
  const Ints input_axes = scan_attribute(n, "scan_input_axes", scanned_count);
  for (std::size_t k = 0; k < scanned_count; ++k) {
    const Value x = tensor_of(inputs[state_count + k], "a scan input");
    inputs[state_count + k].content = move_axis(x, x.axis(input_axes[k]), 0);
  }

  Items results = scan(n, inputs, scan_attribute(n, "scan_input_directions", scanned_count));
  const Ints axes = scan_attribute(n, "scan_output_axes", results.size() - state_count);
  const Ints directions = scan_attribute(n, "scan_output_directions", axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    auto& y = std::get<Value>(results[state_count + k].content);
    y = move_axis(directions[k] == 0 ? y : flip(y, 0), 0, y.axis(axes[k]));
  }
  return results;
}

Values import_scan(Node& n) {
  const bool has_batch = n.opset() < 9;
  const std::int64_t count = n.attr<std::int64_t>("num_scan_inputs"), most = n.input_count() - (has_batch ? 1 : 0);
  if (count < 1 || count > most) throw invalid("'num_scan_inputs' is {}, but must be from 1 to {}", count, most);
  n.context().set_outputs(has_batch ? scan_batch(n, count) : scan_along_axes(n, count));
  return {};
}

Values import_sequence_map(Node& n) {
  const Items inputs = n.context().items();
  if (!n.context().item(0).is_sequence()) throw invalid("its first input must be a sequence");
  const Dim length = length_of(inputs[0]);
  for (const Item& input : inputs)
    if (input.is_sequence())
      require(n.graph(), equal(length_of(input), length), "the sequences have the lengths {} and {}, which must agree",
              {length, length_of(input)});

  const auto append_results = [&](const Dim& i, Items sequences) {
    Items arguments = inputs;
    for (Item& argument : arguments)
      if (argument.is_sequence()) argument.content = element_at(argument, i);
    const Items results = n.context().import_subgraph("body", arguments);
    if (results.size() != sequences.size())
      throw invalid("it has {} outputs, but its body has {}", sequences.size(), results.size());
    for (std::size_t k = 0; k < results.size(); ++k) {
      Items both{sequences[k], results[k]};
      const Value text = results[k].holds_strings() ? share_text(both) : Value();
      sequences[k] = inserted(both[0], length_of(both[0]), tensor_of(both[1], "a result of the body"));
      sequences[k].type = results[k].type;
      sequences[k].text = text;
    }
    return sequences;
  };

  Items sequences(n.output_count(), {ElementType::undefined, Values{}});
  n.ignore_attr("body");  // An empty list never asks for it.
  std::vector<std::size_t> all(sequences.size());
  std::iota(all.begin(), all.end(), 0);
  if (std::holds_alternative<Values>(inputs[0].content))
    for (std::int64_t i = 0; i < length.offset(); ++i) sequences = append_results(i, sequences);
  else
    sequences = iterate_appending(n.graph(), loop, length, sequences, append_results, all);
  n.context().set_outputs(sequences);
  return {};
}

}  // namespace

void add_loops(Registry& registry) {
  registry.add(
      "Loop", import_loop, Halves::kept,
      "Carried values may change their extents, and in the first iterations their ranks. As in ONNX Runtime, "
      "the body's condition "
      "can stop the loop even if the node has no condition input. A loop whose data may stop it early copies its scan "
      "outputs in every iteration.");
  registry.add("Scan", import_scan, Halves::kept);
  registry.add("SequenceMap", import_sequence_map, Halves::kept);
}

}  // namespace sofie::onnx
