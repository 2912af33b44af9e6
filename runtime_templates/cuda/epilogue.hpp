// An elementwise function that a product or a convolution applies to each result before it stores it.
//
// Results are numbered as one matrix: the products of a batch lie one below the other, and groups side by side.
#pragma once

#include <utility>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime::gpu {

struct NoEpilogue {
  __device__ float operator()(float result, Index /*row*/, Index /*column*/) const { return result; }
};

/// The operand that is the kernel's own result. Any other is a Grid, whose strides may be 0.
struct OwnResult {};

namespace epilogue_detail {

template <std::size_t position, class X>
struct Operand {
  X x;

  __device__ auto at(float /*result*/, Index row, Index column) const { return x(row, column); }
};

template <std::size_t position>
struct Operand<position, OwnResult> {
  OwnResult x;

  __device__ float at(float result, Index /*row*/, Index /*column*/) const { return result; }
};

template <class F, class... Operands>
struct Epilogue : Operands... {
  F f;

  __device__ __forceinline__ float operator()(float result, Index row, Index column) const {
    return f.apply(static_cast<const Operands&>(*this).at(result, row, column)...);
  }
};

template <class F, std::size_t... positions, class... X>
auto numbered(std::index_sequence<positions...> /*unused*/, F f, X... x) {
  return Epilogue<F, Operand<positions, X>...>{{x}..., f};
}

}  // namespace epilogue_detail

/// f.apply(x...), where `f` is as in cuda/map.hpp.
template <class F, class... X>
auto epilogue(F f, X... x) {
  return epilogue_detail::numbered(std::index_sequence_for<X...>(), f, x...);
}

}  // namespace sofie_runtime::gpu
