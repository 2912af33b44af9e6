#include "compiler/passes/families.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "compiler/ir/limits.hpp"
#include "compiler/passes/patterns.hpp"

namespace sofie {

namespace {

bool is_float_constant(const Expr::Term& term) { return term.fn == Fn::constant && has_vectors(term.type); }

bool can_be_stacked(const Node& node, const Target& target) {
  constexpr std::ptrdiff_t most_operands = 18;
  if (node.stage != Stage::run || node.inputs.empty() || node.types.size() != 1 ||
      node.types[0].shape.size() + 2 > limits::rank)
    return false;
  if (const auto* map = node.as<op::Map>())
    return std::ssize(node.inputs) + std::ranges::count_if(map->expr.terms, is_float_constant) <= most_operands;
  if (const auto* product = node.as<op::MatMul>())
    return target.has_tuned_products() && has_vectors(node.types[0].dtype) && node.inputs[0].rank() >= 2 &&
           !stays_narrow(node.inputs[1], target) && node.inputs[1].rank() == 2 && !is_live(node.inputs[1]) &&
           !(product->finish.has_bias && is_live(node.inputs[2]));
  return node.is<op::Softmax>() || node.is<op::RowProgram>();
}

/// Whether the kind of the view's result follows from that of its input.
bool passes_kind_on(const Node& node) {
  if (node.is<op::Broadcast>()) return true;
  return node.stage == Stage::run && (node.is<op::Reshape>() || (node.is<op::Slice>() && !is_one_of_many_slices(node)));
}

/// Families that read one another are stacked together or not at all.
struct Bundle {
  std::int64_t steps = 0, families = 0, products = 0;
  std::int64_t copies = 0;  ///< Into results, which the members would have written themselves.
  bool has_few_rows = true, ends_narrow = true, ends_in_concatenations = true;

