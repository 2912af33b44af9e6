// What the compiler and the CUDA kernels must agree on. It is plain C++.
#pragma once

namespace sofie_runtime::gpu {

/// Of the products that one launch does together.
inline constexpr int most_batch_axes = 3;

/// The layers of a chain, and their columns.
inline constexpr int longest_chain = 8, widest_chain = 256;

}  // namespace sofie_runtime::gpu
