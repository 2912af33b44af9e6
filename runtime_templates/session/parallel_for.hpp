// How a program lends its own threads to a Session.
#pragma once

#include <functional>

namespace sofie_runtime {

/// Must call task(0) to task(count - 1), in any order and on any threads, and return when all are done.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

}  // namespace sofie_runtime