  bool pays(const Target& target) const {
    constexpr std::int64_t longest_region = 48;
    const std::int64_t saved = steps - families - copies;
    if (has_few_rows || (target.is_gpu() && !target.reproducible)) return saved >= 2;
    // With many rows, what enters and leaves the stacked steps passes through memory rather than through one region.
    if (products == 0) return saved >= 3 && ends_narrow && ends_in_concatenations;
    return products >= 2 && steps > longest_region && ends_narrow;
  }
};

}  // namespace

bool is_one_of_many_slices(const Node& node) {
  const auto* part = node.as<op::Slice>();
  return part && node.stage == Stage::run && node.inputs[0].uses() >= 3 && part->start.is_constant() &&
         part->step == 1 && node.types[0].shape[part->axis].constant().value_or(0) > 0 &&
         node.types[0].shape[part->axis].offset() <= 1024;
}

bool has_few_rows(const Shape& shape) {
  const bool ends_in_a_row = !shape.empty() && shape.back().is_constant();
  return estimate(product({shape.begin(), shape.end() - (ends_in_a_row ? 1 : 0)})) <= 8;
}

Families::Families(const Block& block, const Target& target) {
  // Members are equally far from the block's inputs, and rely on the same checks.
  std::unordered_map<const Node*, std::size_t> depths(block.nodes.size());
  std::vector<std::vector<Node*>> levels(1);
  std::map<const Node*, int> checks_before;
  int checks = 0;
  for (Node* node : block.nodes) {
    checks += node->is<op::Require>() ? 1 : 0;
    if (node->stage != Stage::run) continue;
    std::size_t depth = 0;
    for (const Value x : node->inputs) depth = std::max(depth, depths[&x.node()]);
    if (can_be_stacked(*node, target)) {
      levels.resize(std::max(levels.size(), ++depth + 1));
      levels[depth].push_back(node);
      checks_before[node] = checks;
    }
    depths[node] = depth;
  }
  for (const std::vector<Node*>& level : levels)
    if (level.size() > 1) add_families_among(level, checks_before);
  if (!families_.empty()) keep_those_that_pay(block, target);
}

std::optional<Families::Place> Families::place_of(const Node& node) const {
  const auto found = places_.find(&node);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

const Node* Families::member_behind(Value x) const {
  while (!places_.contains(&x.node()) && passes_kind_on(x.node())) x = source(x);
  return places_.contains(&x.node()) ? &x.node() : nullptr;
}

int Families::kind_of(Value x) {
  const Likeness likeness = likeness_of(x);
  return kinds_.try_emplace(likeness, static_cast<int>(kinds_.size())).first->second;
}

Families::Likeness Families::likeness_of(Value x) {
  // A step with more weights than this has no fixed cost to speak of, and a stack of them would be copied on loading.
  constexpr std::int64_t most_weights = 64 * 1024;
  constexpr std::size_t member = std::variant_size_v<Op>, weight = member + 1, column = member + 2, unique = member + 3;
  const Node& node = x.node();
  if (const std::optional<Place> place = place_of(node)) return {member, x.dtype(), {place->family}};
  if (passes_kind_on(node)) {
    Likeness view{node.op.index(), x.dtype(), x.shape(), {kind_of(source(x))}};
    if (const auto* part = node.as<op::Slice>())
      view.numbers.insert(view.numbers.end(), {part->axis, part->start, part->step});
    return view;
  }
  if (!is_live(x) && x.size().offset() <= most_weights) return {weight, x.dtype(), x.shape()};
  if (is_one_of_many_slices(node))
    return {column, x.dtype(), x.shape(), {source(x).node().id, source(x).index(), node.as<op::Slice>()->axis}};
  return {unique, x.dtype(), {}, {node.id, x.index()}};
}

void Families::add_families_among(const std::vector<Node*>& level, const std::map<const Node*, int>& checks_before) {
  std::map<Likeness, std::vector<std::size_t>> alike;
  std::vector<Family> found;
  for (Node* node : level) {
    Likeness likeness{node->op.index(), node->types[0].dtype, {checks_before.at(node)}};
    for (const Value x : node->inputs) likeness.operands.push_back(kind_of(x));
    if (const auto* map = node->as<op::Map>()) likeness.pattern = map->expr;
    for (Expr::Term& term : likeness.pattern.terms)
      if (is_float_constant(term)) term.payload = 0;

    std::vector<std::size_t>& candidates = alike[likeness];
    const auto own = std::ranges::find_if(
        candidates, [&](std::size_t i) { return node->is<op::Map>() || found[i].front()->op == node->op; });
    if (own != candidates.end()) {
      found[*own].push_back(node);
    } else {
      candidates.push_back(found.size());
      found.push_back({node});
    }
  }
  for (Family& family : found) {
    if (family.size() < 2) continue;
    for (int i = 0; i < std::ssize(family); ++i) places_[family[i]] = {static_cast<int>(families_.size()), i};
    families_.push_back(std::move(family));
  }
}

void Families::keep_those_that_pay(const Block& block, const Target& target) {
  std::vector<int> parents(families_.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](const Node& member) {
    int family = places_.at(&member).family;
    while (parents[family] != family) family = parents[family] = parents[parents[family]];
    return family;
  };
  for (const Family& family : families_)
    for (const Value x : family.front()->inputs)
      if (const Node* earlier = member_behind(x)) parents[root_of(*earlier)] = root_of(*family.front());

  std::map<int, Bundle> bundles;
  for (const Family& family : families_) {
    Bundle& bundle = bundles[root_of(*family.front())];
    bundle.steps += std::ssize(family);
    ++bundle.families;
    bundle.products += family.front()->is<op::MatMul>() ? 1 : 0;
    bundle.has_few_rows = bundle.has_few_rows && has_few_rows(family.front()->types[0].shape);
  }
  const auto note_end = [&](Value x, const Node* user) {
    constexpr std::int64_t widest = 16;
    const Node* const member = member_behind(x);
    if (!member) return;
    const Shape& shape = member->types[0].shape;
    Bundle& bundle = bundles[root_of(*member)];
    bundle.ends_narrow = bundle.ends_narrow && (shape.size() < 2 || shape.back().bounds().high <= widest);
    bundle.ends_in_concatenations = bundle.ends_in_concatenations && user && user->is<op::Concat>();
    bundle.copies += user ? 0 : 1;
  };
  for (const Value x : block.results) note_end(x, nullptr);
  for_each_node(block, [&](const Node& user) {
    if (places_.contains(&user) || passes_kind_on(user)) return;
    for (const Value x : user.inputs) note_end(x, &user);
  });

  std::vector<Family> kept;
  std::map<const Node*, Place> places;
  for (const Family& family : families_) {
    if (!bundles.at(root_of(*family.front())).pays(target)) continue;
    for (int i = 0; i < std::ssize(family); ++i) places[family[i]] = {static_cast<int>(kept.size()), i};
    kept.push_back(family);
  }
  families_ = std::move(kept);
  places_ = std::move(places);
}

}  // namespace sofie
