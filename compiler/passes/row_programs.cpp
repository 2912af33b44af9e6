// Joins the reductions along a last axis with the maps around them, however a model spells its normalisations.
#include <algorithm>
#include <map>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

using Pass = op::RowProgram::Pass;

// These bound the search, and the size of a kernel.
constexpr std::size_t most_nodes = 32, most_passes = 12, most_row_inputs = 12, most_pass_terms = 128;

bool is_row_reduction(const Node& node) {
  const auto* reduce = node.as<op::Reduce>();
  return reduce && has_vectors(node.types[0].dtype) && reduce->axis == node.inputs[0].rank() - 1;
}

/// Whether the node can be a pass of a program on such vectors, as far as types go.
bool runs_on(const Node& node, DType lanes) {
  if (const auto* program = node.as<op::RowProgram>()) return program->lanes() == lanes;
  if (const auto* map = node.as<op::Map>()) return is_vectorisable(map->expr, lanes);
  return node.types[0].dtype == lanes;
}

/// The nodes that end in a root, work on rows of one shape and vectors of one type, and have no other use.
class RowNodes {
 public:
  RowNodes(Node& root, Shape shape, DType lanes, const Context& context)
      : shape_(std::move(shape)),
        rows_(shape_.begin(), shape_.end() - 1),
        lanes_(lanes),
        root_(root),
        context_(context) {
    for (std::vector<Node*> pending{&root}; !pending.empty();) {
      Node& node = *pending.back();
      pending.pop_back();
      members_.push_back(&node);
      for (const Value x : node.inputs)
        if (++uses_[x] == x.uses() && members_.size() + pending.size() < most_nodes && fits(x))
          pending.push_back(&x.node());
    }
    // Without a reduction before it, work on a row's number is better done once for all rows, and beforehand.
    for (const Node* node : std::vector(members_.rbegin(), members_.rend())) {
      const bool follows_one = std::ranges::any_of(node->inputs, [&](Value x) { return reduces_.contains(&x.node()); });
      if (follows_one || node->is<op::Reduce>() || node->is<op::RowProgram>()) reduces_.insert(node);
    }
  }

  bool is_worth_joining() const {
    return reduces_.contains(&root_) && std::ranges::any_of(members_, [&](const Node* node) {
             return node != &root_ && !node->is_view() && includes(*node);
           });
  }
  bool includes(const Node& node) const {
    return reduces_.contains(&node) ||
           (node.is<op::Map>() && node.types[0].shape == shape_ && std::ranges::count(members_, &node) > 0);
  }
  bool has_whole_rows(Value x) const { return x.shape() == shape_; }
  const Shape& rows() const { return rows_; }

 private:
  bool fits(Value x) const {
    const Node& node = x.node();
    if (context_.homes[node.id] != node.graph->cursor || is_live(x) != is_live(root_.result())) return false;
    if (x.dtype() != lanes_ && x.dtype() != DType::boolean) return false;
    if (is_row_reduction(node) || node.is<op::RowProgram>())
      return runs_on(node, lanes_) && has_whole_rows(node.inputs[0]);
    if (node.is<op::Map>()) return runs_on(node, lanes_) && !(has_whole_rows(x) && would_waste_lanes(node));
    if (!has_whole_rows(x)) return node.is<op::Reshape>() && !has_whole_rows(source(x));
    return repeats_along(x, -1) && std::equal(rows_.begin(), rows_.end(), source(x).shape().begin());
  }

  /// By itself, such a map takes its short rows as one long one.
  bool would_waste_lanes(const Node& map) const {
    return is_costly(map.as<op::Map>()->expr) && shape_.back().bounds().high < 16 &&
           std::ranges::none_of(map.inputs, [](Value x) { return repeats_along(x, -1); });
  }

  Shape shape_, rows_;
  DType lanes_;
  Node& root_;
  const Context& context_;
  std::vector<Node*> members_;  ///< Each is before its inputs.
  std::map<Value, int> uses_;
  std::set<const Node*> reduces_;  ///< The members that are reductions, or depend on one.
};

/// Turns such nodes into passes. Until the inputs are all known, input i has the number -1 - i.
class ProgramBuilder {
 public:
  ProgramBuilder(const RowNodes& nodes, Value root) : nodes_(nodes) {
    number_of(root);
    inline_maps();
  }

  Values inputs;

  op::RowProgram finish() {
    // A program takes the shape of its rows from its first input.
    const auto whole = std::ranges::find_if(inputs, [&](Value x) { return nodes_.has_whole_rows(x); });
    if (whole == inputs.end()) return {};
    const int first = static_cast<int>(whole - inputs.begin());
    std::swap(inputs[0], *whole);
    for (Pass& pass : passes_)
      for (int& number : pass.operands) {
        const int input = -1 - number;
        number = number >= 0      ? number + static_cast<int>(inputs.size())
                 : input == first ? 0
                 : input == 0     ? first
                                  : input;
      }
    return {std::move(passes_)};
  }

 private:
  int number_of(Value x) {
    if (const auto found = numbers_.find(x); found != numbers_.end()) return found->second;
    const Node& node = x.node();
    if (!nodes_.includes(node)) {
      inputs.push_back(nodes_.has_whole_rows(x) ? x : reshape(x, nodes_.rows()));
      return numbers_[x] = -static_cast<int>(inputs.size());
    }
    std::vector<int> operands;
    for (const Value input : node.inputs) operands.push_back(number_of(input));
    return numbers_[x] = node.is_view() ? operands[0] : add_passes(x, std::move(operands));
  }

