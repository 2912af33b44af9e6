// Loads each weight file once per process, however many Sessions use it.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace sofie_runtime {

/// Files are told apart by their contents, so one that has been rewritten is loaded anew. The weights are freed with
/// their last Session. Each GPU has its own.
template <class Weights, class File>
std::shared_ptr<const Weights> shared_weights(const std::string& path, const char* fingerprint, int device = 0) {
  struct Loaded {
    std::uint64_t hash;
    int device;
    std::weak_ptr<const Weights> weights;
  };
  static std::mutex mutex;
  static std::vector<Loaded> loaded;

  File file(path);
  file.expect_fingerprint(fingerprint);
  const std::uint64_t hash = file.content_hash();
  const std::lock_guard<std::mutex> lock(mutex);
  Loaded* vacant = nullptr;
  for (Loaded& entry : loaded) {
    auto weights = entry.weights.lock();
    if (weights && entry.hash == hash && entry.device == device) return weights;
    if (!weights) vacant = &entry;
  }
  auto weights = std::make_shared<const Weights>(file);
  (vacant != nullptr ? *vacant : loaded.emplace_back()) = {hash, device, weights};
  return weights;
}

}  // namespace sofie_runtime
