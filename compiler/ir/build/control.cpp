// Branches and loops. A symbol that is defined inside a block means nothing after it, so an extent that is not the same
// on every path becomes a new symbol of the If or the Loop itself.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

namespace {

/// Adds it to `defines`.
Dim new_extent(const Graph& graph, Dims& defines) {
  return defines.emplace_back(Dim::symbol(next_symbol_name(graph, "extent", defines.size()), {0, Bounds().high}));
}

void expect_alike(const Type& a, const Type& b, const std::string& what) {
  if (a.dtype != b.dtype) throw invalid("{} differ in type: {} and {}", what, to_string(a), to_string(b));
  if (a.shape.size() != b.shape.size())
    throw unsupported("{} differ in rank: {} and {}", what, to_string(a), to_string(b));
}

void expect_condition(Value condition) {
  if (condition.type() != Type{DType::boolean, {}})
    throw invalid("a condition must be a bool scalar, not {}", to_string(condition.type()));
}

class LoopBuilder {
 public:
  LoopBuilder(Graph& graph, const Dim& trips, Values initial, bool conditional)
      : graph_(graph),
        op_{trips, Dim::symbol(next_symbol_name(graph, "i"), {0, last_iteration(trips)}), conditional},
        inputs_(std::move(initial)) {
    for (const Value value : inputs_) carried_types_.push_back(value.type());
  }

  Values build(const LoopBody& body) {
    do build_body(body);
    while (loosen_extents());

    const std::size_t carried_count = inputs_.size();
    const std::set<Dim> inner = inner_symbols();
    const auto varies = [&](const Dim& extent) {
      const Dims symbols = extent.symbols();
      return std::any_of(symbols.begin(), symbols.end(), [&](const Dim& symbol) { return inner.contains(symbol); });
    };
    const auto has_varying_shape = [&](Value x) { return std::any_of(x.shape().begin(), x.shape().end(), varies); };
    const bool grows = op_.conditional || std::any_of(stacked_.begin(), stacked_.end(), has_varying_shape);

    std::vector<Type> types = carried_types_;
    for (const Value slice : stacked_) types.push_back(grows ? carry_stack(slice, varies) : stack(slice));
    Node& node = graph_.add(op_, inputs_, std::move(types));
    node.blocks.push_back(std::move(block_));
    node.defines = defines_;

    Values results = node.results();
    for (std::size_t i = carried_count; i < results.size() && !op_.conditional; ++i)
      results[i] = with_dim(results[i], 0, op_.trips, "a stacked result");
    return results;
  }

 private:
  static std::int64_t last_iteration(const Dim& trips) {
    const std::int64_t most = trips.bounds().high;
    return most == Bounds().high ? most : std::max<std::int64_t>(most, 1) - 1;
  }

  void build_body(const LoopBody& body) {
    block_ = graph_.build_block(carried_types_, [&](const Values& carried) {
      Iteration iteration = body(op_.iteration, carried);
      if (iteration.carried.size() != carried.size())
        throw invalid("a loop carries {} values, but its body gives {}", carried.size(), iteration.carried.size());
      stacked_ = std::move(iteration.stacked);
      return iteration.carried;
    });
  }

  /// Makes a symbol of each carried extent that the body changes, and says whether there was one.
  bool loosen_extents() {
    const std::size_t before = defines_.size();
    for (std::size_t i = 0; i < carried_types_.size(); ++i) {
      const Type& next = block_.results[i].type();
      expect_alike(carried_types_[i], next, "a carried value and its successor");
      for (std::size_t axis = 0; axis < next.shape.size(); ++axis) {
        Dim& extent = carried_types_[i].shape[axis];
        const bool is_loose = std::find(defines_.begin(), defines_.end(), extent) != defines_.end();
        if (!is_loose && extent != next.shape[axis]) extent = new_extent(graph_, defines_);
      }
    }
    return defines_.size() > before;
  }

  std::set<Dim> inner_symbols() const {
    std::set<Dim> symbols(defines_.begin(), defines_.end());
    symbols.insert(op_.iteration);
    for (const Node* node : block_.nodes) symbols.insert(node->defines.begin(), node->defines.end());
    return symbols;
  }

  Type stack(Value slice) {
    block_.results.push_back(slice);
    Type type = slice.type();
    type.shape.insert(type.shape.begin(), op_.trips);
    return type;
  }

  /// Where the size of the whole is not known beforehand: carries the slices so far, and appends to them.
  Type carry_stack(Value slice, const std::function<bool(const Dim&)>& varies) {
    Type type{slice.dtype(), {new_extent(graph_, defines_)}}, empty{slice.dtype(), {0}};
    for (const Dim& extent : slice.shape()) {
      type.shape.push_back(varies(extent) ? new_extent(graph_, defines_) : extent);
      empty.shape.push_back(varies(extent) ? 0 : extent);
    }
    inputs_.push_back(full(graph_, empty, 0));
    const Value so_far = graph_.add_argument(block_, type);

    const Block append = graph_.build_block({}, [&](const Values&) {
      Shape shape = slice.shape();
      for (int axis = 0; axis < slice.rank(); ++axis)
        require(graph_, either(equal(so_far.dim(0), 0), equal(so_far.dim(axis + 1), shape[axis])),
                "a stacked result of the loop changes its extent from {} to {}", {so_far.dim(axis + 1), shape[axis]});
      shape.insert(shape.begin(), so_far.dim(0));
      return Values{concat({reshape(so_far, shape), unsqueeze(slice, 0)}, 0)};
    });
    block_.nodes.insert(block_.nodes.end(), append.nodes.begin(), append.nodes.end());
    block_.results.push_back(append.results[0]);
    return type;
  }

  Graph& graph_;
  op::Loop op_;
  Values inputs_, stacked_;
  std::vector<Type> carried_types_;
  Dims defines_;
  Block block_;
};

}  // namespace

Values branch(Value condition, const std::function<Values()>& then, const std::function<Values()>& otherwise) {
  expect_condition(condition);
  Graph& graph = condition.graph();
  Block yes = graph.build_block({}, [&](const Values&) { return then(); });
  Block no = graph.build_block({}, [&](const Values&) { return otherwise(); });
  if (yes.results.size() != no.results.size())
    throw invalid("one branch has {} results, and the other {}", yes.results.size(), no.results.size());

  Dims defines;
  std::map<std::pair<Dim, Dim>, Dim> merged;
  std::vector<Type> types;
  for (std::size_t i = 0; i < yes.results.size(); ++i) {
    const Type &a = yes.results[i].type(), &b = no.results[i].type();
    expect_alike(a, b, "the results of the branches");
    types.push_back(a);
    for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
      const std::pair extents(a.shape[axis], b.shape[axis]);
      if (extents.first == extents.second) continue;
      if (!merged.contains(extents)) merged[extents] = new_extent(graph, defines);
      types.back().shape[axis] = merged[extents];
    }
  }
  Node& node = graph.add(op::If{}, {condition}, std::move(types));
  node.blocks = {std::move(yes), std::move(no)};
  node.defines = std::move(defines);
  return node.results();
}

Values loop(Graph& graph, const Dim& trips, const Values& initial, const LoopBody& body) {
  return LoopBuilder(graph, trips, initial, false).build(body);
}

Values loop_while(Graph& graph, const Dim& most_trips, const Values& initial, const LoopBody& body) {
  expect_condition(initial.at(0));
  return LoopBuilder(graph, most_trips, initial, true).build(body);
}

}  // namespace sofie
