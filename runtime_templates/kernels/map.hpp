// Applies an elementwise function to matrices. The function is a struct with `apply`, whose members are its constants.
//
// The lanes past the end of a row repeat one of its elements, so that they raise no flag of their own.
#pragma once

#include "runtime_templates/core/convert.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/halves.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

namespace map_detail {

template <class V, class T>
inline constexpr bool converts_in_registers = V::lanes > 1 && std::is_integral_v<T> &&
                                              (sizeof(T) < 4 || std::is_same_v<T, std::int32_t>);

template <class V, class T>
SOFIE_INLINE V load_one_by_one(const T* p, Index step, Index count) {
  NumberOf<V> staged[V::lanes];
  V(convert<NumberOf<V>>(*p)).store(staged);
  for (Index i = 1; i < count; ++i) staged[i] = convert<NumberOf<V>>(p[i * step]);
  return V::load(staged);
}

template <class V, class T>
SOFIE_INLINE V load_as_floats(const T* p, Index count) {
  if constexpr (std::is_same_v<T, NumberOf<V>>) {
    return load_padded<V>(p, count);
  } else {
    if constexpr (converts_in_registers<V, T>) {
      if (count == V::lanes) {
        V x;
        load_integers(x, p);
        return x;
      }
    }
    if constexpr (V::lanes > 1 && is_half<T> && !has_doubles<V>) {
      if (count == V::lanes) return load_halves<V>(p);
    }
    return load_one_by_one<V>(p, 1, count);
  }
}

template <class V, class T>
SOFIE_INLINE void store_converted(T* p, const V& x, Index count) {
  if constexpr (std::is_same_v<T, NumberOf<V>>) {
    store_some(p, x, count);
  } else {
    if constexpr (converts_in_registers<V, T>) {
      if (count == V::lanes) return store_integers(x, p);
    }
    if constexpr (V::lanes > 1 && std::is_same_v<T, std::int64_t>) {
      const bool fits_32_bits = lane_bits(bits_less(abs(x), V(0x1p31F))) + 1 == 1U << V::lanes;
      if (count == V::lanes && fits_32_bits) return store_integers(x, p);
    }
    if constexpr (V::lanes > 1 && is_half<T> && !has_doubles<V>) {
      if (count == V::lanes) return store_halves(x, p);
    }
    NumberOf<V> staged[V::lanes];
    x.store(staged);
    for (Index i = 0; i < count; ++i) p[i] = convert<T>(staged[i]);
  }
}

}  // namespace map_detail

// Three kinds of operand differ in how they move along a row, and a fourth in how it finds the row.

template <class T>
struct Dense {
  const T* data;
  Index stride;

  T at(Index i) const { return data[i]; }
  template <class V>
  SOFIE_INLINE V load(Index i, Index count) const {
    return map_detail::load_as_floats<V>(data + i, count);
  }
};

template <class T>
struct Repeated {
  const T* data;
  Index stride;

  T at(Index /*i*/) const { return *data; }
  template <class V>
  SOFIE_INLINE V load(Index /*i*/, Index /*count*/) const {
    return V(convert<NumberOf<V>>(*data));
  }
};

template <class T>
struct Spaced {
  const T* data;
  Index stride, step;

  T at(Index i) const { return data[i * step]; }
  template <class V>
  SOFIE_INLINE V load(Index i, Index count) const {
    if (step == 1) return map_detail::load_as_floats<V>(data + i, count);
    return step == 0 ? V(convert<NumberOf<V>>(*data)) : map_detail::load_one_by_one<V>(data + i * step, step, count);
  }
};

/// As in kernels/gather.hpp, each row's index moves it by `jump` elements.
template <class T>
struct Gathered {
  Rows<const T> table;
  Index jump;
  Rows<const Index> indices;
};

/// The operand without its rows before that one.
template <class X>
SOFIE_INLINE X from_row(X x, Index row) {
  x.data += row * x.stride;
  return x;
}
template <class T>
SOFIE_INLINE Gathered<T> from_row(const Gathered<T>& x, Index row) {
  return {{x.table[row], x.table.stride}, x.jump, {x.indices[row], x.indices.stride}};
}

/// What loads the elements of that row.
template <class X>
SOFIE_INLINE X at_row(const X& x, Index row) {
  return from_row(x, row);
}
template <class T>
SOFIE_INLINE Dense<T> at_row(const Gathered<T>& x, Index row) {
  return {x.table[row] + *x.indices[row] * x.jump, 0};
}

namespace map_detail {

template <class F>
struct Kernel {
  template <class V, class Y, class... X>
  SOFIE_INLINE static void map_row(Index columns, const F& f, Y* y, const X&... x) {
    for_each_vector<V>(columns, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
      store_converted(y + i, f.template apply<V>(x.template load<V>(i, count)...), count);
    });
  }

  template <class V, class Y, class... X>
  SOFIE_INLINE static void run(Index rows, Index columns, F f, Rows<Y> y, X... x) {
    for (; rows > 0; --rows, y.data += y.stride, ((x = from_row(x, 1)), ...))
      map_row<V>(columns, f, y.data, at_row(x, 0)...);
  }
};

}  // namespace map_detail

/// For functions of vectors. Other element types are converted as they are loaded and stored.
template <class F, class Y, class... X>
SOFIE_NOINLINE void map(const Worker& worker, Index rows, Index columns, F f, Rows<Y> y, X... x) {
  dispatch<map_detail::Kernel<F>, NumberOf<F>>(worker.isa, rows, columns, f, y, x...);
}

/// For functions of single elements, of any types.
template <class F, class Y, class... X>
SOFIE_NOINLINE void map_each(Index rows, Index columns, F f, Rows<Y> y, X... x) {
  for (; rows > 0; --rows, y.data += y.stride, ((x.data += x.stride), ...))
    for (Index i = 0; i < columns; ++i) y.data[i] = f.apply(x.at(i)...);
}

}  // namespace sofie_runtime
