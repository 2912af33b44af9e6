// Shows a terminal what long work is under way. Files and pipes get nothing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace sofie::cli {

/// After a second, stderr has the line "activity... 1 s", which counts on until this is destroyed and then vanishes.
class Progress {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void count_seconds(const std::string& activity);

  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  std::thread counter_;
};

}  // namespace sofie::cli
