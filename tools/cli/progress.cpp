#include "tools/cli/progress.hpp"

#include <unistd.h>

#include <cstdio>

namespace sofie::cli {

Progress::Progress(std::string activity) {
  if (isatty(STDERR_FILENO) != 0) counter_ = std::thread(&Progress::count_seconds, this, std::move(activity));
}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    is_finished_ = true;
  }
  finished_.notify_one();
  if (counter_.joinable()) counter_.join();
}

void Progress::count_seconds(const std::string& activity) {
  std::unique_lock lock(mutex_);
  int seconds = 0;
  while (!finished_.wait_for(lock, std::chrono::seconds(1), [this] { return is_finished_; }))
    std::fprintf(stderr, "\r%s... %d s", activity.c_str(), ++seconds);
  if (seconds > 0) std::fputs("\r\033[K", stderr);
}

}  // namespace sofie::cli
