// Writes a file so that a failure leaves no part of it, and does not touch the file that it would replace.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace sofie::cli {

/// Holds the bytes under a temporary name beside their destination. Staging all files before committing any keeps a
/// full disk from replacing only some of them. Failures are std::system_errors that name the destination.
class StagedFile {
 public:
  /// A symbolic link is followed. A device or a pipe cannot be replaced, and is written at once.
  StagedFile(std::filesystem::path destination, std::string_view bytes);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { discard(); }

  void commit();

 private:
  void discard() noexcept;
  [[noreturn]] void fail(std::error_code error);

  std::filesystem::path destination_, temporary_;
};

struct OutputFile {
  std::filesystem::path path;
  std::string_view bytes;
};

/// Stages all, and then commits them in order. A signal that ends the process meanwhile leaves all as they were, or all
/// written, and no temporary file. No other thread may be running.
void write_together(const std::vector<OutputFile>& files);

}  // namespace sofie::cli
