// Attention has a query in each lane. A plane is a list of such vectors: one for each feature, or for each key.
#pragma once

#include "runtime_templates/kernels/map.hpp"
#include "runtime_templates/simd/transpose.hpp"

namespace sofie_runtime::attention_detail {

/// The planes that go through the kernels together, at most.
inline constexpr int most_planes = 3;
inline constexpr Index most_queries = most_planes * 16;

/// Makes a plane of a part of a matrix, with a vector for each column. Further lanes repeat the last row.
/// It may write up to a square more.
struct ToPlane {
  template <class V, class T>
  SOFIE_INLINE static void run(NumberOf<V>* plane, const Grid<const T>* whole, Range rows, Range columns) {
    const Grid<const T> x{&(*whole)(rows.first, columns.first), whole->stride, whole->step};
    const Index queries = rows.last - rows.first, length = columns.last - columns.first;
    if (x.step != 1 || length < V::lanes / 4) {
      for (Index i = 0; i < length; ++i)
        for (Index lane = 0; lane < V::lanes; ++lane)
          plane[i * V::lanes + lane] = convert<NumberOf<V>>(x(lesser(lane, queries - 1), i));
      return;
    }
    for (Index i = 0; i < length; i += V::lanes) {
      V square[V::lanes];
      if (queries == V::lanes && i + V::lanes <= length) {
        SOFIE_UNROLL
        for (int lane = 0; lane < V::lanes; ++lane)
          square[lane] = map_detail::load_as_floats<V>(x.data + lane * x.stride + i, V::lanes);
      } else {
        NumberOf<V>* const staged = plane + i * V::lanes;
        for (Index lane = 0; lane < V::lanes; ++lane)
          map_detail::load_as_floats<V>(&x(lesser(lane, queries - 1), i), lesser(V::lanes, length - i))
              .store(staged + lane * V::lanes);
        SOFIE_UNROLL
        for (int lane = 0; lane < V::lanes; ++lane) square[lane] = V::load(staged + lane * V::lanes);
      }
      transpose_square(square);
      SOFIE_UNROLL
      for (int k = 0; k < V::lanes; ++k) square[k].store(plane + (i + k) * V::lanes);
    }
  }
};

/// The reverse, for a plane that has room for whole squares. It overwrites the plane.
struct FromPlane {
  template <class V>
  SOFIE_INLINE static void run(Rows<NumberOf<V>> y, NumberOf<V>* plane, Index queries, Index length) {
    for (Index i = 0; i < length; i += V::lanes, plane += V::lanes * V::lanes) {
      V square[V::lanes];
      SOFIE_UNROLL
      for (int k = 0; k < V::lanes; ++k) square[k] = V::load(plane + k * V::lanes);
      transpose_square(square);
      SOFIE_UNROLL
      for (int k = 0; k < V::lanes; ++k) square[k].store(plane + k * V::lanes);
      for (Index lane = 0; lane < queries; ++lane)
        store_some(y[lane] + i, V::load(plane + lane * V::lanes), lesser(V::lanes, length - i));
    }
  }
};

/// In each plane, vector i of y is the sum over k of a(i, k) times vector k of x.
template <class T>
struct PlaneProduct {
  Rows<T> y;
  Rows<const T> x;
  Grid<const T> a;
  Index rows, depth;
  bool continues;  ///< The sums start from y, rather than from zero.
};

/// The order is that of product/tiles.hpp. The last tile repeats the last row, into up to 7 further vectors.
template <int planes>
struct Tiles {
  template <class V>
  SOFIE_INLINE static void run(const PlaneProduct<NumberOf<V>>* product) {
    constexpr int height = V::registers >= 32 || planes == 1 ? 8 : 12 / planes;
    const PlaneProduct<NumberOf<V>> p = *product;
    for (Index first = 0; first < p.rows; first += height) {
      const auto place = [&](int i) { return p.y[i % planes] + (first + i / planes) * V::lanes; };
      V sums[height * planes];
      const NumberOf<V>* factors[height];
      SOFIE_UNROLL
      for (int r = 0; r < height; ++r) factors[r] = &p.a(lesser(first + r, p.rows - 1), 0);
      if (p.continues) {
        SOFIE_UNROLL
        for (int i = 0; i < height * planes; ++i) sums[i] = V::load(place(i));
      } else {
        SOFIE_UNROLL
        for (V& sum : sums) sum = 0.0F;
      }
      const NumberOf<V>*x = p.x.data, *const end = x + p.depth * V::lanes;
      for (Index k = 0; x != end; x += V::lanes, k += p.a.step) {
        V queries[planes];
        SOFIE_UNROLL
        for (int v = 0; v < planes; ++v) queries[v] = V::load(x + v * p.x.stride);
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) {
          const V factor = factors[r][k];
          SOFIE_UNROLL
          for (int v = 0; v < planes; ++v) sums[r * planes + v] = fma(factor, queries[v], sums[r * planes + v]);
        }
      }
      SOFIE_UNROLL
      for (int i = 0; i < height * planes; ++i) sums[i].store(place(i));
    }
  }
};

/// Narrow vectors do with fewer planes, for the sake of compile time.
template <class V>
inline constexpr int planes_of = sizeof(V) < 32 && V::registers < 32 ? 1 : most_planes;

template <class V, int planes = planes_of<V>>
SOFIE_INLINE void multiply_planes([[maybe_unused]] Index count, const PlaneProduct<NumberOf<V>>& product) {
  if constexpr (planes > 1) {
    if (count < planes) return multiply_planes<V, planes - 1>(count, product);
  }
  V::template call<Tiles<planes>>(&product);
}

}  // namespace sofie_runtime::attention_detail
