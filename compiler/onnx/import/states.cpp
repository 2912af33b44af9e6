#include "compiler/onnx/import/states.hpp"

#include <algorithm>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/onnx/import/signature.hpp"

namespace sofie::onnx {
namespace {

using Replacements = std::map<Dim, Dim>;

Dim replaced(const Dim& dim, const Replacements& replacements) {
  return dim.substitute([&](const Dim& symbol) {
    const auto found = replacements.find(symbol);
    return found == replacements.end() ? symbol : found->second;
  });
}

bool mentions(const Dim& dim, const Dim& symbol) { return std::ranges::count(dim.symbols(), symbol) > 0; }

/// An extent that is long, and that any likely stride divides.
constexpr std::int64_t probe = 64 * 105;

/// If that symbol has that value, and all others have another.
Dim tried(const Dim& dim, const Dim& symbol, const Dim& value, const Dim& others) {
  return dim.substitute([&](const Dim& x) { return x == symbol ? value : others; });
}

/// Takes the name out of the list, and moves its value to the end.
Value set_aside(std::vector<std::string>& names, Values& values, const std::string& name) {
  const auto place = std::ranges::find(names, name) - names.begin();
  names.erase(names.begin() + place);
  std::rotate(values.begin() + place, values.begin() + place + 1, values.end());
  return values.back();
}

void check_plain(const Encodings& encodings, const std::string& name) {
  if (encodings.contains(name))
    throw unsupported("--state takes only tensors of bool, integers and floats of whole bytes, but not '{}'", name);
}

void check_fit(sofie::Graph& graph, const State& state, Value next) {
  const Value now = state.value;
  const auto misfit = [&] {
    return invalid("--state cannot feed the output '{}', which is {}, to the input '{}', which is {}", state.output,
                   to_string(next.type()), state.input, to_string(now.type()));
  };
  if (now.dtype() != next.dtype() || now.rank() != next.rank()) throw misfit();
  for (int axis = 0; axis < now.rank(); ++axis) {
    if (!now.dim(axis).is_constant()) continue;
    const Dim fits = equal(next.dim(axis), now.dim(axis));
    if (fits == 0 || (now.dim(axis) != 0 && (next.dim(axis) - now.dim(axis)).is_symbol()))
      throw misfit().hint("an axis that grows must be symbolic; --shape can give it a name");
    require(graph, fits,
            fmt::format("the output '{}' has the extent {{}} along axis {}, but the state '{}' needs {{}}",
                        state.output, axis, state.input),
            {next.dim(axis), now.dim(axis)});
  }
}

/// Finds each state's first extents, and the symbols that are always equal to others.
class StateExtents {
 public:
  explicit StateExtents(sofie::Graph& graph) : graph_(graph) {
    for (std::size_t i = 0; i < graph.input_names.size(); ++i)
      for (const Dim& extent : graph.main.arguments[i].shape())
        if (extent.is_symbol()) given_.push_back(extent);
    for (const State& state : graph.states)
      for (int axis = 0; axis < state.value.rank(); ++axis)
        axes_.push_back({state.value.dim(axis), graph.successor(state).dim(axis)});
    for (const sofie::Node* node : graph.main.nodes)
      if (const auto* check = node->as<op::Require>()) learn_equalities(check->condition);
    for_each_node(graph.main, [&](const sofie::Node& node) {
      if (const auto* check = node.as<op::Require>()) note_comparisons(resolved(check->condition));
    });
  }

  void settle() {
    for (Axis& axis : axes_)
      if (grows(axis)) start_empty(axis);
    infer_steady_extents();
    // Only a run can tell the next extent, as after a branch.
    for (Axis& axis : axes_)
      if (!axis.first &&
          !std::ranges::all_of(resolved(axis.next).symbols(), [&](const Dim& x) { return is_extent(x); }))
        axis.first = firsts_[resolved(axis.now)] = 0;
    infer_steady_extents();

    auto axis = axes_.begin();
    for (State& state : graph_.states)
      for (; std::ssize(state.first_shape) < state.value.rank(); ++axis) {
        if (!axis->first)
          throw unsupported("no input tells the extent '{}' of the state '{}', and it does not grow", axis->now,
                            state.input)
              .hint(fmt::format("give it with --shape, or as in --dim {}=1", axis->now));
        state.first_shape.push_back(*axis->first);
      }
    respell(graph_.main);
  }

