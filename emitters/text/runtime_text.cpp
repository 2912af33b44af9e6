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

std::string identifier_for(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace

RuntimeText::RuntimeText(std::map<std::string, bool> options) : options_(std::move(options)) {
  Hash hash;
  for (const auto& [name, is_on] : options_) hash.add(name).add(is_on ? 1 : 0);
  hash.add(SOFIE_GEN_VERSION).add(file_text(folder + "core/macros.hpp"));
  name_space_ = "sofie_runtime_" + hash.hex().substr(0, 12);
  included_.insert(folder + "core/macros.hpp");
  macros_ = expand(folder + "core/macros.hpp");
}

void RuntimeText::require(const std::string& file) {
  const std::string name = file.starts_with(folder) ? file.substr(folder.size()) : file;
  if (!included_.insert(folder + name).second) return;
  const std::string text = expand(folder + name), function = identifier_for(name);
  std::string guard = name_space_ + "_" + function;
  for (char& c : guard) c = static_cast<char>(std::toupper(c));
  const std::uint64_t hash = Hash().add(text).value();
  parts_ += fmt::format(R"(
#ifndef {guard}
#define {guard} {hash:#x}ULL
{text}namespace {name_space}::hashes {{ inline unsigned long long {function}() {{ return {hash:#x}ULL; }} }}
#elif {guard} != {hash:#x}ULL
#error "an earlier header is from another build of this version of sofie-gen: generate all again"
#endif
)",
                        fmt::arg("guard", guard), fmt::arg("hash", hash), fmt::arg("text", text),
                        fmt::arg("name_space", name_space_), fmt::arg("function", function));
  hash_functions_.push_back("rt::hashes::" + function);
  sum_of_hashes_ += hash;
}

void RuntimeText::write_build_check(CodeWriter& out) {
  require("core/one_build.hpp");
  out.list("rt::expect_one_build({", hash_functions_, fmt::format("}}, {:#x}ULL);", sum_of_hashes_));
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
