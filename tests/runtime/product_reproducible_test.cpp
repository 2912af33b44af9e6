// The matrix product on each instruction set that this machine has, and the reference routines' BLAS contract.
#include <cmath>
#include <vector>

#include "runtime_templates/product/dense.hpp"
#include "runtime_templates/product/reference.hpp"
#include "tests/support/catch.hpp"

using namespace sofie_runtime;

namespace {

std::vector<float> fractions(Index count, float seed) {
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values) value = (seed = std::fmod(seed * 7.31F + 0.17F, 2.0F)) < 0.5F ? 0 : seed - 1.2F;
  return values;
}

}  // namespace

TEST_CASE("every tile shape gives the bits of one chain of fused multiply-adds") {
  const Index depth = 19, rows = GENERATE(1, 2, 5, 7, 8, 17), columns = GENERATE(1, 16, 23, 47, 64, 150);
  const std::vector<float> a = fractions(rows * depth, 0.3F), b = fractions(depth * columns, 0.7F);
  const std::vector<float> bias = fractions(columns, 1.1F), addend = fractions(rows * columns, 1.3F);
  // One more column shows any write past the end of a row.
  std::vector<float> expected(rows * (columns + 1), 9);
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column) {
      float sum = 0;
      for (Index k = 0; k < depth; ++k) sum = std::fma(a[row * depth + k], b[k * columns + column], sum);
      expected[row * (columns + 1) + column] = std::fmin(sum + bias[column] + addend[row * columns + column], 1.0F);
    }

  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (isa > best_isa()) continue;
    Worker worker;
    worker.isa = isa;
    std::vector<float> packed(packed_size(depth, columns)), y(expected.size(), 9);
    pack_weights(worker, depth, columns, packed.data(), {b.data(), columns, 1});
    dense(worker, {rows, depth, columns}, {y.data(), columns + 1}, {a.data(), depth, 1}, packed.data(),
          {bias.data(), {addend.data(), columns}, -no_limit, 1});
    CHECK(y == expected);
  }
}

TEST_CASE("Gemm_Ref keeps the contract of sgemm") {
  // A is 2 by 3 and B is 3 by 2, in columns that are four apart. Their product is {{22, 28}, {49, 64}}.
  const float a[] = {1, 4, 0, 0, 2, 5, 0, 0, 3, 6}, a_transposed[] = {1, 2, 3, 0, 4, 5, 6};
  const float b[] = {1, 3, 5, 0, 2, 4, 6}, b_transposed[] = {1, 2, 0, 0, 3, 4, 0, 0, 5, 6};
  const int two = 2, three = 3, four = 4;
  const char transa = GENERATE('N', 't'), transb = GENERATE('n', 'T');
  const auto gemm = [&](float alpha, float beta, std::vector<float> c) {
    Gemm_Ref(&transa, &transb, &two, &two, &three, &alpha, transa == 'N' ? a : a_transposed, &four,
             transb == 'n' ? b : b_transposed, &four, &beta, c.data(), &three);
    return c;
  };
  CHECK(gemm(2, -1, {1, 2, 7, 3, 4}) == std::vector<float>{43, 96, 7, 53, 124});
  CHECK(gemm(1, 0, {NAN, NAN, 7, NAN, NAN}) == std::vector<float>{22, 49, 7, 28, 64});
}

TEST_CASE("Axpy_Ref walks backwards for a negative increment") {
  const float x[] = {1, 2, 3}, alpha = 2;
  const int count = 3, backwards = -1, every_other = 2;
  std::vector<float> y{10, 0, 20, 0, 30};
  Axpy_Ref(&count, &alpha, x, &backwards, y.data(), &every_other);
  CHECK(y == std::vector<float>{16, 0, 24, 0, 32});
}
