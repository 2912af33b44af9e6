// Tells without reading a file that it is still the same, on systems that say when a file last changed.
#pragma once

#include <cstdint>
#include <string>

#if defined(__linux__) || defined(__APPLE__)
#include <sys/stat.h>

#include <ctime>
#endif

namespace sofie_runtime {

class FileStamp {
 public:
  FileStamp() = default;
  explicit FileStamp([[maybe_unused]] const std::string& path) {
#if defined(__linux__) || defined(__APPLE__)
    struct timespec now {};
    struct stat status {};
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || stat(path.c_str(), &status) != 0) return;
#if defined(__APPLE__)
    const struct timespec written = status.st_mtimespec, changed = status.st_ctimespec;
#else
    const struct timespec written = status.st_mtim, changed = status.st_ctim;
#endif
    constexpr std::uint64_t second = 1000000000;
    const auto count = [](const struct timespec& moment) {
      return static_cast<std::uint64_t>(moment.tv_sec) * second + static_cast<std::uint64_t>(moment.tv_nsec);
    };
    device_ = static_cast<std::uint64_t>(status.st_dev);
    node_ = static_cast<std::uint64_t>(status.st_ino);
    size_ = static_cast<std::uint64_t>(status.st_size);
    written_ = count(written);
    changed_ = count(changed);
    // A second change within one tick of the file system's clock would leave the times as they are.
    const std::uint64_t tick = changed.tv_nsec == 0 ? 2 * second : second / 100;
    is_settled_ = changed_ + tick < count(now);
#endif
  }

  bool is_settled() const { return is_settled_; }
  /// Whether the file of a `later` stamp is sure to have the bytes that this one had.
  bool vouches_for(const FileStamp& later) const {
    return is_settled_ && is_same_file(later) && !is_rewritten_in(later) && changed_ == later.changed_;
  }
  /// Replacing a file by another does not count, since whoever has it open reads on in the old one.
  bool is_rewritten_in(const FileStamp& later) const {
    return is_same_file(later) && (size_ != later.size_ || written_ != later.written_);
  }

 private:
  bool is_same_file(const FileStamp& other) const { return device_ == other.device_ && node_ == other.node_; }

  std::uint64_t device_ = 0, node_ = 0, size_ = 0, written_ = 0, changed_ = 0;
  bool is_settled_ = false;
};

}  // namespace sofie_runtime
