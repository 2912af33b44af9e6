#include "compiler/onnx/import/namesakes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

/// For each axis, in the order in which they are asked for, the first axis that it is tied to.
using Ties = std::vector<std::size_t>;

/// Such a name claims nothing, so axes that broadcast against each other may well differ.
bool is_placeholder(const std::string& name) {
  static const std::set<std::string> placeholders{"None", "none", "?", "*", "-1", "unk", "unknown", "dynamic"};
  return placeholders.contains(name);
}

Dim new_symbol(const std::string& name, const UsualSizes& usual_sizes) {
  return Dim::symbol(name, {0, max_extent}, usual_sizes.contains(name) ? usual_sizes.at(name) : typical_extent);
}

/// Whether a minimum, a quotient or the like stands between the two, so that one value of `dim` fits many of the
/// symbol.
bool is_blurred(const Dim& symbol, const Dim& dim) {
  const bool may_broadcast = is_placeholder(symbol.atom()->name);
  for (const Dim::Term& term : dim.terms())
    for (const auto& factor : term.factors) {
      const bool is_clear = factor->kind == Atom::Kind::broadcast && !may_broadcast;
      for (const Dim& operand : factor->operands)
        if (is_clear ? is_blurred(symbol, operand) : std::ranges::count(operand.symbols(), symbol) > 0) return true;
    }
  return false;
}

/// The symbols of one import, and what its checks say about them.
class Axes {
 public:
  explicit Axes(Ties ties) : ties_(std::move(ties)) {}

  Dim next(const Dim& fresh) {
    const std::size_t axis = symbols_.size();
    if (axis == ties_.size()) ties_.push_back(axis);
    const Dim symbol = ties_[axis] == axis ? fresh : symbols_[ties_[axis]];
    symbols_.push_back(symbol);
    axes_.try_emplace(symbol, axis);
    first_of_name_.try_emplace(symbol.atom()->name, symbol);
    return symbol;
  }

  const Ties& ties() const { return ties_; }
  bool has_namesakes() const { return axes_.size() > first_of_name_.size(); }

  /// With the ties that each run of `block` needs.
  Ties ties_after(const Block& block, Ties ties) {
    for (const sofie::Node* node : block.nodes) {
      if (const auto* check = node->as<op::Require>()) follow(at_first_turn(check->condition), false, ties);
      if (node->is<op::Loop>()) {
        note_first_extents(*node);
        ties = ties_after(node->blocks[0], ties);
      }
      if (node->is<op::If>()) ties = common(ties_after(node->blocks[0], ties), ties_after(node->blocks[1], ties));
    }
    return ties;
  }

 private:
  static Ties common(const Ties& a, const Ties& b) {
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> firsts;
    Ties both;
    for (std::size_t axis = 0; axis < a.size(); ++axis)
      both.push_back(firsts.try_emplace({a[axis], b[axis]}, axis).first->second);
    return both;
  }

  /// A carried extent may seem to change only because it meets a namesake.
  void note_first_extents(const sofie::Node& loop) {
    for (std::size_t i = 0; i < loop.inputs.size(); ++i)
      for (int axis = 0; axis < loop.inputs[i].rank(); ++axis)
        if (const Dim extent = loop.blocks[0].arguments[i].dim(axis); std::ranges::count(loop.defines, extent) > 0)
          first_extents_[extent] = at_first_turn(loop.inputs[i].dim(axis));
  }

  Dim at_first_turn(const Dim& dim) const {
    return dim.substitute(
        [&](const Dim& symbol) { return first_extents_.contains(symbol) ? first_extents_.at(symbol) : symbol; });
  }

  /// `has_choice` is for a condition that is one of several which would do, as for a broadcast.
  void follow(const Dim& condition, bool has_choice, Ties& ties) const {
    if (condition.offset() != 0 || condition.terms().size() != 1) return;
    for (const auto& factor : condition.terms().front().factors) {
      if (factor->kind == Atom::Kind::is_zero) tie(factor->operands[0], has_choice, ties);
      if (factor->kind == Atom::Kind::max)
        for (const Dim& choice : factor->operands) follow(choice, true, ties);
    }
  }

  /// Ties each pair of namesakes in `difference`, if that makes it 0. More than two of a name have other ways to do so,
  /// as in past + new - past - new.
  void tie(const Dim& difference, bool has_choice, Ties& ties) const {
    const auto by_name = [&](const Dim& symbol) {
      return axes_.contains(symbol) ? first_of_name_.at(symbol.atom()->name) : symbol;
    };
    if (difference.substitute(by_name) != 0) return;
    std::map<std::string, Dims> namesakes;
    for (const Dim& symbol : difference.symbols())
      if (axes_.contains(symbol)) namesakes[symbol.atom()->name].push_back(symbol);
    for (const auto& [name, symbols] : namesakes) {
      if (symbols.size() != 2 || (has_choice && is_placeholder(name))) continue;
      if (is_blurred(symbols[0], difference) || is_blurred(symbols[1], difference)) continue;
      const auto [kept, dropped] = std::minmax({ties[axes_.at(symbols[0])], ties[axes_.at(symbols[1])]});
      std::ranges::replace(ties, dropped, kept);
    }
  }

  Ties ties_;
  Dims symbols_;
  std::map<Dim, std::size_t> axes_;
  std::map<std::string, Dim> first_of_name_;
  std::map<Dim, Dim> first_extents_;
};

}  // namespace

std::unique_ptr<sofie::Graph> with_tied_namesakes(
    const UsualSizes& usual_sizes, const std::function<std::unique_ptr<sofie::Graph>(const NextSymbol&)>& import) {
  for (Ties ties;;) {
    Axes axes(ties);
    try {
      std::unique_ptr<sofie::Graph> graph =
          import([&](const std::string& name) { return axes.next(new_symbol(name, usual_sizes)); });
      if (!axes.has_namesakes()) return graph;
      ties = axes.ties_after(graph->main, axes.ties());
      if (ties == axes.ties()) return graph;
    } catch (const Error&) {
      if (!axes.has_namesakes()) throw;
      // An importer may need a proof where a check will not do.
      std::map<std::string, Dim> symbols;
      return import([&](const std::string& name) {
        return symbols.try_emplace(name, new_symbol(name, usual_sizes)).first->second;
      });
    }
  }
}

}  // namespace sofie::onnx
