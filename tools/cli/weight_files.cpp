#include "tools/cli/weight_files.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "compiler/ir/error.hpp"
#include "compiler/onnx/file/load.hpp"
#include "emitters/weights/weight_file.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/staged_file.hpp"

namespace sofie::cli {
namespace {

/// A header that has since been generated under another name no longer does.
bool reads_weight_file(const std::filesystem::path& header, const std::string& file_name) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(header, unknown)) return false;
  std::ifstream text(header);
  for (std::string line; std::getline(text, line);)
    if (line.find('"' + file_name + '"') != std::string::npos) return true;
  return false;
}

bool file_holds(const std::filesystem::path& file, const std::string& bytes) {
  std::ifstream stream(file, std::ios::binary);
  return std::equal(bytes.begin(), bytes.end(), std::istreambuf_iterator<char>(stream), {});
}

}  // namespace

void execute(const WriteWeights& command) {
  if (storage_of(command.file) == WeightStorage::automatic)
    throw UsageError("the name of a weight file ends in .safetensors or .dat");
  std::error_code one_is_missing;
  for (const std::filesystem::path& input : {command.model, command.stored})
    if (std::filesystem::equivalent(command.file, input, one_is_missing))
      throw UsageError("the weight file would overwrite " + input.string());

  std::string bytes;
  std::vector<std::string> warnings;
  concerning(command.model, [&] {
    const onnx::Model model = onnx::load_model(command.model);
    const onnx::ImportOptions& options = command.options.import;
    const WeightFile weights = command.stored.empty() ? WeightFile(*onnx::import_model(model, options))
                                                      : carry_over(model, options, command.stored, warnings);
    // The header that reads the file is still the same.
    bytes = weights.bytes(storage_of(command.file), recorded_header(command.file));
  });
  print_warnings(command.model, warnings);
  write_together({{command.file, bytes}});
  if (!command.quiet)
    fmt::print(stderr, "wrote {} ({})\n", command.file.string(), amount(static_cast<double>(bytes.size()), "B"));
}

std::string weight_bytes_for(const std::filesystem::path& file, const std::filesystem::path& header,
                             Generated& generated) {
  const std::string owner = recorded_header(file);
  const std::filesystem::path other = file.parent_path() / owner;
  std::error_code one_is_missing;
  if (owner.empty() || std::filesystem::equivalent(other, header, one_is_missing) ||
      !reads_weight_file(other, file.filename().string()))
    return std::move(*generated.weight_file);

  // Two headers may share a file, as those for the CPU and the GPU do. It stays the first one's.
  std::string bytes = generated.weights->bytes(storage_of(file), owner);
  if (file_holds(file, bytes)) return bytes;
  throw invalid("'{}' holds other weights, which '{}' reads", file.string(), other.string())
      .hint("choose another --name for this model, or delete that file if both headers are to have the new weights");
}

}  // namespace sofie::cli
