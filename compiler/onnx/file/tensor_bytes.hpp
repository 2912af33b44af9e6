// Turns the bytes of a tensor, as ONNX lays them out, into a Tensor of its storage type.
#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/ir/tensor.hpp"
#include "compiler/onnx/file/element_type.hpp"

namespace sofie::onnx {

/// The width of one element in the file. Throws where `storage_type` does.
int bits_of(ElementType type);

/// Checks a shape without allocating for it: a damaged file may claim any size.
std::int64_t checked_count(const Ints& shape);

/// `bytes` are little-endian, with narrow elements packed from the lowest bit up. Throws unless they fill `shape`.
Tensor decode_bytes(ElementType type, const Ints& shape, std::string_view bytes);
/// For narrow elements that start every `pitch` bits.
Tensor decode_bytes(ElementType type, const Ints& shape, std::string_view bytes, int pitch);

/// `indices` holds one flat index, or one row of coordinates, for each of `values`. All other elements are zero.
Tensor make_dense(const Tensor& values, const Tensor& indices, const Ints& shape);

}  // namespace sofie::onnx
