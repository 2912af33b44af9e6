// Changes to loops. Unlike a rule of rewriter.hpp, an edit alters its node, and can give a symbol a value.
#pragma once

#include <map>
#include <set>
#include <span>

#include "compiler/ir/build.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

/// Values and symbols, and what takes their places.
struct Substitution {
  std::map<Value, Value> values{};
  std::map<Dim, Dim> symbols{};

  /// Also drops the checks that then hold.
  void apply_to(Block& block) const;
};

/// A loop that has been taken out of its block. What is built at the cursor comes before it, until it is put back.
class LoopEditor {
 public:
  LoopEditor(Node& loop, Substitution& substitution) : everywhere(substitution), node_(&loop) {}

  Node& node() const { return *node_; }
  Graph& graph() const { return *node_->graph; }
  op::Loop& op() const { return std::get<op::Loop>(node_->op); }
  Block& body() const { return node_->blocks[0]; }
  int carried_count() const { return static_cast<int>(node_->inputs.size()); }
  int result_count() const { return static_cast<int>(node_->types.size()); }

  /// Runs `build` with the cursor in the body, just before that node of it. Null stands for its end.
  Value build_in_body(const Node* next, const std::function<Value()>& build) const;
  /// The iteration becomes a symbol with the bounds that go with them.
  void set_trips(const Dim& trips) const;
  /// Without the results at these positions. The others may be used as before.
  void put_back(const std::set<int>& dropped = {});
  /// For a loop whose work is now done in another way.
  void leave_out() { is_settled_ = true; }
  bool is_settled() const { return is_settled_; }

  /// It is applied to the graph once all loops have had their edit.
  Substitution& everywhere;

 private:
  Node* node_;
  bool is_settled_ = false;
};

/// Returns whether it changed anything. The loop is put back afterwards, unless the edit has seen to that.
using LoopEdit = std::function<bool(LoopEditor&)>;

/// Gives each loop the first edit that applies, unless a loop within it had one. Returns whether any did.
bool edit_loops(Graph& graph, std::span<const LoopEdit> edits);

// Each of these is one such round, after which the rules should tidy up.

/// Leaves counted loops that carry and stack only what they must (loops.cpp).
bool simplify_loops(Graph& graph);
/// Moves products of a turn's inputs out of loops, and large maps into them (loop_work.cpp).
bool move_work_across_loops(Graph& graph);

}  // namespace sofie
