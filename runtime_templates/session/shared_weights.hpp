// Loads each weight file once per process, however many Sessions use it.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime_templates/weights/file_stamp.hpp"
#include "runtime_templates/weights/input_file.hpp"

namespace sofie_runtime {

/// Files are told apart by their contents, so one that has been rewritten is loaded anew. The weights are freed with
/// their last Session. Each GPU has its own.
template <class Weights, class File>
class SharedWeights {
 public:
  using Pointer = std::shared_ptr<const Weights>;

  static Pointer load(const std::string& path, const char* fingerprint, int device = 0) {
    SharedWeights& all = instance();
    const std::lock_guard<std::mutex> lock(all.mutex_);
    constexpr int most_attempts = 3;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      const FileStamp stamp(path);
      const auto is_unchanged = [&](const Loaded& entry) { return entry.stamp.is_settled() && entry.stamp == stamp; };
      if (Pointer known = all.find(device, is_unchanged)) return known;
      File file(path);
      const Read read = all.read(file, fingerprint, device);
      // Otherwise the weights may be half old and half new.
      if (FileStamp(path) == stamp) return all.keep(read, device, stamp);
    }
    fail(place_of(path) + ": it keeps changing while it is being read");
  }

  static Pointer load(Blob bytes, const char* fingerprint, int device = 0) {
    File file(bytes);
    SharedWeights& all = instance();
    const std::lock_guard<std::mutex> lock(all.mutex_);
    return all.keep(all.read(file, fingerprint, device), device, FileStamp());
  }

 private:
  struct Read {
    std::uint64_t hash;
    Pointer weights;
  };
  struct Loaded {
    std::uint64_t hash;
    int device;
    FileStamp stamp;
    std::weak_ptr<const Weights> weights;
  };

  static SharedWeights& instance() {
    static SharedWeights all;
    return all;
  }

  template <class Matches>
  Pointer find(int device, const Matches& matches) const {
    for (const Loaded& entry : loaded_)
      if (entry.device == device && matches(entry))
        if (Pointer weights = entry.weights.lock()) return weights;
    return nullptr;
  }

  Read read(File& file, const char* fingerprint, int device) const {
    file.expect_fingerprint(fingerprint);
    const std::uint64_t hash = file.content_hash();
    const Pointer known = find(device, [&](const Loaded& entry) { return entry.hash == hash; });
    return {hash, known ? known : std::make_shared<const Weights>(file)};
  }

  /// Equal files share their weights, but each has an entry for its stamp.
  Pointer keep(const Read& read, int device, const FileStamp& stamp) {
    Loaded* place = nullptr;
    for (Loaded& entry : loaded_) {
      const Pointer weights = entry.weights.lock();
      if (weights == read.weights && !stamp.is_settled()) return weights;
      if (!weights) place = &entry;
    }
    (place != nullptr ? *place : loaded_.emplace_back()) = {read.hash, device, stamp, read.weights};
    return read.weights;
  }

  std::mutex mutex_;
  std::vector<Loaded> loaded_;
};

}  // namespace sofie_runtime
