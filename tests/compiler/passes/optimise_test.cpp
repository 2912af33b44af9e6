// Each test shows that a rule fires, by the steps that are left, and that the evaluator's results stay the same.
#include "compiler/passes/optimise.hpp"

#include <cmath>
#include <random>

#include "compiler/eval/evaluate.hpp"
#include "compiler/ir/build.hpp"
#include "compiler/plan/plan.hpp"
#include "tests/support/catch.hpp"

using namespace sofie;

namespace {

using Names = std::vector<std::string>;

/// Each symbol is 5 in the comparison.
class Example {
 public:
  Value input(const Shape& shape, DType type = DType::f32) {
    inputs_.push_back(numbers(shape, type));
    return graph_.add_argument(graph_.main, {type, shape});
  }
  Value weights(const Shape& shape, DType type = DType::f32) { return constant(graph_, numbers(shape, type)); }

  Names steps(const Values& results) {
    graph_.main.results = results;
    const std::vector<Tensor> before = evaluate(graph_, inputs_);
    declined = optimise(graph_, target);
    const std::vector<Tensor> after = evaluate(graph_, inputs_);
    for (std::size_t i = 0; i < before.size(); ++i)
      CHECK_THAT(after[i].doubles(), Catch::Matchers::Approx(before[i].doubles()).margin(1e-4).epsilon(1e-5));

    program = plan({&graph_}, target, false)[0];
    Names names;
    for_each_step(program.run.steps, [&](const Step& step) {
      if (step.does<action::Copy>()) names.emplace_back("copy");
      if (step.does<action::Compute>() && !step.computes<op::Require>()) names.emplace_back(name_of(step.node->op));
    });
    return names;
  }

  const Dim n = Dim::symbol("n"), edges = Dim::symbol("edges");
  Target target;
  std::vector<std::string> declined;
  Program program;

 private:
  Tensor numbers(const Shape& shape, DType type) {
    Ints extents;
    for (const Dim& extent : shape) extents.push_back(extent.constant().value_or(5));
    std::vector<double> values(Tensor(type, extents).size());
    for (double& value : values)
      value = is_float(type) ? static_cast<double>(random_() % 200) / 101 - 1 : static_cast<double>(random_() % 5);
    return Tensor::from_doubles(type, extents, values);
  }

  Graph graph_;
  std::vector<Tensor> inputs_;
  std::mt19937 random_{7};
};

Value convolve(Value x, Value weights) {
  const auto axis = [&](int i) { return with_same_padding({3}, x.dim(i), OddPadding::after); };
  return to_channels_first(conv(to_channels_last(x), weights, {axis(2), axis(3)}, 1));
}

}  // namespace

TEST_CASE_METHOD(Example, "bias, batch normalisation and ReLU end inside the product") {
  const Value y = matmul(input({n, 6}), weights({6, 4})) + weights({4});
  CHECK(steps({relu((y - weights({4})) * weights({4}) + weights({4}))}) == Names{"matmul"});
}

TEST_CASE_METHOD(Example, "a product that is also an output keeps its value, and the rule says so") {
  const Value y = matmul(input({n, 6}), weights({6, 4}));
  CHECK(steps({y, relu(y)}) == Names{"matmul", "map"});
  CHECK_THAT(declined.at(0), ContainsSubstring("the product is also used"));
}

TEST_CASE_METHOD(Example, "transposes cancel across a residual block") {
  const Value first = relu(convolve(input({1, 2, 4, 4}), weights({3, 3, 2, 3})));
  const Value second = relu(convolve(first, weights({3, 3, 3, 3})) + first);
  CHECK(steps({sum(second, {2, 3})}) == Names{"conv", "conv", "reduce"});
}

TEST_CASE_METHOD(Example, "maps fuse across a reshape that several of them read") {
  const Value y = matmul(input({6}), weights({6, 4}));
  CHECK(steps({where(less(y, 0), y * 0.1, y)}) == Names{"matmul", "map"});
}

TEST_CASE_METHOD(Example, "the long forms of layer normalisation and softmax are one step each") {
  const Value x = input({n, 6}), deviation = x - unsqueeze(mean(x, {1}), 1);
  const Value y =
      deviation / sqrt(mean(apply(Fn::pow, {deviation, 2}), {1}, Keep::axes) + 1e-5) * weights({6}) + weights({6});
  const Value powers = exp(y - reduce(y, Reduction::maximum, {1}, Keep::axes));
  CHECK(steps({powers / sum(powers, {1}, Keep::axes)}) == Names{"row_program", "softmax"});
}

