// The three tree-ensemble operators of ai.onnx.ml. Each reads its attributes into a Forest.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compiler/onnx/ops/classical.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/forest.hpp"
#include "compiler/onnx/registry.hpp"

namespace sofie::onnx {
namespace {

Ints column(const Node& n, const std::string& name, std::size_t size) { return sized(n.attr<Ints>(name), size, name); }

/// The branches' fields that all three operators keep in the same attributes.
std::vector<TreeNode> read_features(const Node& n) {
  n.ignore_attr("nodes_hitrates");
  n.ignore_attr("nodes_hitrates_as_tensor");
  const Ints features = n.attr<Ints>("nodes_featureids");
  const Ints missing_is_true = n.ints_attr("nodes_missing_value_tracks_true", {});
  std::vector<TreeNode> nodes(features.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].feature = features[i];
    nodes[i].missing_is_true = i < missing_is_true.size() && missing_is_true[i] != 0;
  }
  return nodes;
}

TreeTest test_named(const std::string& name) {
  using enum TreeTest;
  static const std::map<std::string, TreeTest> tests{{"BRANCH_LEQ", less_equal},
                                                     {"BRANCH_LT", less},
                                                     {"BRANCH_GTE", greater_equal},
                                                     {"BRANCH_GT", greater},
                                                     {"BRANCH_EQ", equal},
                                                     {"BRANCH_NEQ", not_equal},
                                                     {"LEAF", leaf}};
  if (!tests.contains(name)) throw invalid("'nodes_modes' has the unknown mode '{}'", name);
  return tests.at(name);
}

/// The older form, in which a node is named by two numbers. The names of the votes' attributes start with `prefix`.
Forest read_numbered_trees(const Node& n, const std::string& prefix, std::int64_t targets) {
  Forest forest{read_features(n), {}, targets};
  const std::size_t size = forest.nodes.size();
  const Ints trees = column(n, "nodes_treeids", size), ids = column(n, "nodes_nodeids", size);
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> positions;
  std::set<std::int64_t> seen_trees;
  for (std::size_t i = 0; i < size; ++i) {
    if (!positions.try_emplace({trees[i], ids[i]}, i).second)
      throw invalid("tree {} has two nodes {}", trees[i], ids[i]);
    if (seen_trees.insert(trees[i]).second) forest.roots.push_back(i);
  }
  const auto position = [&](std::int64_t tree, std::int64_t id) {
    const auto found = positions.find({tree, id});
    if (found == positions.end()) throw invalid("tree {} has no node {}", tree, id);
    return found->second;
  };

  const auto modes = sized(n.attr<std::vector<std::string>>("nodes_modes"), size, "nodes_modes");
  const auto thresholds = sized(numbers_attr(n, "nodes_values"), size, "nodes_values");
  const Ints if_true = column(n, "nodes_truenodeids", size), if_false = column(n, "nodes_falsenodeids", size);
  for (std::size_t i = 0; i < size; ++i) {
    TreeNode& node = forest.nodes[i];
    node.test = test_named(modes[i]);
    if (node.test == TreeTest::leaf) continue;
    node.values = {thresholds[i]};
    node.if_true = position(trees[i], if_true[i]);
    node.if_false = position(trees[i], if_false[i]);
  }

  const auto weights = numbers_attr(n, prefix + "weights");
  const Ints vote_trees = column(n, prefix + "treeids", weights.size());
  const Ints vote_ids = column(n, prefix + "nodeids", weights.size());
  const Ints vote_targets = column(n, prefix + "ids", weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    TreeNode& node = forest.nodes[position(vote_trees[i], vote_ids[i])];
    // Old converters also gave weights to branches, where they have no effect.
    if (node.test == TreeTest::leaf) node.votes.push_back({vote_targets[i], weights[i]});
  }
  return forest;
}

/// The scores with their base values, in double if the input or the thresholds are.
Value based_scores(const Node& n, const Forest& forest, Aggregate aggregate, const std::vector<double>& base) {
  const auto thresholds = n.optional_attr<TensorData>("nodes_values_as_tensor");
  const bool wide = n.input(0).dtype() == DType::f64 || (thresholds && thresholds->type == ElementType::float64);
  const Value scores = score_forest(feature_rows(n.input(0), wide ? DType::f64 : DType::f32), forest, aggregate);
  if (base.empty()) return scores;
  const std::size_t size = base.size() == 1 ? 1 : static_cast<std::size_t>(forest.targets);
  return scores + constant_vector(n.graph(), scores.dtype(), sized(base, size, "base_values"));
}

Values import_regressor(Node& n) {
  constexpr Aggregate aggregates[] = {Aggregate::sum, Aggregate::average, Aggregate::minimum, Aggregate::maximum};
  const Aggregate aggregate = aggregates[n.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Forest forest = read_numbered_trees(n, "target_", n.int_attr("n_targets", 1));
  const Value scores = based_scores(n, forest, aggregate, numbers_attr(n, "base_values"));
  return {cast(post_transform(scores, post_transform_attr(n)), DType::f32)};
}

/// Converters describe two classes by one score, which they file under class 0 although it speaks for class 1.
/// ONNX Runtime takes it for a probability if no leaf is negative, and otherwise for a margin.
Values classify_by_one_score(const Node& n, Forest forest, const Ints& labels) {
  forest.targets = 1;
  std::vector<double> base = numbers_attr(n, "base_values");
  if (base.size() == 2) base.pop_back();
  const Value score = based_scores(n, forest, Aggregate::sum, base);
  const std::vector<double> weights = numbers_attr(n, "class_weights");
  const bool is_probability = std::none_of(weights.begin(), weights.end(), [](double w) { return w < 0; });

  const PostTransform transform = post_transform_attr(n);
  const Value other = is_probability && transform != PostTransform::logistic ? 1 - score : -score;
  const bool applies = transform == PostTransform::logistic || transform == PostTransform::probit;
  const Value both = post_transform(concat({other, score}, 1), applies ? transform : PostTransform::none);
  return {binary_label(greater(score, is_probability ? 0.5 : 0), labels), cast(both, DType::f32)};
}

Values import_classifier(Node& n) {
  const Ints labels = class_labels(n, "classlabels_int64s"), voted = n.attr<Ints>("class_ids");
  Forest forest = read_numbered_trees(n, "class_", std::ssize(labels));
  if (labels.size() == 2 && std::count(voted.begin(), voted.end(), 0) == std::ssize(voted)) {
    return classify_by_one_score(n, std::move(forest), labels);
  }
  const Value scores = based_scores(n, forest, Aggregate::sum, numbers_attr(n, "base_values"));
  return {best_label(scores, labels), cast(post_transform(scores, post_transform_attr(n)), DType::f32)};
}

template <class Enum>
Enum from_code(std::int64_t code, Enum last, const std::string& name) {
  if (code < 0 || code > static_cast<std::int64_t>(last)) throw invalid("'{}' has the unknown code {}", name, code);
  return static_cast<Enum>(code);
}

std::size_t position_in(std::int64_t position, std::size_t size, const std::string& name) {
  if (std::cmp_less(position, 0) || std::cmp_greater_equal(position, size)) {
    throw invalid("'{}' refers to position {} of {}", name, position, size);
  }
  return static_cast<std::size_t>(position);
}

/// The newer form, which lists branches and leaves apart. Here the leaves follow the branches.
Forest read_listed_trees(const Node& n) {
  Forest forest{read_features(n), {}, n.int_attr("n_targets", 1)};
  const std::size_t branches = forest.nodes.size();
  const std::vector<double> weights = n.attr<TensorData>("leaf_weights").values.doubles();
  const Ints targets = column(n, "leaf_targetids", weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) forest.nodes.push_back({.votes = {{targets[i], weights[i]}}});
  for (const std::int64_t root : n.attr<Ints>("tree_roots")) {
    forest.roots.push_back(position_in(root, branches, "tree_roots"));
  }

  for (const auto& [side, child] : {std::pair{"true", &TreeNode::if_true}, {"false", &TreeNode::if_false}}) {
    const std::string name = fmt::format("nodes_{}nodeids", side);
    const Ints ids = column(n, name, branches), is_leaf = column(n, fmt::format("nodes_{}leafs", side), branches);
    for (std::size_t i = 0; i < branches; ++i) {
      forest.nodes[i].*child =
          is_leaf[i] != 0 ? branches + position_in(ids[i], weights.size(), name) : position_in(ids[i], branches, name);
    }
  }

  const Ints modes = sized(n.attr<TensorData>("nodes_modes").values.ints(), branches, "nodes_modes");
  const auto splits = sized(n.attr<TensorData>("nodes_splits").values.doubles(), branches, "nodes_splits");
  const auto sets = n.optional_attr<TensorData>("membership_values");
  const std::vector<double> members = sets ? sets->values.doubles() : std::vector<double>{};
  std::size_t next = 0;
  for (std::size_t i = 0; i < branches; ++i) {
    TreeNode& node = forest.nodes[i];
    node.test = from_code(modes[i], TreeTest::member, "nodes_modes");
    if (node.test != TreeTest::member) {
      node.values = {splits[i]};
      continue;
    }
    if (next >= members.size()) throw invalid("'membership_values' has no set for the node at position {}", i);
    for (; next < members.size() && !std::isnan(members[next]); ++next) node.values.push_back(members[next]);
    ++next;
  }
  return forest;
}

Values import_tree_ensemble(Node& n) {
  const Value x = n.input(0);
  if (!is_float(x.dtype())) throw invalid("the input must be of a float type, but is {}", to_string(x.type()));
  const auto aggregate = from_code(n.int_attr("aggregate_function", 1), Aggregate::maximum, "aggregate_function");
  const auto transform = from_code(n.int_attr("post_transform", 0), PostTransform::probit, "post_transform");
  return {post_transform(score_forest(feature_rows(x, x.dtype()), read_listed_trees(n), aggregate), transform)};
}

}  // namespace

void add_tree_ensembles(Registry& registry) {
  const std::string lone_score = "As in ONNX Runtime, only PROBIT transforms the score of a single target.";
  registry.add("ai.onnx.ml.TreeEnsemble", import_tree_ensemble, Halves::widened, lone_score);
  registry.add("ai.onnx.ml.TreeEnsembleRegressor", import_regressor, Halves::widened, lone_score);
  registry.add("ai.onnx.ml.TreeEnsembleClassifier", import_classifier, Halves::widened,
               "Labels must be integers. Two classes with votes only for class 0, as converters write them, follow "
               "ONNX Runtime; with votes for class 1 they follow the specification, which ONNX Runtime does not.");
}

}  // namespace sofie::onnx
