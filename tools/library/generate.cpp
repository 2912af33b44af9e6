#include "tools/library/sofie_gen/generate.hpp"

#include "compiler/ir/error.hpp"
#include "compiler/onnx/file/load.hpp"
#include "tools/cli/command_line.hpp"

namespace sofie_gen {
namespace {

/// The command's own parser keeps the library's options, and their checks, the same as the command's.
sofie::cli::GenerateHeader parse(const std::filesystem::path& model, const std::vector<std::string>& options) try {
  // With a folder, so that no file name is taken for an option or a command.
  const std::string model_word = ("." / model).string();
  std::vector<const char*> words{"sofie-gen", model_word.c_str()};
  for (const std::string& option : options) words.push_back(option.c_str());
  const sofie::cli::Command command = sofie::cli::parse_command_line(static_cast<int>(words.size()), words.data());
  if (const auto* header = std::get_if<sofie::cli::GenerateHeader>(&command)) return *header;
  throw std::invalid_argument("these options do not ask for a header");
} catch (const sofie::cli::UsageError& error) {
  throw std::invalid_argument(error.what());
}

}  // namespace

std::vector<File> generate(const std::filesystem::path& model, const std::vector<std::string>& options) try {
  const sofie::cli::GenerateHeader command = parse(model, options);
  sofie::Generated generated = sofie::generate(sofie::onnx::load_model(model), command.options);

  const std::filesystem::path folder = command.header.parent_path();
  std::vector<File> files;
  files.push_back({command.header, std::move(generated.header)});
  if (generated.weight_file) files.push_back({folder / generated.weight_file_name, std::move(*generated.weight_file)});
  for (sofie::File& file : generated.companions) files.push_back({folder / file.name, std::move(file.bytes)});
  return files;
} catch (const sofie::Error& error) {
  throw std::runtime_error(error.within(model.string()).what());
}

}  // namespace sofie_gen