TEST_CASE_METHOD(Example, "a GELU keeps its factor of one half from the next layer") {
  const Value x = matmul(input({n, 4}), weights({4, 8})) + weights({8});
  steps({matmul(x * (apply(Fn::erf, {x / std::sqrt(2.0)}) + 1) * 0.5, weights({8, 20}))});
  for_each_step(program.run.steps, [&](const Step& step) {
    if (const auto* map = step.computes<op::Map>()) CHECK(to_string(map->expr) == "gelu($0)");
  });
}

TEST_CASE_METHOD(Example, "any normalisation over the last axis is one step") {
  const Value x = input({2, n, 24});
  const auto row_mean = [](Value y) { return mean(y, {-1}, Keep::axes); };
  const std::function<Value()> spellings[] = {
      [&] { return normalize(x, 2, 1e-5) * weights({24}); },
      [&] { return x * (1 / sqrt(row_mean(x * x) + 1e-6)) * weights({24}); },
      [&] {  // Flax
        const Value variance = maximum(row_mean(x * x) - row_mean(x) * row_mean(x), 0);
        return (x - row_mean(x)) * (weights({24}) / sqrt(variance + 1e-6)) + weights({24});
      },
      [&] {  // Keras
        const Value deviation = x - row_mean(x),
                    scale = 1 / sqrt(row_mean(deviation * deviation) + 1e-3) * weights({24});
        return x * scale + (weights({24}) - row_mean(x) * scale);
      },
      [&] { return x / at_least(sqrt(sum(x * x, {-1}, Keep::axes)), 1e-12); },
      [&] {
        const Value powers = exp(x) * input({2, 1, 24}) * input({2, 1, 24}) + 2;
        return powers / sum(powers, {-1}, Keep::axes);
      },
      [&] { return x - log(sum(exp(x), {-1}, Keep::axes)); },
      [&] {
        return sqrt(sum(x * x, {-1}) + abs(input({2, n})));
      }};
  CHECK(steps({spellings[GENERATE(range(0, 8))]()}) == Names{"row_program"});
}

TEST_CASE_METHOD(Example, "a mean along the other axis is no layer normalisation") {
  const Value x = input({6, 6}), deviation = x - unsqueeze(mean(x, {0}), 1);
  CHECK(steps({deviation / sqrt(mean(deviation * deviation, {1}, Keep::axes) + 1e-5)}).front() == "reduce");
}

TEST_CASE_METHOD(Example, "an edge network's first product is taken per node") {
  const Value x = input({n, 4});
  const Value ends = concat({gather(x, input({edges}, DType::i64), 0), gather(x, input({edges}, DType::i64), 0)}, 1);
  const Names names = steps({matmul(ends, weights({8, 3}))});
  CHECK(std::count(names.begin(), names.end(), "matmul") == 2);
  for_each_step(program.run.steps, [&](const Step& step) {
    if (step.computes<op::MatMul>()) CHECK(step.node->types[0].shape[0] == n);
  });
}

TEST_CASE_METHOD(Example, "an edge network's last product is taken per node, after whole rows are scattered") {
  const Value messages = matmul(tanh(matmul(input({edges, 3}), weights({3, 4}))), weights({4, 6})) + weights({6});
  const Value ends = broadcast_to(input({edges, 1}, DType::i64), messages.shape());
  const Names names = steps({scatter_elements(full_like(input({n, 6}), 0), ends, messages, 0, Reduction::sum)});
  CHECK(std::count(names.begin(), names.end(), "scatter") == 2);  // The second counts each node's biases.
  for_each_step(program.run.steps, [&](const Step& step) {
    if (step.computes<op::MatMul>() && step.node->types[0].shape[1] == 6) CHECK(step.node->types[0].shape[0] == n);
  });
}

TEST_CASE_METHOD(Example, "a set network's last product is taken per set") {
  const Value hidden = relu(matmul(input({2, n, 3}), weights({3, 4})));
  CHECK(steps({sum(matmul(hidden, weights({4, 6})), {1})}) == Names{"matmul", "reduce", "matmul"});
}

TEST_CASE_METHOD(Example, "raw inputs are not summed before their product") {
  CHECK(steps({sum(matmul(input({n, 4}), weights({4, 6})), {0})}) == Names{"matmul", "reduce"});
  CHECK_THAT(declined.at(0), ContainsSubstring("could lose their differences"));
}

