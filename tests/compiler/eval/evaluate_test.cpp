// What importers cannot reach. The end-to-end tests cover the rest, with --evaluator.
#include "compiler/eval/evaluate.hpp"

#include "compiler/ir/build.hpp"
#include "tests/support/catch.hpp"

namespace sofie {
namespace {

using Numbers = std::vector<double>;

struct EvaluatedGraph {
  Graph graph;

  Value floats(const Ints& shape, const Numbers& values) {
    return constant(graph, Tensor::from_doubles(DType::f32, shape, values));
  }

  Numbers numbers_of(Value value) {
    graph.main.results = {value};
    return evaluate(graph, {})[0].doubles();
  }
};

}  // namespace

TEST_CASE_METHOD(EvaluatedGraph, "a product adds its bias and its addend, and then clamps") {
  const Value a = floats({2, 1}, {1, 2}), b = floats({1, 2}, {3, -4});
  const Value bias = floats({2}, {1, 2}), addend = floats({2, 2}, {0, 3, 5, 0});
  const op::Finish finish{.has_bias = true, .has_addend = true, .low = 0, .high = 10};
  CHECK(numbers_of(graph.add(op::MatMul{finish}, {a, b, bias, addend}, addend.type())) == Numbers{4, 1, 10, 0});
  CHECK(numbers_of(graph.add(op::MatMul{{.has_addend = true}}, {a, b, addend}, addend.type())) ==
        Numbers{3, -1, 11, -8});
}

TEST_CASE_METHOD(EvaluatedGraph, "a normalisation brings each row to mean 0 and variance 1") {
  CHECK(numbers_of(normalize(floats({2, 2}, {1, 5, 9, 3}), 1, 0)) == Numbers{-1, 1, 1, -1});
}

TEST_CASE_METHOD(EvaluatedGraph, "a fused map runs over several chunks, whatever the widths of its terms") {
  constexpr int size = 2500;
  Expr expr;
  const int position = expr.add_operand(0, DType::i64), low_byte = expr.add({Fn::cast, DType::u8, {position}});
  const int real = expr.add({Fn::cast, DType::f32, {expr.add({Fn::bit_cast, DType::i8, {low_byte}})}});
  expr.add({Fn::add, DType::f32, {real, expr.add_constant(Tensor::scalar(DType::f32, 0.5))}});

  Numbers expected;
  for (int i = 0; i < size; ++i) expected.push_back(static_cast<std::int8_t>(i) + 0.5);
  CHECK(numbers_of(graph.add(op::Map{expr}, {iota(graph, size)}, Type{DType::f32, {size}})) == expected);
}

}  // namespace sofie
