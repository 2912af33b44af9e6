// Several small dense layers in one launch, with the bits of cuda/dense.hpp.
//
// A block takes a few rows through all the layers and keeps them in shared memory. Weights come straight from the
// cache, so this pays where launches cost more than arithmetic.
#pragma once

#include "runtime_templates/cuda/limits.hpp"
#include "runtime_templates/cuda/slabs.hpp"
#include "runtime_templates/product/finish.hpp"

namespace sofie_runtime::gpu {

/// Its depth is the width of the layer before it.
struct Layer {
  Index columns = 0;
  Grid<const float> weights = {nullptr, 0, 0};
  Finish finish = {};
};

namespace chain_detail {

inline constexpr int block_rows = 16, threads = 256;
using Activations = Slab<block_rows, widest_chain>;

struct Chain {
  Index rows;
  int depth, length;
  Rows<float> y;
  Grid<const float> x;
  Layer layers[longest_chain];
};

/// One column of four rows.
__device__ inline void multiply(float (&sums)[4], const Activations& from, int depth, const Layer& layer, int row,
                                int column) {
  const float* weight = &layer.weights(0, column);
  // Loading several weights before the first is used hides the cache's latency.
  constexpr int steps = 16;
  for (int first = 0; first < depth; first += steps) {
    float weights[steps];
    SOFIE_UNROLL
    for (int k = 0; k < steps; ++k, weight += layer.weights.stride)
      weights[k] = first + k < depth ? __ldg(weight) : 0.0F;
    SOFIE_UNROLL
    for (int k = 0; k < steps; ++k) {
      if (first + k >= depth) break;
      float x[4];
      unpack(x, *reinterpret_cast<const float4*>(&from.at[first + k][row]));
      SOFIE_UNROLL
      for (int r = 0; r < 4; ++r) sums[r] = __fmaf_rn(x[r], weights[k], sums[r]);
    }
  }
}

template <class Job>
__global__ void __launch_bounds__(threads) chain_kernel(const __grid_constant__ Job chain) {
  __shared__ Activations activations[2];
  const Index first_row = Index{blockIdx.x} * block_rows;
  const int rows = static_cast<int>(lesser(chain.rows - first_row, block_rows)), quads = (rows + 3) / 4;
  int depth = chain.depth;
  for (int i = threadIdx.x; i < 4 * quads * depth; i += threads)
    activations[0].at[i % depth][i / depth] = i / depth < rows ? chain.x(first_row + i / depth, i % depth) : 0.0F;

  for (int n = 0; n < chain.length; ++n) {
    __syncthreads();
    const Layer& layer = chain.layers[n];
    const int columns = static_cast<int>(layer.columns);
    for (int i = threadIdx.x; i < quads * columns; i += threads) {
      const int row = i / columns * 4, column = i % columns;
      float sums[4] = {};
      multiply(sums, activations[n % 2], depth, layer, row, column);
      const Scalar bias = layer.finish.bias_at<Scalar>(column, 1);
      SOFIE_UNROLL
      for (int r = 0; r < 4; ++r) {
        if (row + r >= rows) break;
        sums[r] = layer.finish.after_bias(Scalar(sums[r]) + bias, first_row + row + r, column, 1).raw;
        if (n + 1 == chain.length) chain.y[first_row + row + r][column] = sums[r];
      }
      *reinterpret_cast<float4*>(&activations[(n + 1) % 2].at[column][row]) = {sums[0], sums[1], sums[2], sums[3]};
    }
    depth = columns;
  }
}

}  // namespace chain_detail

/// Takes x[rows, depth] through the layers into y. No width may exceed `widest_chain`.
template <int length>
void dense_chain(cudaStream_t stream, Index rows, Index depth, Rows<float> y, Grid<const float> x,
                 const Layer (&layers)[length]) {
  using namespace chain_detail;
  static_assert(length <= longest_chain);
  Chain chain{rows, static_cast<int>(depth), length, y, x, {}};
  Index width = depth;
  for (int n = 0; n < length; ++n) {
    chain.layers[n] = layers[n];
    width = greater(width, layers[n].columns);
  }
  require(width <= widest_chain, "a layer of width {} is too wide for a chain", {width});
  launch(stream, ceil_div(rows, block_rows), threads, chain_kernel<Chain>, chain);
}

}  // namespace sofie_runtime::gpu