TEST_CASE_METHOD(Example, "two linear layers become one, unless the first is a bottleneck") {
  const std::int64_t between = GENERATE(2, 8);
  const Value hidden = matmul(input({n, 6}), weights({6, between})) + weights({between});
  CHECK(steps({matmul(hidden, weights({between, 6})) + weights({6})}) == Names(between == 2 ? 2 : 1, "matmul"));
}

TEST_CASE_METHOD(Example, "a batch normalisation after the activation goes into the next layer") {
  const Value hidden = relu(matmul(input({n, 6}), weights({6, 4})));
  const Value normalised = (hidden - weights({4})) * weights({4}) + weights({4});
  CHECK(steps({matmul(normalised, weights({4, 3})) + weights({3})}) == Names{"matmul", "matmul"});
}

TEST_CASE_METHOD(Example, "raw inputs are centred before their product") {
  CHECK(steps({matmul(input({n, 4}) - weights({4}), weights({4, 3}))}) == Names{"map", "matmul"});
}

TEST_CASE_METHOD(Example, "maps read long rows through their indices") {
  const std::int64_t columns = GENERATE(4, 32);
  const Value ends = input({edges}, DType::i64), rows = gather(input({n, columns}), ends, 0);
  const Names names = steps({exp(rows), tanh(rows)});
  CHECK(std::count(names.begin(), names.end(), "gather") == (columns == 4 ? 1 : 0));
}

TEST_CASE_METHOD(Example, "nearest neighbours need no full matrix of distances") {
  const Value points = input({n, 3}), differences = unsqueeze(points, 1) - unsqueeze(points, 0);
  CHECK(steps({top_k(sum(differences * differences, {2}), 1, 2, false).values}).back() == "top_k");
  for (const Buffer& buffer : program.buffers)
    if (buffer.kind == Buffer::Kind::scratch && buffer.slot >= 0) CHECK_FALSE(exact_div(buffer.size, n * n));
}

TEST_CASE_METHOD(Example, "attention is one step, with its heads split and joined by strides") {
  const auto heads = [&] { return swap_axes(split_axis(input({2, n, 16}), 2, {2, 8}), 1, 2); };
  const Value q = heads(), k = heads(), v = heads();
  const Value attended = softmax(matmul(q, swap_axes(k, 2, 3)) / 3 + input({2, 1, 1, n}), -1);
  const Value y = matmul(where(apply(Fn::is_nan, {attended}), 0, attended), v);
  CHECK(steps({merge_axes(swap_axes(y, 1, 2), 2, 4)}) == Names{"attention"});
}

TEST_CASE_METHOD(Example, "attention with any masks holds nothing for each pair") {
  const Shape batch = GENERATE(Shape{}, Shape{2, 3});
  const auto matrices = [&](Dim rows, Dim columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return input(shape);
  };
  const Value q = matrices(n, 8), k = matrices(8, n), v = matrices(n, 4), positions = iota(q.graph(), n);
  const Value distance = unsqueeze(positions, 1) - positions, is_near = greater_equal(distance, 0) & less(distance, 3);
  const Value capped = tanh(matmul(q, k) / 5) * 5 + matrices(n, n);
  const Value scores = where(is_near & less(input({n}), 0.9), capped, -1e9);
  const Names names = steps({matmul(softmax(scores, -1), v)});
  CHECK(names.back() == "attention");
  for (const Buffer& buffer : program.buffers)
    if (buffer.kind != Buffer::Kind::input) CHECK_FALSE(exact_div(buffer.size, n * n));
}

TEST_CASE_METHOD(Example, "attention is one step, however its axes are arranged on the way") {
  const Value q = input({2, n, 3, 4}), k = input({2, edges, 4}), v = input({2, edges, 6});
  const Value rows = merge_axes(q, 1, 3), mask = input({2, 1, n, edges});
  const bool has_keys_first = GENERATE(false, true);
  const Value products =
      has_keys_first ? swap_axes(matmul(k, swap_axes(rows, 1, 2)) / 3, 1, 2) : matmul(rows, swap_axes(k, 1, 2));
  const Value weights = softmax(swap_axes(split_axis(products, 1, {n, 3}), 1, 2) + mask, -1);
  const bool has_groups_first = GENERATE(false, true);
  const Names names = steps({matmul(merge_axes(has_groups_first ? weights : swap_axes(weights, 1, 2), 1, 3), v)});
  CHECK(std::ranges::count(names, "attention") == 1);
}

