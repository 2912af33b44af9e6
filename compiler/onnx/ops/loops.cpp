// Loop, Scan and SequenceMap.
#include <utility>

#include "compiler/onnx/context.hpp"
#include "compiler/onnx/ops/draft.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/form.hpp"
#include "compiler/onnx/ops/stack.hpp"

namespace sofie::onnx {
namespace {

/// Gives the carried Items, and then the tensors to stack.
using Body = std::function<Items(const Dim& iteration, const Items& carried)>;
using LoopFunction = Values (*)(sofie::Graph&, const Dim&, const Values&, const LoopBody&);

Value tensor_of(const Item& item, std::string_view what) {
  if (!item.is_tensor() || item.present) throw invalid("{} must be a tensor", what);
  return std::get<Value>(item.content);
}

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
    if (!wider) throw unsupported("a carried value changes its rank from one iteration to the next");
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

Value condition_of(const Item& item) {
  const Value condition = tensor_of(item, "the condition");
  if (condition.dtype() != DType::boolean) throw invalid("the condition must be bool, not {}", name_of(item.type));
  return reshape(condition, {});
}

Values import_loop(Node& n) {
  sofie::Graph& graph = n.graph();
  NodeContext& context = n.context();
  const auto body = n.attr<std::shared_ptr<const Graph>>("body");
  if (body->inputs.size() < 2 || body->outputs.empty())
    throw invalid("its body must take the iteration's number and the condition, and give the condition");
  const Dim most_trips = n.has_input(0) ? max(n.dim(n.input(0)), 0) : Bounds().high;
  const Value always = scalar(graph, DType::boolean, 1),
              starts = n.has_input(1) ? condition_of(context.item(1)) : always;

  // Gives the condition first. Inside the body, it is known to be true.
  const auto import_body = [&](const Dim& iteration, Items arguments) {
    const auto as_declared = [&](int i, Value x) {
      const auto& shape = body->inputs[i].type.shape;
      return tensor_item(shape && shape->size() == 1 ? unsqueeze(x, 0) : x);
    };
    arguments.insert(arguments.begin(), {as_declared(0, from_dim(graph, iteration)), as_declared(1, always)});
    Items results = context.import_subgraph("body", arguments);
    results[0] = tensor_item(condition_of(results[0]));
    return results;
  };
  const auto without_first = [](const Items& items) { return Items(items.begin() + 1, items.end()); };

  // A counted loop is better: the size of its stacked results is known before it starts.
  struct MayStopEarly {};
  const auto counted_step = [&](const Dim& iteration, const Items& carried) {
    const Items results = import_body(iteration, carried);
    const std::optional<Tensor> goes_on = n.known(std::get<Value>(results[0].content));
    if (!goes_on || goes_on->int_at(0) == 0) throw MayStopEarly{};
    if (!n.has_input(0)) throw invalid("it has no trip count and its condition stays true, so it would never end");
    return without_first(results);
  };
  try {
    const auto counted = [&] {
      return iterate(graph, loop, most_trips * n.dim(starts), context.items(2), counted_step);
    };
    context.set_outputs(Draft(graph, counted).commit());
  } catch (const MayStopEarly&) {
    Items initial = context.items(2);
    initial.insert(initial.begin(), tensor_item(starts));
    const auto step = [&](const Dim& i, const Items& carried) { return import_body(i, without_first(carried)); };
    context.set_outputs(without_first(iterate(graph, loop_while, most_trips, initial, step)));
  }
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
      arguments.push_back(
          {scanned[k].type, pick(std::get<Value>(scanned[k].content), 0, directions[k] == 0 ? i : length - 1 - i)});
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
      if (argument.is_sequence()) argument = {argument.type, element_at(argument, i)};
    const Items results = n.context().import_subgraph("body", arguments);
    if (results.size() != sequences.size())
      throw invalid("it has {} outputs, but its body has {}", sequences.size(), results.size());
    for (std::size_t k = 0; k < results.size(); ++k) {
      sequences[k] = inserted(sequences[k], length_of(sequences[k]), tensor_of(results[k], "a result of the body"));
      sequences[k].type = results[k].type;
    }
    return sequences;
  };

  Items sequences(n.output_count(), {ElementType::undefined, Values{}});
  n.ignore_attr("body");  // An empty list never asks for it.
  if (std::holds_alternative<Values>(inputs[0].content))
    for (std::int64_t i = 0; i < length.offset(); ++i) sequences = append_results(i, sequences);
  else
    sequences = iterate(n.graph(), loop, length, sequences, append_results);
  n.context().set_outputs(sequences);
  return {};
}

}  // namespace

void add_loops(Registry& registry) {
  registry.add("Loop", import_loop, Halves::kept,
               "Carried values may change their extents but not their ranks. As in ONNX Runtime, the body's condition "
               "can stop the loop even if the node has no condition input. A loop that may stop early copies its scan "
               "outputs in every iteration.");
  registry.add("Scan", import_scan, Halves::kept);
  registry.add("SequenceMap", import_sequence_map, Halves::kept);
}

}  // namespace sofie::onnx
