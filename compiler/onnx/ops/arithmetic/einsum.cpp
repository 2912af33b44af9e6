// Einsum: the operands are combined from left to right, by matrix products wherever a label is summed over.
#include <map>

#include "compiler/ir/graph.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/arithmetic/einsum_equation.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

bool has(const Subscripts& labels, Label label) { return labels.find(label) != Subscripts::npos; }

Subscripts among(Subscripts labels, const Subscripts& others) {
  std::erase_if(labels, [&](Label label) { return !has(others, label); });
  return labels;
}

Subscripts except(Subscripts labels, const Subscripts& others) {
  std::erase_if(labels, [&](Label label) { return has(others, label); });
  return labels;
}

/// A tensor with a label for each axis.
struct Term {
  Value value;
  Subscripts labels;

  int axis(Label label) const { return static_cast<int>(labels.find(label)); }

  std::vector<int> axes(const Subscripts& some) const {
    std::vector<int> result;
    for (const Label label : some) result.push_back(axis(label));
    return result;
  }

  Shape extents(const Subscripts& some) const {
    Shape shape;
    for (const Label label : some) shape.push_back(has(labels, label) ? value.dim(axis(label)) : 1);
    return shape;
  }

  /// With an axis of extent 1 for each label that it lacks.
  Value arranged(const Subscripts& order) const {
    return reshape(transpose(value, axes(among(order, labels))), extents(order));
  }

  Term summed_to(const Subscripts& needed) const {
    return {sum(value, axes(except(labels, needed))), among(labels, needed)};
  }
};

/// A repeated label picks a diagonal.
Term without_repeats(Term term) {
  for (const Label label : Subscripts(term.labels)) {
    while (term.labels.rfind(label) != term.labels.find(label)) {
      const int first = term.axis(label), last = static_cast<int>(term.labels.rfind(label));
      const Dim extent = term.value.dim(first);
      const Value square = move_axis(with_dim(term.value, last, extent, "an operand with a diagonal"), last, first + 1);
      term.value = slice(merge_axes(square, first, first + 2), first, 0, extent, extent + 1);
      term.labels.erase(last, 1);
    }
  }
  return term;
}

/// Gives each label one extent. An axis that is known to broadcast is dropped instead, so that nothing is repeated.
void match_extents(sofie::Graph& graph, std::vector<Term>& terms) {
  std::map<Label, Shape> extents;
  for (const Term& term : terms)
    for (const Label label : term.labels)
      extents[label] = broadcast_shapes(graph, extents[label], term.extents({label}));
  for (Term& term : terms) {
    Subscripts kept;
    Shape shape;
    for (const Label label : term.labels) {
      if (term.extents({label}) == Shape{1} && extents[label] != Shape{1}) continue;
      kept += label;
      shape.push_back(extents[label][0]);
    }
    term = {broadcast_to(reshape(term.value, term.extents(kept)), shape), kept};
  }
}

Term product_of(Term a, Term b, const Subscripts& needed) {
  a = a.summed_to(needed + b.labels);
  b = b.summed_to(needed + a.labels);
  // Matrix products are fastest with the weights on the right.
  if (a.value.node().stage < b.value.node().stage) std::swap(a, b);
  const Subscripts shared = among(a.labels, b.labels), batch = among(shared, needed), inner = except(shared, needed);
  const Subscripts rows = except(a.labels, shared), columns = except(b.labels, shared);
  if (inner.empty()) {
    const Subscripts all = a.labels + columns;
    return {apply(Fn::multiply, {a.arranged(all), b.arranged(all)}), all};
  }

  const auto matrices = [&](const Term& term, const Subscripts& down, const Subscripts& across) {
    Shape shape = term.extents(batch);
    shape.insert(shape.end(), {product(term.extents(down)), product(term.extents(across))});
    return reshape(term.arranged(batch + down + across), shape);
  };
  const Value left = matrices(a, rows, inner), right = matrices(b, inner, columns);
  const Value split_columns = split_axis(matmul(left, right), -1, b.extents(columns));
  return {split_axis(split_columns, static_cast<int>(batch.size()), a.extents(rows)), batch + rows + columns};
}

Values import_einsum(Node& n) {
  const Values inputs = n.inputs();
  std::vector<int> ranks;
  for (const Value& input : inputs) ranks.push_back(input.rank());
  const Equation equation = parse_equation(n.attr<std::string>("equation"), ranks);

  std::vector<Term> terms;
  for (std::size_t i = 0; i < inputs.size(); ++i) terms.push_back(without_repeats({inputs[i], equation.inputs[i]}));
  match_extents(n.graph(), terms);

  Term result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    Subscripts needed = equation.output;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = product_of(result, terms[i], needed);
  }
  return {result.summed_to(equation.output).arranged(equation.output)};
}

}  // namespace

void add_einsum(Registry& registry) {
  registry.add("Einsum", import_einsum, Halves::widened, "Operands are multiplied from left to right.");
}

}  // namespace sofie::onnx
