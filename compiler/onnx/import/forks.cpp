#include "compiler/onnx/import/forks.hpp"

#include <algorithm>

#include "compiler/onnx/file/sort_nodes.hpp"
#include "compiler/onnx/import/context.hpp"

namespace sofie::onnx {
namespace {

Cases import_node(Scope& scope, const NodeData& node) {
  return Cases::with_lifted_decisions(scope, [&] { return NodeContext(scope, node).import(); });
}

void define_all(Scope& scope, const std::vector<std::string>& names, const Items& items) {
  for (std::size_t i = 0; i < names.size() && i < items.size(); ++i) scope.define(names[i], items[i]);
}

/// Turns cases of the `given` names into cases of the `wanted` ones, which may also be defined in the scope.
void select_names(Scope& scope, Cases& cases, const std::vector<std::string>& given,
                  const std::vector<std::string>& wanted) {
  cases.extend(scope, [&](const Items& items) {
    Scope inner = scope.nested();
    define_all(inner, given, items);
    Items selected;
    for (const std::string& name : wanted) selected.push_back(inner.find(name));
    return selected;
  });
}

}  // namespace

Forks::Forks(Scope& scope, const Graph& graph) : scope_(scope), graph_(graph) {
  for (std::size_t position = 0; position < graph.nodes.size(); ++position) import(position);
}

Cases Forks::output_cases() && {
  if (open_.empty()) return find_outputs();
  std::vector<Open> all;
  for (auto fork = open_.begin(); fork != open_.end(); ++fork) all.push_back(fork);
  Fork& whole = *join(all);
  std::vector<std::string> names;
  for (const ValueInfo& output : graph_.outputs) names.push_back(output.name);
  select_names(scope_, whole.cases, whole.names, names);
  whole.cases.simplify(scope_);
  return std::move(whole.cases);
}

Items Forks::outputs(bool is_of_model) && {
  for (Fork& fork : open_) {
    Cases::Ranks declared;
    for (const std::string& name : fork.names) {
      const auto& shape = std::ranges::find(graph_.outputs, name, &ValueInfo::name)->type.shape;
      declared.push_back(shape ? std::optional(shape->size()) : std::nullopt);
    }
    define_all(scope_, fork.names, std::move(fork.cases).resolve(scope_, declared, is_of_model));
  }
  return find_outputs();
}

void Forks::import(std::size_t position) {
  const NodeData& node = graph_.nodes[position];
  sofie::Graph& graph = scope_.import().graph;
  Open fork;
  if (const std::vector<Open> read = forks_read_by(node); !read.empty()) {
    fork = join(read);
    import_into(*fork, position);
  } else if (Cases cases = import_node(scope_, node); cases.is_single()) {
    return define_all(scope_, node.outputs, std::move(cases).commit(graph));
  } else {
    fork = open_.insert(open_.end(), {std::move(cases), needed_after(position, node.outputs), {position}});
    select_names(scope_, fork->cases, node.outputs, fork->names);
    fork->cases.simplify(scope_);
  }
  if (!fork->cases.is_single()) return;
  define_all(scope_, fork->names, std::move(fork->cases).commit(graph));
  open_.erase(fork);
}

void Forks::import_into(Fork& fork, std::size_t position) {
  const NodeData& node = graph_.nodes[position];
  std::vector<std::string> names = fork.names;
  names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  names = needed_after(position, std::move(names));
  fork.cases.extend(scope_, [&](const Items& items) {
    Scope inner = scope_.nested();
    define_all(inner, fork.names, items);
    Cases next = import_node(inner, node);
    select_names(inner, next, node.outputs, names);
    return next;
  });
  fork.cases.simplify(scope_);
  fork.names = std::move(names);
  fork.nodes.push_back(position);
}

/// The longest fork imports the nodes of the others again, in each of its cases.
Forks::Open Forks::join(const std::vector<Open>& forks) {
  const Open longest = *std::ranges::max_element(forks, {}, [](Open fork) { return fork->nodes.size(); });
  for (const Open fork : forks) {
    if (fork == longest) continue;
    std::ranges::sort(fork->nodes);
    for (const std::size_t position : fork->nodes) import_into(*longest, position);
    open_.erase(fork);
  }
  return longest;
}

std::vector<Forks::Open> Forks::forks_read_by(const NodeData& node) {
  if (open_.empty()) return {};
  const std::vector<std::string_view> reads = reads_of(node);
  std::vector<Open> forks;
  for (auto fork = open_.begin(); fork != open_.end(); ++fork)
    if (std::ranges::find_first_of(reads, fork->names) != reads.end()) forks.push_back(fork);
  return forks;
}

std::vector<std::string> Forks::needed_after(std::size_t position, std::vector<std::string> names) {
  if (last_reader_.empty()) {
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i)
      for (const std::string_view name : reads_of(graph_.nodes[i])) last_reader_[name] = i;
    for (const ValueInfo& output : graph_.outputs) last_reader_[output.name] = graph_.nodes.size();
  }
  std::erase_if(names, [&](const std::string& name) {
    const auto last = last_reader_.find(name);
    return name.empty() || last == last_reader_.end() || last->second <= position;
  });
  return names;
}

Items Forks::find_outputs() const {
  Items outputs;
  for (const ValueInfo& output : graph_.outputs) outputs.push_back(scope_.find(output.name));
  return outputs;
}

}  // namespace sofie::onnx
