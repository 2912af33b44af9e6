#include "compiler/onnx/import/cases.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/build.hpp"
#include "compiler/ir/limits.hpp"
#include "compiler/onnx/import/scope.hpp"
#include "compiler/onnx/import/unit_extent.hpp"
#include "compiler/onnx/ops/control/form.hpp"

namespace sofie::onnx {
namespace {

/// Beyond this many, cases with equal ranks are gathered even if they are not the two sides of one decision.
constexpr std::size_t few_cases = 8;

constexpr const char* ranks_differ = "it gives tensors of different rank than the other case";

std::optional<Dim> as_fact(Scope& scope, Value condition) {
  const std::optional<Dims> dims = scope.import().known.dims(condition);
  return dims ? std::optional(dims->front()) : std::nullopt;
}

std::optional<bool> known_truth(Scope& scope, Value condition) {
  if (const auto known = scope.import().known.tensor(condition)) return known->int_at(0) != 0;
  const auto& facts = scope.import().path.facts;
  const std::optional<Dim> fact = as_fact(scope, condition);
  return fact && facts.contains(*fact) ? std::optional(facts.at(*fact)) : std::nullopt;
}

bool can_be_lifted(Scope& scope, const Dim& truth) {
  const auto is_of_input = [&](const Dim& symbol) {
    return std::ranges::any_of(scope.import().graph.main.arguments,
                               [&](Value input) { return std::ranges::count(input.shape(), symbol) > 0; });
  };
  return scope.import().path.depth < limits::open_decisions && std::ranges::all_of(truth.symbols(), is_of_input);
}

/// While it lives, imports are on one side of a decision.
class PathGuard {
 public:
  PathGuard(Scope& scope, Value condition, bool truth, bool loses_axis, int depth)
      : path_(scope.import().path), outer_(path_) {
    if (const auto fact = as_fact(scope, condition)) path_.facts.insert({{*fact, truth}, {1 - *fact, !truth}});
    path_.has_lost_axis |= loses_axis;
    path_.depth += depth;
    path_.was_usual = truth;
  }
  PathGuard(const PathGuard&) = delete;
  PathGuard& operator=(const PathGuard&) = delete;
  ~PathGuard() { path_ = std::move(outer_); }

