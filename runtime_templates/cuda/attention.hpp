// softmax(q k + mask) v for a batch of heads, with the bits of kernels/attention.hpp.
//
// A block takes 16 queries of one head, whose scores never leave shared memory. If there are too many keys for that,
// the two products and the softmax are launched one after the other.
#pragma once

#include "runtime_templates/cuda/dense.hpp"
#include "runtime_templates/cuda/memory.hpp"
#include "runtime_templates/cuda/softmax.hpp"

namespace sofie_runtime::gpu {

namespace attention_detail {

using namespace tile_detail;

inline constexpr int most_keys = 256, block_queries = 16, slab_keys = 16;

// In both, the threads of a query are one team of cuda/rows.hpp.
using Wide = Tile<block_queries, 64, slab_keys, 1, 4>;
using Slim = Tile<block_queries, 16, slab_keys, 1, 1>;

struct Heads {
  MatrixLines q, k, v;
  int depth;
  Rows<float> y;
  Rows<const float> mask;
  bool drops_nans;
  Batch batch;
};

/// Laid out as the left side of the second product.
struct Scores {
  Slab<block_queries, slab_keys> slabs[most_keys / slab_keys];

  /// Of the calling thread's query.
  __device__ float& operator[](Index key) {
    return slabs[key / slab_keys].at[key % slab_keys][threadIdx.x / team_size];
  }
};

/// The rest of the last slab is zero.
__device__ inline void find_scores(Scores& scores, const Heads& heads, Place place) {
  const Index query = place.row + threadIdx.x / team_size;
  for (place.column = 0; place.column < heads.k.count; place.column += Wide::Across::lines) {
    Sums<Wide> sums = {};
    multiply<Wide>(sums, heads.q, heads.k, heads.depth, place);
    SOFIE_UNROLL
    for (int j = 0; j < Wide::Across::mine; ++j) {
      const Index key = place.column + Wide::Across::line(threadIdx.x % team_size, j);
      const bool exists = query < heads.q.count && key < heads.k.count;
      const float mask = exists && heads.mask.data != nullptr ? heads.mask[query][place.offsets.addend + key] : 0.0F;
      scores[key] = exists ? sums[0][j] + mask : 0.0F;
    }
    __syncthreads();
  }
}

template <class T>
__device__ void weigh_values(const Scores& weights, const Heads& heads, const Place& place) {
  __shared__ Slab<T::Across::lines, slab_keys> slab;
  const Index query = place.row + threadIdx.x / team_size;
  const int keys = static_cast<int>(heads.k.count);
  for (Index first = 0; first < heads.v.count; first += T::Across::lines) {
    MatrixLines::Reader<T::Across::lines, slab_keys, T::threads> values(heads.v, place.offsets.values, first);
    Sums<T> sums = {};
    values.fetch(heads.v, 0, keys);
    for (int key = 0; key < keys; key += slab_keys) {
      values.deliver(heads.v, slab);
      __syncthreads();
      values.fetch(heads.v, key + slab_keys, keys);
      accumulate<T>(sums, weights.slabs[key / slab_keys], slab, keys - key);
      __syncthreads();
    }
    SOFIE_UNROLL
    for (int j = 0; j < T::Across::mine; ++j) {
      const Index column = first + T::Across::line(threadIdx.x % team_size, j);
      // As after any product, -0 becomes +0.
      if (query < heads.q.count && column < heads.v.count) heads.y[query][place.offsets.y + column] = sums[0][j] + 0.0F;
    }
  }
}

template <class T>
__global__ void __launch_bounds__(T::threads) attention_kernel(const __grid_constant__ Heads heads) {
  __shared__ Scores scores;
  const auto blocks_per_head = static_cast<unsigned>(ceil_div(heads.q.count, block_queries));
  const Place place{Index{blockIdx.x % blocks_per_head} * block_queries, 0,
                    heads.batch.offsets(blockIdx.x / blocks_per_head)};
  find_scores(scores, heads, place);
  softmax_row<false>(
      RowThreads<1>{heads.k.count}, [&](Index key) { return Scalar(scores[key]); },
      [&](Index key, float weight) { scores[key] = heads.drops_nans && std::isnan(weight) ? 0.0F : weight; });
  weigh_values<T>(scores, heads, place);
}

struct DropNans {
  float* weights;

  __device__ void operator()(Index i) const {
    if (std::isnan(weights[i])) weights[i] = 0;
  }
};

}  // namespace attention_detail

/// k is [depth, keys]. In the batch, q, k and the mask step as `a`, `b` and `addend`. With `drops_nans`, weights that
/// are NaN count as 0. Only with many keys does it use `scratch`.
inline void attention(cudaStream_t stream, AttentionShape shape, Rows<float> y, Grid<const float> q,
                      Grid<const float> k, Grid<const float> v, Rows<const float> mask, bool drops_nans,
                      const Batch& batch, Memory& scratch) {
  using namespace attention_detail;
  if (shape.keys <= most_keys) {
    const Heads heads{{q.data, shape.queries, q.stride, q.step},
                      {k.data, shape.keys, k.step, k.stride},
                      {v.data, shape.columns, v.step, v.stride},
                      as_int(shape.depth),
                      y,
                      mask,
                      drops_nans,
                      batch};
    const auto kernel = shape.columns > 2 * Slim::Across::lines ? attention_kernel<Wide> : attention_kernel<Slim>;
    return launch(stream, batch.size() * ceil_div(shape.queries, block_queries), Wide::threads, kernel, heads);
  }

  Batch scoring = batch, weighing = batch;
  Index size = shape.queries * shape.keys;
  for (int i = 0; i < 3; size *= batch.axes[i++].count) {
    scoring.axes[i].step.y = size;
    weighing.axes[i].step = {batch.axes[i].step.y, size, batch.axes[i].step.values};
  }
  float* const scores = scratch.take<float>(size);
  dense(stream, {shape.queries, shape.depth, shape.keys}, {scores, shape.keys}, q, k, {nullptr, mask}, scoring);
  softmax<false>(stream, size / shape.keys, shape.keys, {scores, shape.keys}, {scores, shape.keys});
  if (drops_nans) for_each(stream, size, DropNans{scores});
  dense(stream, {shape.queries, shape.keys, shape.columns}, y, {scores, shape.keys, 1}, v, {}, weighing);
}

}  // namespace sofie_runtime::gpu