 private:
  struct Axis {
    Dim now, next;
    std::optional<Dim> first{};
  };

  Dim resolved(const Dim& dim) const { return dim.is_constant() ? dim : replaced(dim, same_); }
  bool is_given(const Dim& dim) const { return dim.is_constant() || std::ranges::count(given_, dim) > 0; }
  bool is_extent(const Dim& dim) const { return is_given(dim) || std::ranges::count(axes_, dim, &Axis::now) > 0; }

  void identify(const Dim& symbol, const Dim& other) {
    for (auto& entry : same_)
      if (entry.second == symbol) entry.second = other;
    same_[symbol] = other;
  }

  /// Calls `visit(symbol, other)` if the atom compares an extent of a state with another extent.
  template <class Visit>
  void for_comparison(const Atom& atom, const Visit& visit) const {
    if (atom.kind != Atom::Kind::is_zero) return;
    const Dim difference = resolved(atom.operands[0]);
    for (const Dim& symbol : difference.symbols())
      for (const Dim& other : {symbol - difference, symbol + difference})
        if (!is_given(symbol) && is_extent(symbol) && is_extent(other) && other != symbol) return visit(symbol, other);
  }

  void learn_equalities(const Dim& condition) {
    if (condition.offset() != 0 || condition.terms().size() != 1) return;
    for (const auto& factor : condition.terms().front().factors)
      for_comparison(*factor, [&](const Dim& symbol, const Dim& other) { identify(symbol, other); });
  }

  /// Also those in a branch, or that a broadcast makes. Such a comparison with 1 says nothing.
  void note_comparisons(const Dim& condition) {
    const auto note = [&](const Dim& a, const Dim& b) {
      if (a == 0 || a == 1 || b == 0 || b == 1) return;
      compared_.emplace(a, b);
      compared_.emplace(b, a);
    };
    condition.replace_atoms([&](const Dim& part) {
      const Atom* const atom = part.atom();
      if (atom) for_comparison(*atom, note);
      if (atom && atom->kind == Atom::Kind::broadcast)
        for (std::size_t i = 1; i < atom->operands.size(); ++i) note(atom->operands[i - 1], atom->operands[i]);
      return part;
    });
  }

  bool grows(const Axis& axis) const {
    const Dim now = resolved(axis.now), next = resolved(axis.next).replace_atoms([&](const Dim&part) {
      const Atom* const atom = part.atom();
      return atom && atom->kind == Atom::Kind::broadcast && std::ranges::count(atom->operands, now) > 0 ? now : part;
    });
    if (!mentions(next, now)) return false;
    // A queue that drops as much as it takes has its own length, in terms that no proof simplifies.
    if (tried(next, now, probe, probe) != probe) return true;
    return namesakes_of(now).empty() && !proves(less_equal(tried(next, now, probe, 2 * probe), probe));
  }

  /// Among the extents of the other inputs.
  Dims namesakes_of(const Dim& extent) const {
    Dims namesakes;
    for (const Dim& symbol : given_)
      if (extent.is_symbol() && symbol.atom()->name == extent.atom()->name) namesakes.push_back(symbol);
    return namesakes;
  }

  /// Whether a check rules out that it already has its next extent, as where that is the length of a mask.
  bool must_start_empty(const Dim& now) const {
    return std::ranges::any_of(graph_.main.nodes, [&](const sofie::Node* node) {
      const Dim check = node->is<op::Require>() ? resolved(node->as<op::Require>()->condition) : 1;
      return mentions(check, now) && tried(check, now, probe, probe) == 0 && tried(check, now, 0, probe) == 1;
    });
  }

  /// Axes that start empty and grow alike are always equal, as are the caches of a model's layers.
  void start_empty(Axis& axis) {
    axis.first = 0;
    const Dim now = resolved(axis.now), next = resolved(axis.next);
    firsts_[now] = 0;
    if (is_given(now)) return;
    for (const Axis* earlier : growing_)
      if (const Dim other = resolved(earlier->now); replaced(next, {{now, other}}) == resolved(earlier->next))
        return identify(now, other);
    growing_.push_back(&axis);
  }