 private:
  CasePath& path_;
  CasePath outer_;
};

/// Without its hint, and with nothing that could be taken for the place of a fact.
std::string as_message(std::string text) {
  text = text.substr(0, text.find('\n'));
  for (std::size_t at = 0; (at = text.find("{}", at)) != std::string::npos;) text.insert(++at, " ");
  return text;
}

Value tensor_in(const Item& item) { return std::get<Value>(item.content); }

/// Whether the items can pass through a branch without harm. What is known of a shape's entries would be lost there.
bool are_plain_data(Scope& scope, const Items& items) {
  return std::ranges::all_of(items, [&](const Item& item) {
    return item.is_tensor() && !item.present && !item.keys && !scope.import().known.dims(tensor_in(item));
  });
}

/// Of plain data. Two different constants would become a symbol, which not every operator accepts.
bool have_like_shapes(const Items& a, const Items& b) {
  const auto alike = [](const Dim& x, const Dim& y) { return x == y || !x.is_constant() || !y.is_constant(); };
  return std::ranges::equal(a, b, [&](const Item& x, const Item& y) {
    return std::ranges::equal(tensor_in(x).shape(), tensor_in(y).shape(), alike);
  });
}

/// The types of plain data, with 0 for each extent that is not constant.
std::vector<Type> outline_of(const Items& items) {
  std::vector<Type> types;
  for (const Item& item : items)
    for (Dim& extent : types.emplace_back(tensor_in(item).type()).shape) extent = extent.constant().value_or(0);
  return types;
}

bool has_ranks(const Items& items, const Cases::Ranks& ranks) {
  return std::ranges::equal(items, ranks, [](const Item& item, const auto& rank) {
    return !rank || !item.is_tensor() || tensor_in(item).shape().size() == *rank;
  });
}

}  // namespace

Cases Cases::decide(Scope& scope, Value condition, const Way& usual, const Way& other) {
  return split(scope, {condition, {usual.when, other.when}, condition.graph().origins}, {usual.build, other.build});
}

Cases Cases::unless_one(Scope& scope, const Dim& extent, const Items& usual, const std::function<Cases()>& other) {
  sofie::Graph& graph = scope.import().graph;
  const std::array when{fmt::format("the extent {} is not 1", extent), fmt::format("the extent {} is 1", extent)};
  const Value condition = from_dim(graph, 1 - equal(extent, 1), DType::boolean);
  return split(scope, {condition, when, graph.origins, extent}, {[&] { return Cases(usual); }, other});
}

Cases Cases::with_lifted_decisions(Scope& scope, const std::function<Cases()>& build) {
  try {
    return build();
  } catch (const Lifted& lifted) {
    Decision decision = lifted.decision;
    decision.condition = from_dim(scope.import().graph, lifted.truth, DType::boolean);
    const auto again = [&] { return with_lifted_decisions(scope, build); };
    return split(scope, std::move(decision), {again, again}, 1);
  }
}

Cases Cases::split(Scope& scope, Decision decision, const std::array<std::function<Cases()>, 2>& ways, int depth) {
  if (const auto truth = known_truth(scope, decision.condition)) return ways[*truth ? usual_side : other_side]();
  Cases cases;
  for (const Side side : {usual_side, other_side}) {
    const PathGuard guard(scope, decision.condition, side == usual_side, side == other_side && decision.unit, depth);
    cases.sides_.push_back(attempt(scope, ways[side]));
  }
  cases.decision_ = std::move(decision);
  cases.drop_failure(scope);
  if (cases.failure_) throw Error(*cases.failure_);
  if (cases.is_single() || (cases.has_two_cases() && cases.unite(scope))) return cases;
  // Decisions that meet in one node, such as the squeezes before a Concat, mostly go the same way.
  if (const CasePath& path = scope.import().path; path.depth >= limits::open_decisions)
    cases.keep(scope, path.was_usual ? usual_side : other_side,
               fmt::format("ranks depend on more than {} decisions at once", limits::open_decisions));
  return cases;
}

Cases Cases::attempt(Scope& scope, const std::function<Cases()>& build) {
  Cases cases, built;
  try {
    cases.append(scope, [&] { built = build(); });
    cases.become(std::move(built));
  } catch (const Error& error) {
    // A model that we can compile is not refused for a case that its author may never have thought of.
    const bool is_excused = error.kind() == Error::Kind::unsupported && scope.import().path.has_lost_axis;
    if (error.kind() != Error::Kind::invalid && !is_excused) throw;
    cases.failure_ = error;
  }
  return cases;
}

void Cases::extend(Scope& scope, const std::function<Cases(const Items&)>& step) {
  if (is_single()) {
    if (!failure_) become(attempt(scope, [&] { return step(items_); }));
    return;
  }
  for (const Side side : {usual_side, other_side}) {
    const PathGuard guard(scope, decision_.condition, side == usual_side, side == other_side && decision_.unit, 1);
    sides_[side].extend(scope, step);
  }
}

void Cases::simplify(Scope& scope) {
  upwards([&](Cases& cases) {
    cases.drop_failure(scope);
    if (!cases.has_two_cases()) return;
    const Items &a = cases.sides_[usual_side].items_, &b = cases.sides_[other_side].items_;
    if (are_plain_data(scope, a) && are_plain_data(scope, b) && have_like_shapes(a, b)) cases.unite(scope);
  });
  if (failure_) throw Error(*failure_);
  regroup(scope);
}

Items Cases::commit(sofie::Graph& graph) && {
  if (failure_) throw Error(*failure_);
  graph.cursor->nodes.insert(graph.cursor->nodes.end(), block_.nodes.begin(), block_.nodes.end());
  return std::move(items_);
}

Items Cases::resolve(Scope& scope, const Ranks& declared, bool is_of_model) && {
  upwards([&](Cases& cases) {
    cases.drop_failure(scope);
    if (cases.is_single() || cases.unite(scope, is_of_model)) return;
    if (const auto truth = as_fact(scope, cases.decision_.condition);
        truth && !is_of_model && can_be_lifted(scope, *truth))
      throw Lifted{*truth, cases.decision_};
    const auto fits = [&](Side side) { return has_ranks(cases.sides_[side].items_, declared); };
    const bool prefers_other = !cases.decision_.unit && fits(other_side) && !fits(usual_side);
    cases.keep(scope, prefers_other ? other_side : usual_side, ranks_differ);
  });
  return std::move(*this).commit(scope.import().graph);
}

void Cases::upwards(const std::function<void(Cases&)>& visit) {
  for (Cases& side : sides_) side.upwards(visit);
  if (!is_single()) visit(*this);
}

void Cases::append(Scope& scope, const std::function<void()>& build) {
  sofie::Graph& graph = scope.import().graph;
  const Block added = graph.build_block({}, [&](const Values&) {
    if (!is_single()) graph.origins = decision_.origins;
    build();
    return Values{};
  });
  block_.nodes.insert(block_.nodes.end(), added.nodes.begin(), added.nodes.end());
}

/// All but the nodes so far give way to `next`.
void Cases::become(Cases next) {
  block_.nodes.insert(block_.nodes.end(), next.block_.nodes.begin(), next.block_.nodes.end());
  next.block_ = std::move(block_);
  *this = std::move(next);
}

/// One side without a branch around it. The model fails at run time if it needs the other.
void Cases::keep(Scope& scope, Side side, const std::string& reason) {
  append(scope, [&] {
    const Dim truth = scope.dims(decision_.condition)[0];
    require(scope.import().graph, side == usual_side ? truth : 1 - truth,
            as_message(fmt::format("{}, and that case cannot run: {}", decision_.when[1 - side], reason)));
  });
  become(std::move(sides_[side]));
}

void Cases::drop_failure(Scope& scope) {
  const std::optional<Error> usual = sides_[usual_side].failure_, other = sides_[other_side].failure_;
  if (usual && other)
    become(std::move(sides_[usual_side]));
  else if (usual || other)
    keep(scope, usual ? other_side : usual_side, usual ? usual->what() : other->what());
}

/// Makes one case of two, unless they differ in rank.
bool Cases::unite(Scope& scope, bool restores_axes) {
  sofie::Graph& graph = scope.import().graph;
  Cases &usual = sides_[usual_side], &other = sides_[other_side];
  if (decision_.unit) {
    const UnitExtent unit(*decision_.unit);
    bool is_redundant = true;
    for (std::size_t i = 0; i < usual.items_.size(); ++i) {
      const auto* general = std::get_if<Value>(&usual.items_[i].content);
      auto* special = std::get_if<Value>(&other.items_[i].content);
      const bool fits = general && special && (restores_axes || general->rank() == special->rank()) &&
                        unit.differ_in_ones_only(general->shape(), special->shape()) &&
                        (general->rank() != special->rank() || unit.are_equal(general->shape(), special->shape()));
      is_redundant = is_redundant && fits && !usual.items_[i].present && unit.have_same_elements(*general, *special);
      if (fits) other.append(scope, [&] { *special = reshape(*special, general->shape()); });
    }
    if (is_redundant) {
      become(std::move(usual));
      return true;
    }
  }

  const std::optional<Forms> forms = common_forms(forms_of(usual.items_), forms_of(other.items_));
  if (!forms) return false;
  Items results;
  append(scope, [&] {
    const auto packed = [&](const Cases& side) {
      return [&] { return pack(graph, Cases(side).commit(graph), *forms); };
    };
    results = unpack(branch(decision_.condition, packed(usual), packed(other)), *forms);
  });
  for (std::size_t i = 0; i < results.size(); ++i) results[i].labels = usual.items_[i].labels;
  become(std::move(results));
  return true;
}

/// Leaves one case for each combination of ranks, so that a chain of decisions does not double the code with each.
/// The cases so far become branches, which give the number of their group, their own items, and fillers for the other
/// groups' items.
void Cases::regroup(Scope& scope) {
  std::vector<std::vector<Type>> groups;
  std::size_t count = 0;
  bool is_possible = true;
  upwards([&](const Cases& cases) {
    is_possible = is_possible && !cases.decision_.unit;
    for (const Cases& side : cases.sides_) {
      if (!side.is_single()) continue;
      ++count;
      is_possible = is_possible && are_plain_data(scope, side.items_);
      if (is_possible && std::ranges::count(groups, outline_of(side.items_)) == 0)
        groups.push_back(outline_of(side.items_));
    }
  });
  if (!is_possible || count <= few_cases || count < 2 * groups.size()) return;

  sofie::Graph& graph = scope.import().graph;
  const Origins origins = decision_.origins;
  extend(scope, [&](const Items& items) {
    const auto own = std::ranges::find(groups, outline_of(items));
    Items all{tensor_item(from_dim(graph, own - groups.begin()))};
    for (const std::vector<Type>& group : groups)
      for (std::size_t i = 0; i < items.size(); ++i)
        all.push_back(&group == &*own
                          ? items[i]
                          : Item{.type = items[i].type, .content = full(graph, group[i], 0), .text = items[i].text});
    return all;
  });
  upwards([&](Cases& cases) { cases.unite(scope); });

  const Items all = items_;
  const std::function<Cases(std::int64_t, std::int64_t)> among = [&](std::int64_t first, std::int64_t last) {
    const auto items_from = [&](std::int64_t group) { return all.begin() + 1 + group * std::ssize(groups[0]); };
    if (last - first == 1) return Cases(Items(items_from(first), items_from(last)));
    const std::int64_t middle = (first + last) / 2;
    const std::string when = "its result has one of several ranks";
    Cases cases;
    cases.append(scope, [&] { cases.decision_ = {less(tensor_in(all[0]), middle), {when, when}, origins}; });
    cases.sides_ = {among(first, middle), among(middle, last)};
    return cases;
  };
  become(among(0, std::ssize(groups)));
}

}  // namespace sofie::onnx