TEST_CASE_METHOD(Example, "heads that share the columns of a product make no attention") {
  const Value scores = split_axis(matmul(input({n, 4}), input({4, 27})), 1, {9, 3});
  CHECK(steps({matmul(softmax(scores, -1), input({3, 2}))}).back() == "matmul");
}

TEST_CASE_METHOD(Example, "a mask that is cut from a larger one leaves attention whole") {
  const Value q = input({2, n, 8}), k = input({2, 8, n}), v = input({2, n, 8});
  const Value mask = slice(slice(weights({9, 9}), 0, 0, min(n, 9)), 1, 0, min(n, 9));
  CHECK(steps({matmul(softmax(matmul(q, k) / 3 + mask, -1), v)}) == Names{"attention"});
}

TEST_CASE_METHOD(Example, "attention is found behind a shift by the maximum, and beside a shared product") {
  const Value q = input({n, 8}), k = input({8, n}), v = input({n, 8}), bias = matmul(v, k);
  const Value scores = bias + matmul(q, k), peak = reduce(scores, Reduction::maximum, {-1}, Keep::axes);
  const Value shifted = scores - apply(Fn::maximum, {peak, -std::numeric_limits<double>::infinity()});
  CHECK(steps({matmul(softmax(shifted, -1), v), bias}) == Names{"matmul", "attention"});
}

TEST_CASE_METHOD(Example, "a window and a bias by distance read the positions once each") {
  const Value q = input({n, 8}), k = input({8, n}), v = input({n, 8}), positions = iota(q.graph(), n);
  const Value distance = unsqueeze(positions, 1) - positions, is_near = greater_equal(distance, 0) & less(distance, 3);
  const Value scores = where(swap_axes(is_near, 0, 1), matmul(q, k) - cast(distance, DType::f32) * 0.25, -1e9);
  CHECK(steps({matmul(softmax(scores, -1), v)}).back() == "attention");
  for (const Buffer& buffer : program.buffers) CHECK_FALSE(exact_div(buffer.size, n * n));
  const Values& operands = program.run.steps.back().node->inputs;
  CHECK(std::set<Value>(operands.begin(), operands.end()).size() == operands.size());
}

TEST_CASE_METHOD(Example, "a row program does not grow without bound") {
  const Value x = input({n, 20});
  Value y = x - sum(x, {-1}, Keep::axes);
  for (int i = 0; i < 150; ++i) y = y * x + x;
  CHECK(steps({y}).size() > 1);
}

TEST_CASE_METHOD(Example, "attention takes in a function of its weights") {
  const Value q = input({2, n, 8}), k = input({2, 8, n}), v = input({2, n, 8});
  CHECK(steps({matmul(tanh(softmax(matmul(q, k), -1)) * input({n}), v)}) == Names{"attention"});
}

TEST_CASE_METHOD(Example, "attention that stays apart says why") {
  const Value q = input({2, n, 8}), k = input({2, 8, n}), v = input({2, n, 8});
  CHECK(steps({matmul(floor(softmax(matmul(q, k), -1) * 4), v)}).back() == "matmul");
  CHECK_THAT(declined.at(0), ContainsSubstring("it reaches a rounding or a quantiser"));
}

TEST_CASE_METHOD(Example, "a mask whose length is checked only by the second product leaves attention whole") {
  const Value q = input({2, n, 8}), k = input({2, 8, n}), v = input({2, n, 8}), mask = input({2, 1, edges});
  const Value weights = with_dim(softmax(matmul(q, k) + mask, -1), -1, n, "the weights");
  CHECK(steps({matmul(weights, v)}).back() == "attention");
}

TEST_CASE_METHOD(Example, "dimensions that are checked to be equal need no broadcast") {
  const Value a = input({n, 4}), b = input({edges, 4});
  steps({concat({a, b}, 1), a + b});
  for (const int output : program.outputs) CHECK(program.buffers[output].size.symbols().size() == 1);
}

TEST_CASE_METHOD(Example, "products write straight into a concatenation") {
  const Value x = input({n, 4});
  CHECK(steps({concat({matmul(x, weights({4, 8})), matmul(x, weights({4, 9}))}, 1)}) == Names{"matmul", "matmul"});
}

