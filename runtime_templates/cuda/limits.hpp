// What the compiler and the CUDA kernels must agree on. It is plain C++.
#pragma once

namespace sofie_runtime::gpu {

/// Of the products that one launch does together.
inline constexpr int most_batch_axes = 3;

/// Of the heads that one launch of attention does together.
inline constexpr int most_head_axes = 4;

/// The columns of a chain's layers, and their share of the 4 KiB that a kernel's arguments may take.
inline constexpr int widest_chain = 256, most_layer_bytes = 4000;

}  // namespace sofie_runtime::gpu
