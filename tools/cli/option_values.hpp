// Reads the values of options. What is malformed gives a UsageError, or nothing if the result is optional.
#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <vector>

#include "tools/cli/command_line.hpp"

namespace sofie::cli {

std::string checked_name(const std::string& name);
std::string default_name(const std::filesystem::path& model);

std::optional<std::int64_t> parse_size(const std::string& text);
/// "1,3,height,?". An empty text is a scalar.
std::optional<std::vector<onnx::DeclaredDim>> parse_shape(const std::string& text);
std::optional<std::string> parse_file(const std::string& text);
onnx::CustomOperator parse_declaration(const std::string& text);

/// The place of the last '=', since ONNX names may hold any character.
std::size_t last_equals(const std::string& assignment);
/// A path may hold '=' too, as in pt=20/x.npy. So this is the first one that an existing file follows, if any does.
std::size_t equals_before_file(const std::string& assignment);

template <class T>
std::map<std::string, T> parse_assignments(const std::vector<std::string>& assignments, const char* option,
                                           const char* form, std::optional<T> (*parse)(const std::string&),
                                           std::size_t (*find_equals)(const std::string&) = last_equals) {
  std::map<std::string, T> values;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = find_equals(assignment);
    const bool has_name = equals != 0 && equals != std::string::npos;
    const std::optional<T> value = has_name ? parse(assignment.substr(equals + 1)) : std::nullopt;
    if (!value) throw UsageError(fmt::format("{} '{}' is not of the form {}", option, assignment, form));
    const std::string name = assignment.substr(0, equals);
    if (!values.emplace(name, *value).second) throw UsageError(fmt::format("{} gives '{}' twice", option, name));
  }
  return values;
}

}  // namespace sofie::cli
