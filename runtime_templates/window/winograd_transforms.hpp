// The one-dimensional transforms of Winograd's F(m, 3), which makes m outputs of a 3-tap filter from m + 2 products.
#pragma once

#include "runtime_templates/simd/dispatch.hpp"

namespace sofie_runtime {

template <int m>
struct Winograd;

/// At the points 0, 1, -1 and infinity.
template <>
struct Winograd<2> {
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
struct Winograd<4> {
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

  template <class V>
  SOFIE_INLINE static void output(const V (&p)[6], V (&y)[4]) {
    const V even_a = p[1] + p[2], odd_a = p[1] - p[2], even_b = p[3] + p[4], odd_b = p[3] - p[4];
    y[0] = p[0] + even_a + even_b;
    y[1] = fma(V(a), odd_a, V(b) * odd_b);
    y[2] = fma(V(aa), even_a, V(bb) * even_b);
    y[3] = fma(V(aa * a), odd_a, fma(V(bb * b), odd_b, p[5]));
  }
};

/// What a tap contributes to the transformed filter at a point: Lagrange's interpolation, or the leading coefficient.
template <int m>
constexpr double filter_share(int point, int tap) {
  if (point == m + 1) return tap == 2 ? 1 : 0;
  const double x = Winograd<m>::points[point];
  double share = tap == 0 ? 1 : tap == 1 ? x : x * x;
  for (int other = 0; other <= m; ++other)
    if (other != point) share /= x - Winograd<m>::points[other];
  return share;
}

}  // namespace sofie_runtime
