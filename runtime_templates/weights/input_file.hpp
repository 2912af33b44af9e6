// A binary file, on disk or in memory, that is read piece by piece, and its hash. Errors leave its name to the caller.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/weights/blob.hpp"

namespace sofie_runtime {

inline std::string place_of(const std::string& path) { return "weight file '" + path + "'"; }
inline std::string place_of(Blob /*bytes*/) { return "the weights in memory"; }

class InputFile {
 public:
  /// Call one of these once, before anything else.
  void open(const std::string& path) {
    stream_.open(path, std::ios::binary | std::ios::ate);
    if (!stream_) fail(std::string("cannot open it: ") + std::strerror(errno));
    size_ = static_cast<std::uint64_t>(static_cast<std::streamoff>(stream_.tellg()));
  }
  void open(Blob bytes) {
    if (bytes.data == nullptr && bytes.size != 0) fail("the pointer to them is null");
    memory_ = static_cast<const char*>(bytes.data);
    size_ = bytes.size;
  }

  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, std::uint64_t bytes, void* destination) {
    if (bytes == 0) return;
    if (offset > size_ || bytes > size_ - offset) fail("cannot read it: it ends early");
    if (memory_ != nullptr)
      std::memcpy(destination, memory_ + offset, static_cast<std::size_t>(bytes));
    else if (!stream_.seekg(static_cast<std::streamoff>(offset))
                  .read(static_cast<char*>(destination), static_cast<std::streamsize>(bytes)))
      fail(std::string("cannot read it: ") + (stream_.eof() ? "it ends early" : std::strerror(errno)));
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

  std::ifstream stream_;  // Unlike std::fseek, it has offsets of 64 bits everywhere.
  const char* memory_ = nullptr;
  std::uint64_t size_ = 0;
};

}  // namespace sofie_runtime