  int add_passes(Value x, std::vector<int> operands) {
    if (const auto* map = made_by<op::Map>(x)) {
      passes_.push_back({nodes_.has_whole_rows(x) ? Pass::elements : Pass::numbers, map->expr, operands});
    } else if (const auto* reduce = made_by<op::Reduce>(x)) {
      passes_.push_back({Pass::fold, {}, operands, reduce->reduction});
      passes_.back().expr.add_operand(0, x.dtype());
    } else {
      for (Pass pass : made_by<op::RowProgram>(x)->passes) {
        for (int& number : pass.operands) number = operands[number];
        operands.push_back(static_cast<int>(passes_.size()));
        passes_.push_back(std::move(pass));
      }
    }
    return static_cast<int>(passes_.size()) - 1;
  }

  /// A row that is used once, or takes a single cheap step to make, is not stored.
  void inline_maps() {
    for (int i = static_cast<int>(passes_.size()) - 2; i >= 0; --i) {
      const auto is_user = [&](const Pass& pass) { return std::ranges::count(pass.operands, i) > 0; };
      const Pass map = passes_[i];
      const Fn last = map.expr.root().fn;
      const bool is_cheap =
          map.expr.terms.size() <= 3 && (last == Fn::add || last == Fn::subtract || last == Fn::multiply);
      if (map.kind != Pass::elements || (!is_cheap && std::ranges::count_if(passes_, is_user) > 1)) continue;
      passes_.erase(passes_.begin() + i);
      for (Pass& pass : passes_) {
        if (is_user(pass)) substitute(pass, i, map);
        for (int& number : pass.operands) number -= number > i ? 1 : 0;
      }
    }
  }

  static void substitute(Pass& user, int number, const Pass& map) {
    Expr expr;
    std::vector<int> operands;
    const std::function<int(const Pass&)> copy = [&](const Pass& pass) {
      std::vector<int> terms(pass.operands.size());
      for (const Expr::Term& term : pass.expr.terms) {
        if (term.fn != Fn::operand) continue;
        const int old = pass.operands[term.payload];
        terms[term.payload] = old == number ? copy(map) : expr.add_operand(place_in(operands, old), term.type);
      }
      return expr.add_all(pass.expr, terms);
    };
    user.expr = expr.rooted_at(copy(user));
    user.operands = std::move(operands);
  }

  const RowNodes& nodes_;
  std::vector<Pass> passes_;
  std::map<Value, int> numbers_;
};

/// The shapes of the rows that a program with this last node might work on.
std::vector<Shape> possible_rows(const Node& node, DType lanes) {
  if (!runs_on(node, lanes)) return {};
  if (is_row_reduction(node) || node.is<op::RowProgram>()) return {node.inputs[0].shape()};
  if (!node.is<op::Map>()) return {};
  std::vector<Shape> shapes;
  if (!node.types[0].shape.empty() && node.types[0].shape.back() != 1) shapes.push_back(node.types[0].shape);
  for (Value x : node.inputs) {
    if (made_by<op::Reshape>(x)) x = source(x);
    const bool is_per_row = made_by<op::RowProgram>(x) ? x.rank() < source(x).rank() : is_row_reduction(x.node());
    if (is_per_row && node.types[0].dtype == lanes) shapes.push_back(source(x).shape());
  }
  return shapes;
}

template <DType lanes>
Rewrite join_row_program(Node& node, Context& context) {
  for (const Shape& shape : possible_rows(node, lanes)) {
    const RowNodes nodes(node, shape, lanes, context);
    if (!nodes.is_worth_joining()) continue;
    ProgramBuilder builder(nodes, node.result());
    op::RowProgram program = builder.finish();
    const Values& inputs = builder.inputs;
    if (program.passes.empty() || program.passes.size() > most_passes || inputs.size() > most_row_inputs) continue;
    if (std::ranges::any_of(program.passes, [](const Pass& pass) { return pass.expr.terms.size() > most_pass_terms; }))
      continue;
    program.is_sensitive =
        std::ranges::any_of(inputs, [&](Value x) { return is_live(x) && context.rounding.to_changing(x).has_value(); });
    const Type type{node.types[0].dtype, nodes.has_whole_rows(node.result()) ? shape : nodes.rows()};
    return reshape(node.graph->add(std::move(program), inputs, type), node.types[0].shape);
  }
  return no_match();
}

Rewrite spell_out_normalization(Node& node, Context& /*context*/) {
  const auto* norm = node.as<op::Normalize>();
  if (!norm) return no_match();
  const Value deviation = node.inputs[0] - mean(node.inputs[0], {-1}, Keep::axes);
  const Value spread = sqrt(mean(deviation * deviation, {-1}, Keep::axes) + norm->epsilon);
  return deviation * (1 / spread);
}

}  // namespace

Rules normalizations() { return {{"spell out a normalisation", spell_out_normalization}}; }

Rules row_programs() {
  return {{"join a row program", join_row_program<DType::f32>}, {"join a row program", join_row_program<DType::f64>}};
}

}  // namespace sofie::rules
