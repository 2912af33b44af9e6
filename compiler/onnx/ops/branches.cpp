// If. Exporters use it mostly to handle shapes, so its condition is often known, and then it leaves no trace. If not,
// one branch may make no sense for the model's shapes, or the two may give tensors of different rank.
#include <array>

#include "compiler/onnx/context.hpp"
#include "compiler/onnx/ops/draft.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/form.hpp"

namespace sofie::onnx {
namespace {

/// Each fork may double the code that follows it.
constexpr int most_forks = 3;

/// The code for one value of the condition, or why there is none.
struct Side {
  std::optional<Draft> draft;
  std::optional<Error> failure;
};

Side attempt(sofie::Graph& graph, const std::function<Items()>& build) {
  try {
    return {Draft(graph, build), std::nullopt};
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::invalid) throw;
    return {std::nullopt, error};
  }
}

/// Without its hint, and with nothing that could be taken for the place of a fact.
std::string as_message(const Error& error) {
  std::string text = error.what();
  text = text.substr(0, text.find('\n'));
  for (std::size_t at = 0; (at = text.find("{}", at)) != std::string::npos;) text.insert(++at, " ");
  return text;
}

bool has_declared_ranks(const Items& items, const std::vector<ValueInfo>& declared) {
  for (std::size_t i = 0; i < items.size(); ++i)
    if (const auto& shape = declared[i].type.shape;
        shape && items[i].is_tensor() && std::get<Value>(items[i].content).rank() != std::ssize(*shape))
      return false;
  return true;
}

struct Choice {
  Value condition;
  Side then, otherwise;

  /// None if the results differ in rank.
  std::optional<Items> merge(Scope& scope) const {
    if (then.failure && otherwise.failure) throw Error(*then.failure);
    if (then.failure) return only(scope, false, as_message(*then.failure));
    if (otherwise.failure) return only(scope, true, as_message(*otherwise.failure));

    sofie::Graph& graph = condition.graph();
    const auto forms = common_forms(forms_of(then.draft->results()), forms_of(otherwise.draft->results()));
    if (!forms) return std::nullopt;
    const auto yes = [&] { return pack(graph, then.draft->commit(), *forms); };
    const auto no = [&] { return pack(graph, otherwise.draft->commit(), *forms); };
    Items results = unpack(branch(condition, yes, no), *forms);
    for (std::size_t i = 0; i < results.size(); ++i) results[i].labels = then.draft->results()[i].labels;
    return results;
  }

  /// One side without a branch around it. The model fails at run time if it needs the other.
  Items only(Scope& scope, bool side, const std::string& reason) const {
    const Dim truth = scope.dims(condition)[0];
    require(condition.graph(), side ? truth : 1 - truth,
            fmt::format("its condition is {}, and that case cannot run: {}", !side, reason));
    return (side ? then : otherwise).draft->commit();
  }

  void continue_after(NodeContext& node) const {
    node.take_over([*this](const Rest& rest) { return fork(rest); });
  }

  /// Puts the rest of the graph into both branches. Usually it fits only one of the ranks, and no branch remains.
  Items fork(const Rest& rest) const {
    const std::string reason = "the branches give tensors of different rank";
    if (rest.scope.forks >= most_forks) return rest.import(only(rest.scope, true, reason), 0);
    const auto continued = [&](const Side& side, int more_forks) {
      return attempt(condition.graph(), [&] { return rest.import(side.draft->commit(), more_forks); });
    };
    Choice whole{condition, {}, continued(otherwise, 1)};
    whole.then = continued(then, whole.otherwise.failure ? 0 : 1);
    if (auto results = whole.merge(rest.scope)) return *std::move(results);
    if (rest.caller) {
      whole.continue_after(*rest.caller);
      return {};
    }
    const auto fits = [&](const Side& side) {
      return has_declared_ranks(side.draft->results(), rest.declared_outputs);
    };
    return whole.only(rest.scope, fits(whole.then) || !fits(whole.otherwise), reason);
  }
};

Values import_if(Node& n) {
  NodeContext& context = n.context();
  const std::array<std::string, 2> names{"else_branch", "then_branch"};
  for (const std::string& name : names)
    if (const auto graph = n.attr<std::shared_ptr<const Graph>>(name); std::ssize(graph->outputs) != n.output_count())
      throw invalid("it has {} outputs, but its {} has {}", n.output_count(), name, graph->outputs.size());
  if (n.input(0).dtype() != DType::boolean)
    throw invalid("the condition must be bool, not {}", name_of(n.input_type(0)));
  const Value condition = reshape(n.input(0), {});

  if (const auto known = n.known(condition)) {
    const auto taken = n.attr<std::shared_ptr<const Graph>>(names.at(known->int_at(0)));
    context.set_outputs(context.scope().nested(&context).import_graph(*taken, {}));
    return {};
  }
  const auto side = [&](bool truth) {
    return attempt(n.graph(), [&] { return context.import_subgraph(names.at(truth), {}); });
  };
  const Choice choice{condition, side(true), side(false)};
  if (const auto results = choice.merge(context.scope()))
    context.set_outputs(*results);
  else
    choice.continue_after(context);
  return {};
}

}  // namespace

void add_branches(Registry& registry) {
  registry.add("If", import_if, Halves::kept,
               "A branch that does not fit the model's shapes fails only if it is taken. If the branches give "
               "different ranks, the rest of the graph is compiled for each, at most three such nodes deep; if the "
               "graph's outputs then still differ in rank, only the case with the declared ranks can run.");
}

}  // namespace sofie::onnx
