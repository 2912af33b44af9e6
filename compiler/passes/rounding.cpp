#include "compiler/passes/rounding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/byte_product.hpp"
#include "compiler/passes/patterns.hpp"

namespace sofie {

namespace {

template <class O>
bool accumulates(const Node& node) {
  const O* op = node.as<O>();
  return op && (op->reduction == Reduction::sum || op->reduction == Reduction::product);
}

/// How many of its first inputs a layer mixes. Any others, such as a bias, act element by element.
std::ptrdiff_t layer_inputs(const Node& node) {
  if (node.is<op::MatMul>() || node.is<op::Conv>() || is_byte_product(node)) return 2;
  if (node.is<op::Attention>() || node.is<op::RowProgram>()) return std::ssize(node.inputs);
  if (node.is<op::Fold>()) return std::min<std::ptrdiff_t>(2, std::ssize(node.inputs));
  return node.is<op::Softmax>() || node.is<op::Normalize>() ? 1 : 0;
}

/// Of a node that has taken in maps, whose steps and edges no longer show.
Values sensitive_inputs(const Node& node) {
  if (const auto* program = node.as<op::RowProgram>()) return program->is_sensitive ? node.inputs : Values{};
  const auto* attention = node.as<op::Attention>();
  if (!attention) return {};
  const auto is_smooth = [](const Expr::Term& term) {
    return term.fn <= Fn::constant || term.fn == Fn::add || term.fn == Fn::subtract || term.fn == Fn::select;
  };
  const bool is_robust = std::ranges::all_of(attention->scores.terms, is_smooth) &&
                         std::ranges::all_of(attention->weights.terms, is_smooth);
  return is_robust ? Values{} : Values(node.inputs.begin() + 3, node.inputs.end());
}

/// Whether the weights of some output add up to 0, as those of a difference or a Laplacian do.
bool has_cancelling_column(const Tensor& weights) {
  if (weights.size() == 0) return false;
  const std::vector<double> values = weights.doubles();
  std::vector<double> sums(weights.shape().back()), sizes(sums.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums[i % sums.size()] += values[i];
    sizes[i % sums.size()] += std::abs(values[i]);
  }
  for (std::size_t column = 0; column < sums.size(); ++column)
    if (sums[column] == 0 && sizes[column] > 0) return true;
  return false;
}

/// Whether the weights are whole numbers of up to 8 bits, times one power of two. Training does not give such weights.
bool are_whole_in_some_unit(const Tensor& weights) {
  const std::vector<double> values = weights.doubles();
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  int exponent = 0;
  std::frexp(largest, &exponent);
  const double unit = std::ldexp(1.0, exponent - 8);
  return std::ranges::all_of(values, [&](double value) { return std::fmod(value, unit) == 0; });
}

}  // namespace

std::string explanation(const Node& node, std::string_view rewrite, std::string_view objection) {
  return fmt::format("{}: did not {}, since {}", place_of(node), rewrite, objection);
}

RoundingGuard::RoundingGuard(const Graph& graph, const Target& target) : as_written_(target.as_written) {
  for_each_node(graph.main, [&](Node& node) { add(node); });
  for (const Value result : graph.main.results)
    for (const auto& [input, by] : decided_by_use(result)) protect(input, {&result.node(), by});
}

Objection RoundingGuard::to_changing(Quantity x) const {
  if (as_written_) return "--as-written keeps the model's arithmetic";
  const auto found = protected_.find(x);
  if (found == protected_.end()) return std::nullopt;
  return fmt::format("its rounding would change, and in {} it reaches {}", place_of(*found->second.node),
                     found->second.what);
}

Objection RoundingGuard::to_changing_weights(const Node& product) {
  if (!is_raw(product.inputs[0])) return std::nullopt;
  const std::optional<Tensor> weights = known_.tensor(product.inputs[1]);
  if (weights && !has_cancelling_column(*weights)) return std::nullopt;
  return "the weights may take a difference of the model's inputs, which would lose digits";
}

Objection RoundingGuard::to_inexact_method(Node& product) {
  if (Objection objection = to_changing(product.result())) return objection;
  if (Objection objection = to_changing_weights(product)) return objection;
  const std::optional<Tensor> weights = known_.tensor(product.inputs[1]);
  if (weights && are_whole_in_some_unit(*weights)) return "the weights are whole numbers, so the sums may be exact";
  return std::nullopt;
}

Objection RoundingGuard::to_moving_past(Value x) {
  const Quantity term = Quantity(x).underlying();
  if (term.is_live() && is_raw(term)) return "it may be a difference from the model's inputs, which would lose digits";
  if (term.node().stage == Stage::generation && ranges_.of(term).magnitude() > large_addend)
    return "a large constant is added first, which rounds the sum";
  return std::nullopt;
}

void RoundingGuard::add(Node& node) {
  const auto protect_all = [&](const std::vector<Amplified>& found) {
    for (const auto& [input, by] : found) protect(input, {&node, by});
  };
  if (const auto* map = node.as<op::Map>()) {
    for (int term = 0; term < std::ssize(map->expr.terms); ++term)
      if (!map->expr.terms[term].args.empty()) protect_all(amplified_by({node, term}, ranges_));
    return;
  }
  if (node.is<op::Loop>())
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      carried_from_[node.blocks[0].arguments[i]] = {node.inputs[i], node.blocks[0].results[i]};
  for (const Value input : node.inputs) {
    protect_all(decided_by_use(input));
    // Decision trees, Unique and custom operators are among these.
    if (node.is<op::Kernel>()) protect(input, {&node, "an operator that may compare it"});
  }
  for (const Value input : sensitive_inputs(node)) protect(input, {&node, "a step or an edge"});
  for (const Block& block : node.blocks)
    for (const Value result : block.results) protect_all(decided_by_use(result));
}

void RoundingGuard::replace(Value old, Value successor) {
  if (const auto found = protected_.find(old); found != protected_.end()) protect(successor, found->second);
}

void RoundingGuard::protect(Quantity x, const Cause& cause) {
  for (std::vector<Quantity> pending{x}; !pending.empty();) {
    const Quantity next = pending.back();
    pending.pop_back();
    if (!is_float(next.dtype()) || !protected_.emplace(next, cause).second) continue;
    for (const Quantity earlier : passed_on_by(next)) pending.push_back(earlier);
  }
}

/// What reaches x element by element: through a function, a move, a choice of the largest, a branch or a loop.
std::vector<Quantity> RoundingGuard::passed_on_by(Quantity x) const {
  if (x.term()) return x.args();
  if (const auto found = carried_from_.find(x); found != carried_from_.end())
    return {found->second.begin(), found->second.end()};
  const Node& node = x.node();
  if (accumulates<op::Reduce>(node) || accumulates<op::Pool>(node)) return {};
  if (node.blocks.empty()) return {node.inputs.begin() + layer_inputs(node), node.inputs.end()};
  std::vector<Quantity> earlier;
  for (const Block& block : node.blocks) earlier.emplace_back(block.results[x.index()]);
  if (node.is<op::Loop>() && x.index() < std::ssize(node.inputs)) earlier.emplace_back(node.inputs[x.index()]);
  return earlier;
}

bool RoundingGuard::is_raw(Quantity x, int reach) {
  const Node& node = x.node();
  // An exact product counts as the cast of integers that it is on another target.
  if (layer_inputs(node) > 0 && x.is_live()) return is_exact_product(x.node().result());
  if (reach == 0 || node.is<op::Argument>()) return true;
  if (const auto found = is_raw_.find(x); found != is_raw_.end()) return found->second;

  // A mean of hits is a position too.
  std::vector<Quantity> earlier = x.term() || !node.blocks.empty()
                                      ? passed_on_by(x)
                                      : std::vector<Quantity>(node.inputs.begin(), node.inputs.end());
  std::erase_if(earlier, [](Quantity y) { return !y.is_live() || !is_float(y.dtype()); });
  const auto holds = [&](Quantity y) { return is_raw(y, reach - 1); };
  // Arithmetic with a layer's result has already rounded the inputs as a layer would. A choice or a move has not.
  const bool computes = x.term() && x.fn() != Fn::select;
  return is_raw_[x] = computes ? std::all_of(earlier.begin(), earlier.end(), holds)
                               : std::any_of(earlier.begin(), earlier.end(), holds);
}

}  // namespace sofie
