// What the passes and the planner may assume about the code that will run the model.
#pragma once

namespace sofie {

struct Target {
  bool tuned_products = true;  ///< Otherwise products are gemm and axpy, and convolutions are im2col and a product.
  bool plain_loops = false;    ///< Nothing is done for speed that would make the steps harder to follow.
  bool reproducible = false;   ///< No algorithm may be used that another target would not share.
  bool threads = false;
  bool gpu = false;              ///< Its kernels read weights as they are, and each step is one launch.
  bool spares_finishes = false;  ///< Fusion leaves alone the sums and clamps that a product may yet take over.
  bool as_written = false;       ///< No rewrite may change the order or the rounding of the arithmetic.
};

}  // namespace sofie