  /// In terms of the other inputs.
  std::optional<Dim> at_first(const Dim& dim) const {
    const Dim first = replaced(dim, firsts_);
    const bool is_known = std::ranges::all_of(first.symbols(), [&](const Dim& symbol) { return is_given(symbol); });
    return is_known ? std::optional(first) : std::nullopt;
  }

  std::optional<Dim> steady_extent(const Axis& axis) const {
    const Dim now = resolved(axis.now);
    Dims candidates{now};
    for (auto [entry, end] = compared_.equal_range(now); entry != end; ++entry) candidates.push_back(entry->second);
    for (const Dim& symbol : namesakes_of(now)) candidates.push_back(symbol);
    for (const Dim& candidate : candidates)
      if (std::optional<Dim> first = at_first(resolved(candidate))) return first;
    const std::optional<Dim> next = at_first(resolved(axis.next));
    return next && must_start_empty(now) ? 0 : next;
  }

  void infer_steady_extents() {
    for (bool has_learnt = true; std::exchange(has_learnt, false);)
      for (Axis& axis : axes_) {
        if (axis.first) continue;
        axis.first = steady_extent(axis);
        has_learnt = has_learnt || axis.first;
        if (axis.first && !is_given(resolved(axis.now))) firsts_[resolved(axis.now)] = *axis.first;
      }
  }

  void respell(Block& block) {
    const auto in_place = [&](Dim& dim) {
      if (dim.is_constant()) return;
      if (!respelt_.contains(dim)) respelt_[dim] = resolved(dim);
      dim = respelt_.at(dim);
    };
    const auto retype = [&](sofie::Node& node) {
      for (Type& type : node.types) std::ranges::for_each(type.shape, in_place);
    };
    for (const Value argument : block.arguments) retype(argument.node());
    for (sofie::Node* node : block.nodes) {
      for_each_dim(node->op, in_place);
      retype(*node);
      for (Block& inner : node->blocks) respell(inner);
    }
    std::erase_if(block.nodes, [](const sofie::Node* node) {
      return node->is<op::Require>() && proves(node->as<op::Require>()->condition);
    });
  }

  sofie::Graph& graph_;
  Dims given_;  ///< The symbols of the other inputs.
  std::vector<Axis> axes_;
  std::vector<const Axis*> growing_;
  Replacements same_, firsts_, respelt_;
  std::multimap<Dim, Dim> compared_;
};

}  // namespace

ImportOptions with_states_named(ImportOptions options, const Graph& graph) {
  options.states = expanded(options.states, graph);
  for (const ValueInfo& input : inputs_without_initializer(graph)) {
    if (!options.states.contains(input.name)) continue;
    if (input.type.shape) options.shapes.emplace(input.name, *input.type.shape);
    if (!options.shapes.contains(input.name)) continue;
    for (DeclaredDim& dim : options.shapes.at(input.name)) {
      if (dim.value == 0) dim = {};
      std::erase_if(options.dims, [&](const auto& fixed) { return fixed.first == dim.name && fixed.second == 0; });
    }
  }
  return options;
}

void declare_states(sofie::Graph& graph, const StatePairs& pairs) {
  for (const auto& [input, output] : pairs) {
    if (std::ranges::count(graph.input_names, input) == 0) throw unsupported("--state cannot keep the map '{}'", input);
    check_plain(graph.input_encodings, input);
    graph.states.push_back({input, output, set_aside(graph.input_names, graph.main.arguments, input)});
  }
}

void settle_states(sofie::Graph& graph) {
  if (graph.states.empty()) return;
  for (State& state : graph.states) {
    check_plain(graph.output_encodings, state.output);
    const Value next = set_aside(graph.output_names, graph.main.results, state.output);
    check_fit(graph, state, next);
    state.is_rounded_by_operator = graph.implied_roundings.contains(next.node().id);
  }
  if (graph.output_names.empty()) throw invalid("--state keeps every output, so a call would have no result");
  StateExtents(graph).settle();
}

}  // namespace sofie::onnx
