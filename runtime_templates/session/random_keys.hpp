// The source of all randomness in a Session.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The SplitMix64 sequence. The random operators hash each of its numbers with their elements' positions.
struct RandomKeys {
  std::uint64_t state = 0;

  SOFIE_PORTABLE std::uint64_t next() {
    std::uint64_t key = state += 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return key ^ key >> 31;
  }
};

}  // namespace sofie_runtime
