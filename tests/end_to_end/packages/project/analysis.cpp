#include <cstdio>

#include "scale_v1.hxx"

int main() {
  const float x[] = {1, 10};
  SOFIE_scale_v1::Session session;
  const auto [y] = session.run({x, {1, 2}});
  std::printf("%g %g\n", y[0], y[1]);
}
