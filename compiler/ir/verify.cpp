#include "compiler/ir/verify.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/byte_product.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/print.hpp"

namespace sofie {

namespace {

void expect(bool holds, const Node& node, std::string_view rule) {
  if (!holds) throw internal_error("{} from {} breaks the rule that {}", to_string(node.op), place_of(node), rule);
}

void verify_map(const Node& node, const Expr& expr) {
  expect(expr.root().type == node.types[0].dtype, node, "a map has the type of its expression");
  for (const Value input : node.inputs) expect(input.shape() == node.types[0].shape, node, "a map keeps its shape");
  for (const Expr::Term& term : expr.terms) {
    expect(std::ssize(term.args) == arity(term.fn), node, "a function has its number of operands");
    if (term.fn == Fn::operand)
      expect(term.payload < node.inputs.size() && node.inputs[term.payload].dtype() == term.type, node,
             "an operand is an input");
    if (!term.args.empty())
      expect(accepts(term.fn, expr.terms[term.args.back()].type), node, "a function accepts its operands");
  }
}

void verify_row_program(const Node& node, const op::RowProgram& program) {
  const Shape &whole = node.inputs[0].shape(), rows(whole.begin(), whole.end() - 1);
  std::vector<bool> is_whole;
  for (const Value input : node.inputs) {
    expect(input.shape() == whole || input.shape() == rows, node, "an input has rows, or a number for each");
    is_whole.push_back(input.shape() == whole);
  }
  for (const op::RowProgram::Pass& pass : program.passes) {
    for (const int number : pass.operands)
      expect(number < std::ssize(is_whole) && !(pass.kind == op::RowProgram::Pass::numbers && is_whole[number]), node,
             "a pass has earlier operands of its own kind");
    is_whole.push_back(pass.kind == op::RowProgram::Pass::elements);
  }
  expect(node.types[0].shape == (is_whole.back() ? whole : rows), node, "the last pass gives the result");
}

void verify_attention(const Node& node) {
  Shape scores = node.inputs[0].shape();
  scores.back() = node.inputs[1].dim(-1);
  for (std::size_t i = 3; i < node.inputs.size(); ++i)
    expect(node.inputs[i].shape() == scores, node, "a mask has the shape of the scores");
  const op::Attention& attention = *node.as<op::Attention>();
  expect(attention.weights.terms.empty() || attention.divides_first, node,
         "a function of the weights gets them divided");
}

void verify_finish(const Node& node, const op::Finish& finish) {
  const Type& type = node.types[0];
  expect(node.inputs.size() == (is_byte_product(node) ? 6U : 2U) + finish.has_bias + finish.has_addend, node,
         "each part of a finish has its input");
  if (finish.has_bias) {
    Shape rows{type.shape.back()};
    if (node.is<op::MatMul>() && node.inputs[2].rank() > 1)
      rows.insert(rows.begin(), node.inputs[1].shape().begin(), node.inputs[1].shape().end() - 2);
    expect(node.inputs[2].shape() == rows, node, "a bias is one row, or one for each matrix");
  }
  if (finish.has_addend) expect(node.inputs.back().type() == type, node, "an addend has the result's type");
}

void verify_byte_product(const Node& node, const op::Finish& finish) {
  verify_finish(node, finish);
  const auto in = ByteInputs<Value>::of(finish, node.inputs);
  expect(is_byte(in.x.dtype()) && is_byte(in.weights.dtype()), node, "its factors are bytes");
  expect(in.x_zero_point.type() == Type{DType::i32, {}}, node, "the left side has one zero point");
  const auto is_per_column = [&](Value x, DType type) {
    return x.dtype() == type && (x.rank() == 0 || x.shape() == Shape{node.types[0].shape.back()});
  };
  expect(is_per_column(in.whole_bias, DType::i32) && is_per_column(in.scale, DType::f32) &&
             is_per_column(*in.weight_zero_points, DType::i32),
         node, "the other numbers belong to all columns, or to one each");
}

void verify_types(const Node& node) {
  if (node.is_view()) expect(node.inputs[0].dtype() == node.types[0].dtype, node, "a view keeps the element type");
  if (const auto* map = node.as<op::Map>()) verify_map(node, map->expr);
  if (const auto* program = node.as<op::RowProgram>()) verify_row_program(node, *program);
  if (node.is<op::Attention>()) verify_attention(node);
  if (is_byte_product(node)) verify_byte_product(node, *finish_of(node.op));
  if (const auto* conv = node.as<op::Conv>()) verify_finish(node, conv->finish);
  if (const auto* product = node.as<op::MatMul>()) {
    verify_finish(node, product->finish);
    expect(node.inputs[0].dim(-1) == node.inputs[1].dim(-2), node, "a product's inner extents are equal");
  }
}

class Scopes {
 public:
  explicit Scopes(const Graph& graph) : visible_(graph.node_count()) {
    for (const Value input : graph.main.arguments) symbols_.insert(input.shape().begin(), input.shape().end());
  }

  void check(const Block& block) {
    Dims added;
    for (const Value argument : block.arguments) visible_[argument.node().id] = true;
    for (const Node* node : block.nodes) {
      check_uses(node->inputs, *node);
      check_symbols(dims_of(node->op), *node);
      for (const Dim& symbol : node->defines)
        if (symbols_.insert(symbol).second) added.push_back(symbol);
      if (const auto* loop = node->as<op::Loop>(); loop && symbols_.insert(loop->iteration).second)
        added.push_back(loop->iteration);
      for (const Block& inner : node->blocks) check(inner);
      for (const Type& type : node->types) check_symbols(type.shape, *node);
      verify_types(*node);
      visible_[node->id] = true;
    }
    for (const Value result : block.results) check_uses({result}, result.node());

    for (const Value argument : block.arguments) visible_[argument.node().id] = false;
    for (const Node* node : block.nodes) visible_[node->id] = false;
    for (const Dim& symbol : added) symbols_.erase(symbol);
  }

 private:
  void check_uses(const Values& values, const Node& user) const {
    for (const Value value : values) expect(visible_[value.node().id], user, "a value is defined before its use");
  }

  void check_symbols(const Dims& dims, const Node& user) const {
    for (const Dim& dim : dims)
      for (const Dim& symbol : dim.symbols())
        expect(symbols_.contains(symbol), user, "a symbol is defined before its use");
  }

  std::vector<bool> visible_;
  std::set<Dim> symbols_;
};

}  // namespace

void verify(const Graph& graph) { Scopes(graph).check(graph.main); }

}  // namespace sofie
