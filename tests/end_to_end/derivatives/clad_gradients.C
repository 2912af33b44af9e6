// Run by ROOT: prints what Clad makes of functions that call doInfer. test_root.py has the models.
#include <Math/CladDerivator.h>

#include <cstdio>

#include "fixed.hxx"
#include "rows.hxx"

/// The loop writes y twice, and x reaches the total by a second way too.
float twice(const SOFIE_fixed::Session& session, const float* x) {
  float total = x[0];
  float y[2] = {};
  for (int turn = 1; turn <= 2; ++turn) {
    doInfer(session, x, y);
    total += turn * y[0] + 0.5F * y[1];
  }
  return total;
}

const SOFIE_rows::Session rows;

/// Neither the Session nor the indices have an adjoint here.
float with_sizes(const std::int64_t* picks, float a, float b) {
  float x[2] = {a, b};
  float y[1] = {};
  doInfer(rows, 2, x, 1, picks, y);
  return a * y[0];
}

void clad_gradients() {
  const SOFIE_fixed::Session session;
  const float x[2] = {3, 5};
  float gradient[2] = {100, 0};
  clad::gradient(twice, "x").execute(session, x, gradient);
  std::printf("twice: %g %g\n", gradient[0], gradient[1]);

  const std::int64_t picks[1] = {1};
  float by_a = 0, by_b = 0;
  clad::gradient(with_sizes, "a, b").execute(picks, 3, 5, &by_a, &by_b);
  std::printf("with_sizes: %g %g\n", by_a, by_b);
  std::printf("forward: %g\n", clad::differentiate(with_sizes, "b").execute(picks, 3, 5));
}
