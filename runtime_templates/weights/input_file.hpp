// A binary file that is read piece by piece, and its hash. Errors leave the file's name to the caller.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

class InputFile {
 public:
  InputFile() = default;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (file_) std::fclose(file_);
  }

  /// Call once, before anything else.
  void open(const std::string& path) {
    file_ = std::fopen(path.c_str(), "rb");
    const long end = file_ && std::fseek(file_, 0, SEEK_END) == 0 ? std::ftell(file_) : -1;
    if (end < 0) fail(std::string("cannot open it: ") + std::strerror(errno));
    size_ = static_cast<std::uint64_t>(end);
  }

  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, std::uint64_t bytes, void* destination) {
    if (bytes == 0) return;
    if (std::fseek(file_, static_cast<long>(offset), SEEK_SET) != 0 ||
        std::fread(destination, 1, bytes, file_) != bytes)
      fail(std::string("cannot read it: ") + (std::feof(file_) ? "it ends early" : std::strerror(errno)));
  }

  /// Tells apart files that differ by accident; it is not cryptographic.
  std::uint64_t hash() {
    // Independent lanes keep the multiplier busy. A block stays in the cache.
    constexpr std::size_t lane_count = 8, block_words = 8192;
    std::uint64_t lanes[lane_count] = {1, 2, 3, 4, 5, 6, 7, 8};
    std::vector<std::uint64_t> block(block_words);
    for (std::uint64_t offset = 0; offset < size_; offset += 8 * block_words) {
      const std::uint64_t bytes = size_ - offset < 8 * block_words ? size_ - offset : 8 * block_words;
      if (bytes < 8 * block_words) std::memset(block.data(), 0, 8 * block_words);
      read(offset, bytes, block.data());
      for (std::size_t word = 0; 8 * word < bytes; word += lane_count)
        for (std::size_t lane = 0; lane < lane_count; ++lane) lanes[lane] = mix(lanes[lane] ^ block[word + lane]);
    }
    std::uint64_t result = mix(size_);
    for (const std::uint64_t lane : lanes) result = mix(result ^ lane);
    return result;
  }

 private:
  /// SplitMix64's finaliser: a bijection in which every bit affects every other.
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::FILE* file_ = nullptr;
  std::uint64_t size_ = 0;
};

}  // namespace sofie_runtime
