#include "emitters/text/runtime_text.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

#include "compiler/ir/error.hpp"
#include "compiler/ir/hash.hpp"
#include "emitters/text/runtime_files.hpp"

namespace sofie {

namespace {

const std::string folder = "runtime_templates/";

std::string_view file_text(const std::string& path) {
  const auto found = runtime_files().find(path);
  if (found == runtime_files().end()) throw internal_error("the runtime has no file {}", path);
  return found->second;
}

std::optional<std::string_view> after(std::string_view line, std::string_view prefix) {
  return line.starts_with(prefix) ? std::optional(line.substr(prefix.size())) : std::nullopt;
}

/// The lines that the options leave.
std::vector<std::string_view> chosen_lines(std::string_view text, const std::map<std::string, bool>& options) {
  std::vector<std::string_view> lines;
  std::vector<std::optional<bool>> conditions;  // Empty for one that is left to the user's compiler.
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (const auto option = after(line, "#if SOFIE_GEN_"), negated = after(line, "#if !SOFIE_GEN_");
        option || negated) {
      conditions.emplace_back(options.at(std::string(option ? *option : *negated)) == option.has_value());
      continue;
    }
    if (line.starts_with("#if")) conditions.emplace_back();
    const bool is_ours = !conditions.empty() && conditions.back().has_value();
    if (line == "#endif") conditions.pop_back();
    if (is_ours && line == "#else") conditions.back() = !*conditions.back();
    if (is_ours && (line == "#else" || line == "#endif")) continue;
    if (std::count(conditions.begin(), conditions.end(), std::optional(false)) == 0) lines.push_back(line);
  }
  return lines;
}

std::string guard_for(const std::string& name) {
  std::string guard;
  for (const unsigned char c : name) guard += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  return guard;
}

}  // namespace

RuntimeText::RuntimeText(std::map<std::string, bool> options) : options_(std::move(options)) {
  Hash hash;
  for (const auto& [name, is_on] : options_) hash.add(name).add(is_on ? 1 : 0);
  for (const auto& [path, text] : runtime_files()) hash.add(text);
  name_space_ = "sofie_runtime_" + hash.hex().substr(0, 12);
  included_.insert(folder + "core/macros.hpp");
  macros_ = expand(folder + "core/macros.hpp");
}

void RuntimeText::require(const std::string& file) {
  const std::string name = file.starts_with(folder) ? file.substr(folder.size()) : file;
  if (!included_.insert(folder + name).second) return;
  const std::string text = expand(folder + name), guard = guard_for(name_space_ + "_" + name);
  parts_ += fmt::format("\n#ifndef {0}\n#define {0}\n{1}#endif\n", guard, text);
}

std::string RuntimeText::expand(const std::string& path) {
  constexpr std::string_view own_namespace = "sofie_runtime";
  std::string text;
  for (const std::string_view line : chosen_lines(file_text(path), options_)) {
    if (line == "#pragma once" || (line.empty() && text.ends_with("\n\n"))) continue;
    if (const auto quoted = after(line, "#include \"")) {
      const std::string included(quoted->substr(0, quoted->find('"')));
      if (included.ends_with(".inc")) {
        text += expand(included);
      } else {
        require(included);
      }
      continue;
    }
    std::string renamed(line);
    for (std::size_t at = 0; (at = renamed.find(own_namespace, at)) != std::string::npos; at += name_space_.size())
      renamed.replace(at, own_namespace.size(), name_space_);
    text += renamed + '\n';
  }
  return text;
}

std::string RuntimeText::opening() const { return macros_ + parts_; }

std::string RuntimeText::closing() const { return std::string(file_text(folder + "core/macros_end.inc")); }

}  // namespace sofie
