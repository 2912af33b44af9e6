// Results whose rank depends on something that only a run can tell. Ranks are constant in the IR, so such results form
// a tree of decisions with one case at each leaf. What reads them is imported once for each case, on trial, until the
// cases agree again. Usually all but one turn out not to fit, and no branch remains.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/onnx/import/item.hpp"

namespace sofie::onnx {

class Scope;

/// The decisions that lead to the nodes that are being imported.
struct CasePath {
  std::map<Dim, bool> facts;
  int depth = 0;               ///< Those that are still open. Each may double the code.
  bool was_usual = true;       ///< The way that the last of them took.
  bool has_lost_axis = false;  ///< Whether one of them took an extent to be 1.
};

class Cases {
 public:
  struct Way {
    std::string when;  ///< For messages: "its condition is true".
    std::function<Cases()> build;
  };
  /// For each item, if the model declares one.
  using Ranks = std::vector<std::optional<std::size_t>>;

  /// One case.
  Cases(Items items = {}) : items_(std::move(items)) {}
  /// Takes the usual way if the bool scalar is true. A way that does not fit the model fails only if it is taken.
  static Cases decide(Scope& scope, Value condition, const Way& usual, const Way& other);
  /// Takes the other way if `extent` is 1.
  static Cases unless_one(Scope& scope, const Dim& extent, const Items& usual, const std::function<Cases()>& other);
  /// Calls `build`. If a loop's body in it gives ranks that depend on the inputs' extents alone, that is decided here,
  /// and `build` is called again for each case.
  static Cases with_lifted_decisions(Scope& scope, const std::function<Cases()>& build);

  bool is_single() const { return sides_.empty(); }
  /// Continues each case with `step`.
  void extend(Scope& scope, const std::function<Cases(const Items&)>& step);
  /// Drops the cases that have failed, and unites those that have come to agree. Throws if none is left.
  void simplify(Scope& scope);

  /// Puts a single case at the graph's cursor.
  Items commit(sofie::Graph& graph) &&;
  /// As `commit`, for any. Where ranks differ, the declared or else the usual ones stay, and other cases throw at run
  /// time. But a model's outputs get back an axis of extent 1 that they lack, and a subgraph's may lift the decision.
  Items resolve(Scope& scope, const Ranks& declared, bool is_of_model) &&;

 private:
  enum Side { usual_side, other_side };
  struct Decision {
    Value condition;
    std::array<std::string, 2> when;
    Origins origins;
    std::optional<Dim> unit{};  ///< The extent that is 1 on the other side.
  };
  /// Thrown to `with_lifted_decisions`.
  struct Lifted {
    Dim truth;
    Decision decision;
  };

  static Cases attempt(Scope& scope, const std::function<Cases()>& build);
  static Cases split(Scope& scope, Decision decision, const std::array<std::function<Cases()>, 2>& ways, int depth = 0);

  /// Calls `visit` on each decision, those nearest to the leaves first.
  void upwards(const std::function<void(Cases&)>& visit);
  void append(Scope& scope, const std::function<void()>& build);
  void become(Cases next);
  void keep(Scope& scope, Side side, const std::string& reason);
  void drop_failure(Scope& scope);
  bool has_two_cases() const {
    return !is_single() && sides_[usual_side].is_single() && sides_[other_side].is_single();
  }
  bool unite(Scope& scope, bool restores_axes = false);
  void regroup(Scope& scope);

  Block block_;  ///< Comes before the decision, or before the items.
  Items items_;
  std::optional<Error> failure_;
  Decision decision_;
  std::vector<Cases> sides_;
};

}  // namespace sofie::onnx
