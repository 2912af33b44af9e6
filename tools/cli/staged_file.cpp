#include "tools/cli/staged_file.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <deque>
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

/// What hides a file's status stops the writing too, and is reported then.
bool is_device_or_pipe(const fs::path& path) {
  std::error_code unknown;
  return fs::is_other(path, unknown);
}

/// Keeps the signals that would end the process waiting until it is destroyed.
class HeldSignals {
 public:
  HeldSignals() {
    pthread_sigmask(SIG_SETMASK, nullptr, &outer_);
    sigset_t mask = outer_;
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGXFSZ}) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      if (action.sa_handler != SIG_DFL || sigismember(&outer_, number) != 0) continue;
      held_.push_back(number);
      sigaddset(&mask, number);
    }
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &outer_, nullptr); }

  bool has_one_waiting() const {
    sigset_t waiting;
    sigpending(&waiting);
    return std::ranges::any_of(held_, [&](int number) { return sigismember(&waiting, number) != 0; });
  }

 private:
  sigset_t outer_{};
  std::vector<int> held_;
};

}  // namespace

void write_together(const std::vector<OutputFile>& files) {
  // A pipe may keep its writer waiting, and the user must be able to interrupt that.
  for (const OutputFile& file : files)
    if (is_device_or_pipe(file.path)) StagedFile(file.path, file.bytes).commit();

  const HeldSignals signals;
  std::deque<StagedFile> staged;
  for (const OutputFile& file : files) {
    if (!is_device_or_pipe(file.path)) staged.emplace_back(file.path, file.bytes);
    if (signals.has_one_waiting()) return;
  }
  for (StagedFile& file : staged) file.commit();
}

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
