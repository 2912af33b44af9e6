// Many matrix products of one shape, which one launch does together.
#pragma once

#include "runtime_templates/cuda/launch.hpp"
#include "runtime_templates/cuda/limits.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime::gpu {

/// How far each operand lies from that of the first product, in elements.
struct Offsets {
  Index y = 0, a = 0, b = 0, addend = 0, bias = 0;
};

struct BatchAxis {
  Index count = 1;
  Offsets step = {};
};

/// The default is a single product.
struct Batch {
  BatchAxis axes[most_batch_axes] = {};

  Index size() const {
    Index count = 1;
    for (const BatchAxis& axis : axes) count *= axis.count;
    return count;
  }

  SOFIE_INLINE Offsets offsets(Index product) const {
    Offsets sum;
    SOFIE_UNROLL
    for (int i = most_batch_axes - 1; i >= 0; --i) {
      if (axes[i].count == 1) continue;
      const Index n = product % axes[i].count;
      const Offsets& step = axes[i].step;
      sum = {sum.y + n * step.y, sum.a + n * step.a, sum.b + n * step.b, sum.addend + n * step.addend,
             sum.bias + n * step.bias};
      product /= axes[i].count;
    }
    return sum;
  }
};

/// For sizes that a kernel or a library keeps in 32 bits. It leaves room for rounding up to a tile.
inline int as_int(Index size) {
  if (size > 0x7fff0000) fail("a size of {} is too large for a CUDA kernel", {size});
  return static_cast<int>(size);
}

}  // namespace sofie_runtime::gpu
