// The one-dimensional transforms of Winograd's method with n points, which makes m outputs of n + 1 - m taps.
#pragma once

#include "runtime_templates/simd/dispatch.hpp"

namespace sofie_runtime {

template <int n>
struct Winograd;

/// For an axis that is left as it is.
template <>
struct Winograd<1> {
  template <class V>
  SOFIE_INLINE static void input(const V (&d)[1], V (&t)[1]) {
    t[0] = d[0];
  }

  template <class V>
  SOFIE_INLINE static void output(const V (&p)[1], V (&y)[1]) {
    y[0] = p[0];
  }
};

/// At the points 0, 1, -1 and infinity.
template <>
struct Winograd<4> {
  static constexpr double points[] = {0, 1, -1};

  template <class V>
  SOFIE_INLINE static void input(const V (&d)[4], V (&t)[4]) {
    t[0] = d[2] - d[0];
    t[1] = d[2] + d[1];
    t[2] = d[2] - d[1];
    t[3] = d[3] - d[1];
  }

  template <class V>
  SOFIE_INLINE static void output(const V (&p)[4], V (&y)[2]) {
    y[0] = p[0] + p[1] + p[2];
    y[1] = p[1] - p[2] + p[3];
  }
};

/// At 0, a, -a, b, -b and infinity. Points on either side of 1 lose fewer digits than the usual 1 and 2.
template <>
struct Winograd<6> {
  static constexpr float a = 0.625F, b = 1.5F, aa = a * a, bb = b * b;
  static constexpr double points[] = {0, a, -a, b, -b};

  template <class V>
  SOFIE_INLINE static void input(const V (&d)[6], V (&t)[6]) {
    const V even_a = fma(V(-bb), d[2], d[4]), odd_a = fma(V(-bb), d[1], d[3]);
    const V even_b = fma(V(-aa), d[2], d[4]), odd_b = fma(V(-aa), d[1], d[3]);
    t[0] = fma(V(aa * bb), d[0], fma(V(-aa - bb), d[2], d[4]));
    t[1] = fma(V(a), odd_a, even_a);
    t[2] = fma(V(-a), odd_a, even_a);
    t[3] = fma(V(b), odd_b, even_b);
    t[4] = fma(V(-b), odd_b, even_b);
    t[5] = fma(V(aa * bb), d[1], fma(V(-aa - bb), d[3], d[5]));
  }

  template <class V, int m>
  SOFIE_INLINE static void output(const V (&p)[6], V (&y)[m]) {
    const V even_a = p[1] + p[2], odd_a = p[1] - p[2], even_b = p[3] + p[4], odd_b = p[3] - p[4];
    // Only the last output has a share of the point at infinity.
    const auto term = [&](int i, float power, const V& of_b)
                          SOFIE_INLINE_LAMBDA { return i + 1 == m ? fma(V(power), of_b, p[5]) : V(power) * of_b; };
    y[0] = p[0] + even_a + even_b;
    y[1] = fma(V(a), odd_a, term(1, b, odd_b));
    y[2] = fma(V(aa), even_a, term(2, bb, even_b));
    if constexpr (m > 3) y[3] = fma(V(aa * a), odd_a, term(3, bb * b, odd_b));
  }
};

/// What one of r taps contributes to the filter at one of n points: Lagrange's interpolation, or the leading
/// coefficient.
template <int n>
constexpr double filter_share(Index point, Index tap, Index r) {
  if (point == n - 1) return tap == r - 1 ? 1 : 0;
  const double x = Winograd<n>::points[point];
  double share = 1;
  for (Index i = 0; i < tap; ++i) share *= x;
  for (int other = 0; other < n - 1; ++other)
    if (other != point) share /= x - Winograd<n>::points[other];
  return share;
}

}  // namespace sofie_runtime
