// Tells a forked child from its parent.
#pragma once

#include <cstdlib>

namespace sofie_runtime {

// Declared here, since <unistd.h> would take names such as `read` and `link` from the program.
#if defined(__GLIBC__)
extern "C" int getpid() noexcept;
#elif defined(__unix__) || defined(__APPLE__)
extern "C" int getpid();
#else
inline int getpid() { return 0; }  // Nothing forks here.
#endif

/// Remembers the process that made it.
class Birthplace {
 public:
  bool is_here() const { return process_ == getpid(); }

 private:
  int process_ = getpid();
};

}  // namespace sofie_runtime
