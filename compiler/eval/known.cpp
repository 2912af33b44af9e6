#include "compiler/eval/known.hpp"

#include <algorithm>

#include "compiler/eval/evaluate.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/limits.hpp"

namespace sofie {
namespace {

constexpr double most_symbolic_elements = 64;
/// A constant list, such as the sizes of a Split, may be longer than one that is followed symbol by symbol.
constexpr double most_constant_dims = 4096;

bool all_constant(const Dims& dims) { return std::ranges::all_of(dims, &Dim::is_constant); }

/// As a double, which does not overflow.
double element_count(const Shape& constant_shape) {
  double count = 1;
  for (const Dim& extent : constant_shape) count *= static_cast<double>(extent.offset());
  return count;
}

bool has_at_most(const Type& type, double elements) {
  return all_constant(type.shape) && element_count(type.shape) <= elements;
}

/// Whether its results depend on nothing but its inputs.
bool is_function_of_inputs(const Node& node) {
  return !node.is<op::Argument>() && !node.is<op::RandomKey>() && node.blocks.empty() &&
         all_constant(dims_of(node.op)) &&
         std::ranges::all_of(node.types, [](const Type& type) { return all_constant(type.shape); });
}

/// Calls `finish` on each node that `root` depends on, inputs first, but stops at those that are done. Finishing a node
/// must make it done. Graphs can be far deeper than the call stack.
template <class IsDone, class Finish>
void finish_upstream(Node& root, const IsDone& is_done, const Finish& finish) {
  std::vector<std::pair<Node*, std::size_t>> path;
  if (!is_done(root)) path.emplace_back(&root, 0);
  while (!path.empty()) {
    Node& node = *path.back().first;
    const std::size_t next = path.back().second++;
    if (next == node.inputs.size()) {
      finish(node);
      path.pop_back();
    } else if (Node& input = node.inputs[next].node(); !is_done(input)) {
      path.emplace_back(&input, 0);
    }
  }
}

}  // namespace

std::optional<Tensor> Known::tensor(Value value) {
  if (!all_constant(value.shape())) return std::nullopt;
  analyse(value);
  std::optional<Tensor> result = is_constant(value) ? compute(value) : std::nullopt;
  if (result) pin_parameters(value);
  return result;
}

std::optional<Dims> Known::dims(Value value) {
  if (is_float(value.dtype()) || !has_at_most(value.type(), most_constant_dims)) return std::nullopt;
  analyse(value);
  const auto elements = fractions(value);
  if (!elements) return std::nullopt;
  pin_parameters(value);
  Dims result;
  for (const eval::Fraction& element : *elements) result.push_back(element.numerator);
  return result;
}

void Known::analyse(Value value) {
  finish_upstream(
      value.node(), [&](const Node& node) { return node.stage != Stage::run || is_constant_.contains(node.id); },
      [&](Node& node) { analyse_node(node); });
}

void Known::analyse_node(Node& node) {
  bool& constant = is_constant_[node.id];
  constant = is_function_of_inputs(node) && std::ranges::all_of(node.inputs, [&](Value x) { return is_constant(x); });
  const auto is_small = [](Value x) { return has_at_most(x.type(), most_symbolic_elements); };
  const auto is_followed = [&](Value x) { return is_small(x) && (is_constant(x) || fractions_.contains(x)); };
  if (constant || node.types.size() != 1 || !is_small(node.result()) || !std::ranges::all_of(node.inputs, is_followed))
    return;

  std::vector<eval::Fractions> inputs;
  for (const Value& input : node.inputs) {
    auto elements = fractions(input);
    if (!elements) return;
    inputs.push_back(*std::move(elements));
  }
  auto result = eval::evaluate_symbolically(node, inputs);
  if (!result) return;
  if (auto numbers = eval::to_tensor(*result, node.types[0])) {
    constant = true;
    tensors_[node.result()] = std::move(numbers);
  } else {
    fractions_[node.result()] = *std::move(result);
  }
}

bool Known::is_constant(Value value) const {
  const Node& node = value.node();
  if (node.stage == Stage::run) return is_constant_.at(node.id);
  return node.stage == Stage::generation || parameters_ == Parameters::pinned;
}

std::optional<eval::Fractions> Known::fractions(Value value) {
  if (const auto found = fractions_.find(value); found != fractions_.end()) return found->second;
  const std::optional<Tensor> numbers = is_constant(value) ? compute(value) : std::nullopt;
  return numbers ? eval::to_fractions(*numbers) : std::nullopt;
}

std::optional<Tensor> Known::compute(Value value) {
  finish_upstream(
      value.node(), [&](Node& node) { return tensors_.contains(node.result()); },
      [&](Node& node) { compute_node(node); });
  return tensors_.at(value);
}

void Known::compute_node(Node& node) {
  for (const Value& result : node.results()) tensors_[result] = std::nullopt;
  const auto fits = [](const Type& type) {
    return has_at_most(type, static_cast<double>(limits::constant_bytes) / static_cast<double>(size_of(type.dtype)));
  };
  if (!node.is<op::Constant>() && !node.is<op::Parameter>() && !std::ranges::all_of(node.types, fits)) return;

  std::vector<Tensor> inputs;
  for (const Value& input : node.inputs) {
    const std::optional<Tensor>& known = tensors_.at(input);
    if (!known) return;
    inputs.push_back(*known);
  }
  try {
    const std::vector<Tensor> results = evaluate(node, inputs);
    for (int i = 0; i < std::ssize(results); ++i) tensors_[node.result(i)] = results[i];
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the node may be in a branch that is never taken
  }
}

void Known::pin_parameters(Value value) {
  if (parameters_ != Parameters::pinned) return;
  finish_upstream(
      value.node(), [&](const Node& node) { return node.stage == Stage::generation || pinned_.contains(node.id); },
      [&](Node& node) {
        pinned_.insert(node.id);
        if (const auto* parameter = node.as<op::Parameter>()) node.op = op::Constant{parameter->value};
        if (node.stage == Stage::weights_loaded) node.stage = Stage::generation;
      });
}

}  // namespace sofie
