// The products of Winograd's method with --precision bf16. Only F(2, 3) keeps enough digits for them.
#pragma once

#include "runtime_templates/coded/pairs.hpp"
#include "runtime_templates/window/winograd.hpp"

namespace sofie_runtime {

/// For parts of 3 taps and an even number of channels. A processor that multiplies no pairs gains nothing by rounding,
/// and keeps floats and their larger tiles.
struct BFloatPoints {
  static bool suit(const Worker& worker) { return multiplies_pairs(worker); }
  static constexpr int side(int /*planned*/) { return 2; }
  static PointProducts products() { return {2, pack, round, multiply}; }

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
