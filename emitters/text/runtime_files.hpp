// The text of runtime_templates/, embedded into sofie-gen by cmake/embed_runtime.cmake.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sofie {

/// From a path such as "runtime_templates/core/base.hpp" to that file's text.
const std::map<std::string, std::string_view>& runtime_files();

}  // namespace sofie