TEST_CASE_METHOD(Example, "without kernels for bytes, a product is cut up only if floats could not hold its sums") {
  target.kernels = Kernels::blas;
  const std::int64_t depth = GENERATE(258, 259);
  const Value a = cast(input({n, depth}, DType::u8), DType::i32), b = cast(input({depth, 2}, DType::u8), DType::i32);
  const Names names = steps({matmul(a, b)});
  CHECK(std::count(names.begin(), names.end(), "matmul") == (depth == 258 ? 1 : 2));
}

TEST_CASE_METHOD(Example, "indices are checked only if they may be out of range") {
  const std::int64_t rows = GENERATE(511, 512);
  const Value bytes = cast(input({n}, DType::u8), DType::i64);
  const Names names = steps({gather(input({rows, 3}), bytes * 2 + 1, 0)});
  CHECK(std::ranges::count(names, "check_index") == (rows == 512 ? 0 : 1));
}

TEST_CASE_METHOD(Example, "a sum of indices that may wrap around is checked") {
  const Value wrapped = cast(minimum(input({n}, DType::u8), 9) - 1 + 1, DType::i64);
  CHECK(std::ranges::count(steps({gather(input({10}), wrapped, 0)}), "check_index") == 1);
}

TEST_CASE_METHOD(Example, "a product with one-hot rows is a gather") {
  const Value positions = unsqueeze(input({n}, DType::i64) * 2 - 2, 1);
  const Value rows = cast(equal(positions, iota(positions.graph(), {1, 5}, 1)), DType::f32);
  CHECK(steps({matmul(rows, weights({5, 3}))}).back() == "gather");
}

TEST_CASE_METHOD(Example, "a loop's own counter, weights and product of its inputs leave it") {
  const Value x = input({n, 2, 4});
  Graph& graph = x.graph();
  const Values initial{from_dim(graph, less(0, n), DType::boolean), scalar(graph, DType::i32, 0), weights({4, 16}),
                       input({2, 16})};
  const Values results = loop_while(graph, Bounds().high, initial, [&](const Dim&, const Values& carried) {
    const Value count = carried[1] + 1, state = tanh(carried[3] * matmul(gather(x, carried[1], 0), carried[2]));
    return Iteration{{less(count, from_dim(graph, n, DType::i32)), count, carried[2], state}};
  });
  // The product is back in the loop, for a chunk of turns. The map overwrites the state.
  CHECK(steps({results[3]}) == Names{"copy", "loop", "matmul", "map"});
  for (const Buffer& buffer : program.buffers)
    if (buffer.kind == Buffer::Kind::scratch && buffer.slot >= 0) CHECK(buffer.size.bounds().high <= 12 * 16);
}

TEST_CASE_METHOD(Example, "large maps of a loop's inputs join their user in the loop") {
  const Value x = input({n, 16}), factors = exp(unsqueeze(x, 1) * unsqueeze(x, 2));
  const auto decay = [&](const Dim& i, const Values& state) { return Iteration{{state[0] * pick(factors, 0, i)}}; };
  CHECK(steps(loop(x.graph(), n, {input({16, 16})}, decay)) == Names{"copy", "loop", "map"});
}

TEST_CASE_METHOD(Example, "one turn of a stacked result needs no stack, and the first needs no loop") {
  const std::int64_t turn = GENERATE(0, 4);
  const Value x = input({5, 16});
  const Values results = loop(x.graph(), 5, {input({16})}, [&](const Dim& i, const Values& state) {
    const Value next = tanh(state[0] + pick(x, 0, i));
    return Iteration{{next}, {next}};
  });
  CHECK(steps({pick(flip(results[1], 0), 0, 4 - turn)}) == (turn == 0 ? Names{"map"} : Names{"copy", "loop", "map"}));
}

TEST_CASE_METHOD(Example, "heads of a single event are one step for each layer") {
  const Value x = input({1, 6});
  Values heads;
  for (int i = 0; i < 3; ++i)
    heads.push_back(matmul(tanh(matmul(x, weights({6, 4})) + weights({4})), weights({4, 2})) + weights({2}));
  CHECK(steps({concat(heads, 1)}) == Names{"matmul", "map", "matmul"});
}

TEST_CASE_METHOD(Example, "a few heads on many rows stay in the region of their input") {
  const Value x = tanh(input({n, 6}));
  Values heads;
  for (int i = 0; i < 3; ++i) heads.push_back(matmul(x, weights({6, 8})));
  CHECK(std::ranges::count(steps({concat(heads, 1)}), "matmul") == 3);
}
