// Tells, without reading all of a file, that it is still the same.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

// Before gcc 9, <filesystem> needs a library of its own.
#if !defined(_GLIBCXX_RELEASE) || _GLIBCXX_RELEASE >= 9
#include <chrono>
#include <filesystem>
#endif

namespace sofie_runtime {

class FileStamp {
 public:
  FileStamp() = default;
  explicit FileStamp(const std::string& path) {
#if !defined(_GLIBCXX_RELEASE) || _GLIBCXX_RELEASE >= 9
    namespace fs = std::filesystem;
    std::error_code no_name, no_size, no_time;
    const auto now = fs::file_time_type::clock::now();
    const fs::path name = fs::canonical(path, no_name);
    const std::uintmax_t size = fs::file_size(name, no_size);
    const fs::file_time_type written = fs::last_write_time(name, no_time);
    if (no_name || no_size || no_time) return;

    // A second change within one tick of the file system's clock would leave the time as it is.
    const auto time = written.time_since_epoch();
    const bool has_whole_seconds = (time % std::chrono::seconds(1)).count() == 0;
    is_settled_ = written < now - std::chrono::milliseconds(has_whole_seconds ? 2000 : 10);
    facts_.append(reinterpret_cast<const char*>(name.c_str()), name.native().size() * sizeof(fs::path::value_type));
    facts_ += ' ' + std::to_string(size) + ' ' + std::to_string(static_cast<std::int64_t>(time.count()));
    add_samples(path, size);
#else
    static_cast<void>(path);
#endif
  }

  /// Whether an equal stamp, taken later, shows that the file has not changed.
  bool is_settled() const { return is_settled_; }
  bool operator==(const FileStamp& other) const { return facts_ == other.facts_; }

 private:
  /// Archives and copies may give a retrained model's file the old one's time. But sofie-gen's files have a hash of
  /// their values at the start or the end, and those of other programs will differ nearly everywhere.
  void add_samples(const std::string& path, std::uintmax_t size) {
    constexpr std::uintmax_t count = 8, bytes = 512;
    std::ifstream file;
    file.rdbuf()->pubsetbuf(nullptr, 0);
    file.open(path, std::ios::binary);
    for (std::uintmax_t i = 0; i < count; ++i) {
      char sample[bytes];
      const std::uintmax_t offset = size <= count * bytes ? i * bytes : (size - bytes) * i / (count - 1);
      file.seekg(static_cast<std::streamoff>(offset)).read(sample, bytes);
      facts_.append(sample, static_cast<std::size_t>(file.gcount()));
    }
  }

  std::string facts_;
  bool is_settled_ = false;
};

}  // namespace sofie_runtime
