// Drops a scatter that overwrites every row in order. PyTorch exports `mask[..., :n] = x` as one, with an index for
// each element.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

/// Each element of an index tensor is `first` plus, for each axis, its position times that axis's step.
struct Progression {
  Dim first;
  Dims steps;

  bool is_uniform() const {
    return std::ranges::all_of(steps, [](const Dim& step) { return step == 0; });
  }
};

std::optional<Progression> progression_of(Value x, int reach);

std::optional<Progression> progression_of(Node& map, int position, int reach) {
  const Expr::Term& term = map.as<op::Map>()->expr.terms[position];
  if (term.fn == Fn::operand) return progression_of(map.inputs[term.payload], reach);
  if (term.fn == Fn::constant) {
    const std::int64_t number = term.value().int_at(0);
    return number >= 0 && number <= 1 << 16 ? std::optional(Progression{number, Dims(map.result().rank(), 0)})
                                            : std::nullopt;
  }
  if (term.fn != Fn::add && term.fn != Fn::multiply) return std::nullopt;
  auto a = progression_of(map, term.args[0], reach), b = progression_of(map, term.args[1], reach);
  if (!a || !b || (term.fn == Fn::multiply && !a->is_uniform() && !b->is_uniform())) return std::nullopt;
  for (std::size_t i = 0; i < a->steps.size(); ++i)
    a->steps[i] = term.fn == Fn::add ? a->steps[i] + b->steps[i] : a->steps[i] * b->first + b->steps[i] * a->first;
  a->first = term.fn == Fn::add ? a->first + b->first : a->first * b->first;
  return a;
}

std::optional<Progression> progression_of(Value x, int reach) {
  if (reach == 0 || x.dtype() != DType::i64) return std::nullopt;
  if (made_by<op::Iota>(x)) return Progression{0, {1}};
  if (const auto* sizes = made_by<op::DimValues>(x); sizes && sizes->values.size() == 1)
    return Progression{sizes->values[0], Dims(x.rank(), 0)};
  if (const auto* map = made_by<op::Map>(x))
    return progression_of(x.node(), static_cast<int>(map->expr.terms.size()) - 1, reach - 1);

  // The views that keep the order of the axes, but for those of extent 1.
  const bool repeats = made_by<op::Broadcast>(x) != nullptr;
  if (!repeats && !(made_by<op::Reshape>(x) && changes_only_unit_axes(source(x).shape(), x.shape())))
    return std::nullopt;
  const Value given = source(x);
  const std::optional<Progression> inner = progression_of(given, reach - 1);
  if (!inner) return std::nullopt;
  Progression result{inner->first, Dims(x.rank(), 0)};
  for (int from = 0, to = 0; from < given.rank(); ++from) {
    if (given.dim(from) == 1) continue;
    while (repeats ? to < from : x.dim(to) == 1) ++to;
    if (x.dim(to) != given.dim(from)) return std::nullopt;
    result.steps[to++] = inner->steps[from];
  }
  return result;
}

/// Whether the elements are 0, 1, 2 and so on.
bool counts_up(Value indices) {
  while (made_by<op::Reshape>(indices) || made_by<op::CheckIndex>(indices)) indices = source(indices);
  constexpr int reach = 16;
  const std::optional<Progression> found = progression_of(indices, reach);
  if (!found || found->first != 0) return false;
  Dim stride = 1;
  for (int axis = indices.rank() - 1; axis >= 0; stride = stride * indices.dim(axis--))
    if (indices.dim(axis) != 1 && found->steps[axis] != stride) return false;
  return true;
}

Rewrite drop_full_scatter(Node& node, Context& /*context*/) {
  const auto* scatter = node.as<op::Scatter>();
  const bool fits = scatter && scatter->reduction == Reduction::replace && node.inputs[2].type() == node.types[0];
  return fits && counts_up(node.inputs[1]) ? node.inputs[2] : no_match();
}

}  // namespace

Rules full_scatters() { return {{"drop a scatter of all rows", drop_full_scatter}}; }

}  // namespace sofie::rules
