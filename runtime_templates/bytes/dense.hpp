// The matrix product of quantised numbers.
#pragma once

#include "runtime_templates/bytes/tiles.hpp"

namespace sofie_runtime {

template <class Y, class X>
SOFIE_NOINLINE void byte_dense(Worker& worker, const ProductShape& shape, const Rows<Y>& y, const Rows<const X>& a,
                               const std::int32_t* zero_point, const float* packed, const Requantisation& how) {
  ByteRows rows{{reinterpret_cast<const std::uint8_t*>(a.data), a.stride, 1}, shape.depth};
  rows.is_streamed = a.stride == shape.depth;
  multiply_bytes(worker, shape, y, {rows, std::is_signed_v<X>, *zero_point}, packed, how);
}

}  // namespace sofie_runtime
