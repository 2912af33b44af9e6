// The source of all randomness in a Session: the SplitMix64 sequence. The random operators hash each of its numbers
// with their elements' positions.
#pragma once

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/session/counter.hpp"

namespace sofie_runtime {

inline constexpr std::uint64_t random_step = 0x9e3779b97f4a7c15;

SOFIE_PORTABLE inline std::uint64_t random_key(std::uint64_t state) {
  std::uint64_t key = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
  key = (key ^ key >> 27) * 0x94d049bb133111eb;
  return key ^ key >> 31;
}

/// Threads that share it never draw the same key.
class RandomSequence {
 public:
  void seed(std::uint64_t value) { state_.set(value); }
  /// Returns the new state.
  std::uint64_t advance() { return state_.add(random_step) + random_step; }
  std::uint64_t next() { return random_key(advance()); }

 private:
  Counter state_;
};

}  // namespace sofie_runtime
