// Applies rules to a graph until none applies.
//
// A rule looks at one node and what lies before it. It builds the replacement with build.hpp, and leaves all editing to
// the rewriter, which also merges equal nodes and drops unused ones.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "compiler/driver/target.hpp"
#include "compiler/eval/known.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/passes/rounding.hpp"

namespace sofie {

struct Rewrite {
  Rewrite(Value value) : replacement{value} {}
  Rewrite(Values values, std::string why_not = {}) : replacement(std::move(values)), reason(std::move(why_not)) {}

  Values replacement;  ///< One for each result of the node, with its type.
  std::string reason;
};

inline Rewrite no_match() { return Values{}; }
/// The pattern is there, but something that a user might change stands in the way.
inline Rewrite declined(std::string reason) { return {{}, std::move(reason)}; }

class Context {
 public:
  Context(const Graph& graph, const Target& for_target) : target(for_target), rounding(graph, for_target) {}

  /// Whether only the node at hand uses the value, and in its own block: so the value's node can be merged into it
  /// without being computed twice.
  bool is_private(Value value) const { return value.uses() == 1 && homes[value.node().id] == value.graph().cursor; }

  /// For a replacement that does not have the bits of the node's result.
  Rewrite if_rounding_may_change(Node& node, Value replacement) const {
    const Objection objection = rounding.to_changing(node.result());
    return objection ? declined(*objection) : replacement;
  }

  const Target& target;
  RoundingGuard rounding;
  Known known{Known::Parameters::opaque};
  std::vector<const Block*> homes;  ///< By node id.
};

struct RewriteRule {
  std::string_view name;
  Rewrite (*apply)(Node& node, Context& context);
};

using Rules = std::vector<RewriteRule>;

/// Brings `Node::uses` up to date.
void count_uses(Graph& graph);

/// Returns whether any rule applied. Adds to `reasons` why rules declined in the end.
bool rewrite(Graph& graph, const Target& target, const Rules& rules, std::set<std::string>& reasons);

}  // namespace sofie
