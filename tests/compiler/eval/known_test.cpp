#include "compiler/eval/known.hpp"

#include "compiler/eval/evaluate.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/ir/graph.hpp"
#include "tests/support/catch.hpp"

namespace sofie {
namespace {

struct Fixture {
  Graph graph;
  Known known{Known::Parameters::opaque};
  Dim n = Dim::symbol("n");
  Value x = graph.add_argument(graph.main, {DType::f32, {n}});

  Value parameter(double value) {
    return graph.add(op::Parameter{"w", Tensor::scalar(DType::f32, value)}, {}, Type{DType::f32, {}});
  }
};

}  // namespace

TEST_CASE_METHOD(Fixture, "shape arithmetic folds into Dims") {
  const Value shape = from_dims(graph, {n, 6, 4});
  const Value picked = gather(shape, from_dims(graph, {-1, 0}), 0);
  const Value size = unsqueeze(reduce(shape, Reduction::product, {0}), 0);
  const Value joined = cast(concat({picked, size / 3, from_dims(graph, {-1})}, 0), DType::i32);
  CHECK(known.dims(where(equal(joined, -1), 1, joined)) == Dims{4, n, 8 * n, 1});
  CHECK(!known.tensor(joined));
  CHECK(!known.dims(cast(sum(x, {0}), DType::i64)));
}

TEST_CASE_METHOD(Fixture, "an extent that is constant gives a tensor, though its neighbours are symbols") {
  const Value root = sqrt(pick(cast(from_dims(graph, {n, 16}), DType::f32), 0, 1));
  CHECK(known.tensor(root) == Tensor::scalar(DType::f32, 4));
}

TEST_CASE_METHOD(Fixture, "Dims agree with the evaluator on signs, rounding and zero divisors") {
  const Value a = from_dim(graph, n - 9), b = from_dim(graph, n - 5), real = cast(a, DType::f32);
  const auto whole = [](Value value) { return cast(value, DType::i64); };
  graph.main.results = {a / b,
                        a / -2,
                        apply(Fn::remainder, {a, b}),
                        apply(Fn::modulo, {a, b}),
                        abs(a) * apply(Fn::sign, {b}),
                        less(a, 0) ^ greater(b, 0),
                        whole(real * 1.5 + 0.25),
                        whole(floor(real / 3)),
                        whole(apply(Fn::ceil, {real / -0.75})),
                        less(real * 0.5, 1.25)};
  for (std::int64_t size = 0; size < 20; ++size) {
    const std::vector<Tensor> expected = evaluate(graph, {Tensor(DType::f32, {size})});
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(size, i);
      const Dim dim = known.dims(graph.main.results[i]).value()[0];
      CHECK(dim.substitute([&](const Dim&) { return size; }) == expected[i].int_at(0));
    }
  }
}

TEST_CASE_METHOD(Fixture, "float arithmetic that rounds is not followed") {
  const Value real = from_dim(graph, n, DType::f32);
  CHECK(!known.dims(cast(real * 0.1, DType::i64)));
  CHECK(!known.dims(cast(real / 7 * 7, DType::i64)));
}

TEST_CASE_METHOD(Fixture, "only the parameters behind an answer are pinned") {
  const Value used = parameter(2), spared = parameter(3);
  const Value extent = cast(used, DType::i64) * from_dim(graph, n);
  CHECK(!known.dims(extent));

  Known pinning(Known::Parameters::pinned);
  CHECK(!pinning.tensor(sum(x, {0}) * spared));
  CHECK(pinning.dims(extent) == Dims{2 * n});
  CHECK(used.node().is<op::Constant>());
  CHECK(spared.node().is<op::Parameter>());
}

TEST_CASE_METHOD(Fixture, "huge tensors, failing checks and random numbers are left to the run") {
  CHECK(!known.tensor(sum(full(graph, {DType::f32, {1 << 29}}, 1), {0})));
  CHECK(!known.tensor(check_index(from_dim(graph, 3), 3)));
  CHECK(!known.dims(check_index(from_dim(graph, n), 3)));
  CHECK(!known.tensor(random_key(graph)));
}

TEST_CASE_METHOD(Fixture, "a chain may be deeper than the call stack") {
  constexpr int depth = 30000;
  Value count = pick(from_dims(graph, {n, 0}), 0, 1);
  for (int i = 0; i < depth; ++i) count = count + 1;
  CHECK(known.dims(count) == Dims{depth});
}

}  // namespace sofie
