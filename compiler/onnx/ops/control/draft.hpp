// Nodes that are built on trial, before it is known whether or where they are wanted.
#pragma once

#include <functional>

#include "compiler/ir/graph.hpp"
#include "compiler/onnx/import/item.hpp"

namespace sofie::onnx {

class Draft {
 public:
  /// If `build` throws, or the Draft is dropped, the graph's blocks stay as they were.
  Draft(sofie::Graph& graph, const std::function<Items()>& build) : graph_(&graph) {
    block_ = graph.build_block({}, [&](const Values&) {
      results_ = build();
      return Values{};
    });
  }

  const Items& results() const { return results_; }

  /// Puts the nodes at the graph's cursor. At most one place where this is done may end up in the graph.
  const Items& commit() const {
    graph_->cursor->nodes.insert(graph_->cursor->nodes.end(), block_.nodes.begin(), block_.nodes.end());
    return results_;
  }

 private:
  sofie::Graph* graph_;
  Block block_;
  Items results_;
};

}  // namespace sofie::onnx
