#include "tools/cli/staged_file.hpp"

#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <utility>

namespace sofie::cli {
namespace {

namespace fs = std::filesystem;

std::error_code write_file(const fs::path& path, const char* mode, std::string_view bytes) {
  std::FILE* const file = std::fopen(path.string().c_str(), mode);
  if (!file) return {errno, std::generic_category()};
  const int write_error = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() ? 0 : errno;
  const int close_error = std::fclose(file) == 0 ? 0 : errno;
  return {write_error != 0 ? write_error : close_error, std::generic_category()};
}

}  // namespace

StagedFile::StagedFile(fs::path destination, std::string_view bytes) : destination_(std::move(destination)) {
  std::error_code unknown;  // What hides the file's status stops the writing too, and is reported then.
  const fs::file_status status = fs::status(destination_, unknown);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    if (const std::error_code error = write_file(destination_, "wb", bytes)) fail(error);
    return;
  }
  if (fs::exists(status) && fs::is_symlink(destination_)) destination_ = fs::canonical(destination_);
  temporary_ = destination_.parent_path() / (".sofie-gen-" + std::to_string(std::random_device{}()));
  if (const std::error_code error = write_file(temporary_, "wbx", bytes)) fail(error);
}

void StagedFile::commit() {
  if (temporary_.empty()) return;
  std::error_code error;
  fs::rename(temporary_, destination_, error);
  if (error) fail(error);
  temporary_.clear();
}

void StagedFile::discard() noexcept {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void StagedFile::fail(std::error_code error) {
  discard();
  throw std::system_error(error, "cannot write '" + destination_.string() + "'");
}

}  // namespace sofie::cli
