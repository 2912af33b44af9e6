// How the runtime fails: by throwing Error or, in a program without exceptions, by printing the message and aborting.
// No other file of the runtime says `throw` or `catch`.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

#include "runtime_templates/core/macros.hpp"

namespace sofie_runtime {

/// Everything that a Session throws for a bad input or a bad weight file.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)

inline constexpr bool has_exceptions = true;

[[noreturn]] SOFIE_NOINLINE inline void fail(const std::string& message) { throw Error(message); }

/// Puts `place` in front of the message if `work` fails.
template <class Work>
auto within(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(place + ": " + error.what());
  }
}

/// What `work` threw, or null.
template <class Work>
std::exception_ptr attempt(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

#else

inline constexpr bool has_exceptions = false;
inline thread_local const char* failure_place = "";

[[noreturn]] SOFIE_NOINLINE inline void fail(const std::string& message) {
  std::fprintf(stderr, "%s%s\n", failure_place, message.c_str());
  std::abort();
}

template <class Work>
auto within(const std::string& place, const Work& work) {
  const struct Restore {
    const char* outer;
    ~Restore() { failure_place = outer; }
  } restore{failure_place};
  const std::string inner = restore.outer + place + ": ";
  failure_place = inner.c_str();
  return work();
}

template <class Work>
std::exception_ptr attempt(const Work& work) {
  work();
  return nullptr;
}

#endif

}  // namespace sofie_runtime
