// The products of Winograd's method with --precision bf16. Only F(2, 3) keeps enough digits for them.
#pragma once

#include "runtime_templates/coded/pairs.hpp"
#include "runtime_templates/window/winograd.hpp"

namespace sofie_runtime {

/// For an even number of channels. A processor that multiplies no pairs gains nothing by rounding, and keeps floats.
struct BFloatPoints {
  static PointProducts on(const Worker& worker) {
    return multiplies_pairs(worker) ? PointProducts{2, pack, round, multiply} : FloatPoints::on(worker);
  }

 private:
  static void pack(const Worker& worker, Index depth, Index columns, float* packed, Grid<const float> b) {
    pack_bfloat<float, 0>(worker, depth, columns, packed, {0, depth}, {0, columns}, b);
  }
  static void round(float* plane, Index count) { round_in_place(plane, 1, count); }
  static void multiply(const Worker& /*worker*/, Index rows, Index columns, const Rows<float>& y, const Left& a,
                       const float* packed, const Finish& finish) {
    multiply_pair_tiles(rows, columns, y, a, packed, finish);
  }
};

}  // namespace sofie_runtime
