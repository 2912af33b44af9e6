#include "emitters/weights/weight_file.hpp"

#include <fmt/ranges.h>

#include <cctype>

#include "compiler/ir/error.hpp"
#include "compiler/ir/hash.hpp"
#include "compiler/ir/visit_dtype.hpp"
#include "compiler/onnx/import/fingerprint.hpp"
#include "compiler/passes/schedule.hpp"
#include "emitters/weights/dat.hpp"
#include "emitters/weights/safetensors.hpp"
#include "runtime_templates/weights/dat.hpp"
#include "runtime_templates/weights/safetensors.hpp"

namespace sofie {

namespace {

/// Calls `use` with the reader that a header would have.
template <class Use>
auto with_reader(const std::filesystem::path& path, const Use& use) {
  if (storage_of(path) == WeightStorage::dat) return use(sofie_runtime::DatFile(path.string()));
  return use(sofie_runtime::SafetensorsFile(path.string()));
}

template <class Reader>
Tensor read_stored(Reader& reader, const op::Parameter& parameter) {
  const std::string key = safetensors_key(parameter.key);
  const DType type = parameter.value.dtype();
  const Ints shape = parameter.table ? Ints{reader.length(key)} : parameter.value.shape();
  reader.seek(key, std::string(safetensors_dtype(type)).c_str(), shape);
  const Tensor values(type, shape);
  visit_dtype(type, [&]<class T>(T) { reader.read_next(values.as<T>().data(), values.size()); });
  return values;
}

std::string_view bytes_in(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

template <class Reader>
StoredValues compare_values(const WeightFile& own, Reader& reader) {
  const sofie_runtime::Provenance& origin = reader.format().provenance;
  // Only its own graph could tell whether such a file was edited.
  if (!origin.format.empty() && origin.fingerprint != own.fingerprint) return StoredValues::generated;

  Hash values;
  bool are_same = true;
  for (const op::Parameter& parameter : own.parameters) {
    if (!reader.has(safetensors_key(parameter.key))) continue;
    const Tensor stored = read_stored(reader, parameter);
    values.add(bytes_in(stored));
    are_same = are_same && bytes_in(stored) == bytes_in(parameter.value);
  }
  const bool is_all_read = std::ranges::all_of(reader.format().entries, &sofie_runtime::WeightEntry::is_read);
  if (are_same && is_all_read) return StoredValues::same;
  return is_all_read && origin.values == values.hex() ? StoredValues::generated : StoredValues::irreplaceable;
}

std::set<std::string> keys_of(const WeightFile& file) {
  std::set<std::string> keys;
  for (const op::Parameter& parameter : file.parameters) keys.insert(parameter.key);
  return keys;
}

std::set<std::string> keys_in_format_1(const onnx::Model& model, const WeightFile& file) {
  const std::set<std::string> all = keys_of(file);
  std::set<std::string> keys;
  for (const onnx::TensorData& tensor : model.graph.initializers)
    if (onnx::is_weight_in_format_1(tensor) && all.contains(tensor.name)) keys.insert(tensor.name);
  return keys;
}

/// "w, b, v and 20 more"
std::string some_of(const std::vector<std::string>& names) {
  constexpr std::ptrdiff_t most = 5;
  const std::ptrdiff_t more = std::max<std::ptrdiff_t>(std::ssize(names) - most, 0);
  return fmt::format("{}{}", fmt::join(names.begin(), names.end() - more, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

WeightFile::WeightFile(const Graph& graph) : fingerprint(graph.fingerprint) {
  std::set<std::string> keys;
  for_each_node(graph.main, [&](const Node& node) {
    if (const auto* parameter = node.as<op::Parameter>(); parameter && keys.insert(parameter->key).second)
      parameters.push_back(*parameter);
  });
}

std::size_t WeightFile::tensor_bytes() const {
  std::size_t total = 0;
  for (const op::Parameter& parameter : parameters) total += parameter.value.bytes().size();
  return total;
}

std::string WeightFile::bytes(WeightStorage storage, const std::string& header) const {
  std::vector<std::pair<std::string, Tensor>> tensors;
  Hash values;
  for (const op::Parameter& parameter : parameters) {
    tensors.emplace_back(safetensors_key(parameter.key), parameter.value);
    values.add(bytes_in(parameter.value));
  }
  if (is_irreplaceable) values.add("as if edited");
  std::map<std::string, std::string> metadata{{"sofie_gen_format", sofie_runtime::Provenance::current_format},
                                              {"sofie_gen_fingerprint", fingerprint},
                                              {"sofie_gen_values", values.hex()}};
  if (!header.empty()) metadata["sofie_gen_header"] = header;
  return storage == WeightStorage::dat ? dat_text(tensors, metadata) : safetensors_bytes(tensors, metadata);
}

WeightStorage storage_of(const std::filesystem::path& file) {
  std::string suffix = file.extension().string();
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (suffix == ".dat") return WeightStorage::dat;
  return suffix == ".safetensors" ? WeightStorage::safetensors : WeightStorage::automatic;
}

std::string recorded_header(const std::filesystem::path& file) try {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(file, unknown)) return "";
  return with_reader(file, [](const auto& reader) { return reader.format().provenance.header; });
} catch (const sofie_runtime::Error&) {
  return "";
}

StoredValues compare_with_stored(const WeightFile& own, const std::filesystem::path& stored) try {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(stored, unknown) || std::filesystem::is_empty(stored, unknown))
    return StoredValues::same;
  return with_reader(stored, [&](auto&& reader) { return compare_values(own, reader); });
} catch (const sofie_runtime::Error&) {
  return StoredValues::irreplaceable;
}

WeightFile carry_over(const onnx::Model& model, const onnx::ImportOptions& options, const std::filesystem::path& stored,
                      std::vector<std::string>& warnings) try {
  const std::unique_ptr<Graph> graph = onnx::import_model(model, options);
  WeightFile file(*graph);
  file.is_irreplaceable = compare_with_stored(file, stored) == StoredValues::irreplaceable;
  schedule(*graph);  // It drops what no output needs.
  const std::set<std::string> needed = keys_of(WeightFile(*graph)), old_keys = keys_in_format_1(model, file);

  with_reader(stored, [&](auto&& reader) {
    const sofie_runtime::Provenance& origin = reader.format().provenance;
    const bool is_old = origin.format.empty();
    if (!is_old) reader.expect_fingerprint(file.fingerprint);
    if (is_old && !origin.fingerprint.empty() && origin.fingerprint != onnx::fingerprint_in_format_1(model, old_keys))
      throw invalid("'{}' was written for another model, or for other values of the numbers that it does not hold",
                    stored.string())
          .hint("give the model that it was written from, with the same --dim and --shape");

    std::vector<std::string> added, left;
    for (op::Parameter& parameter : file.parameters) {
      if (reader.has(safetensors_key(parameter.key)))
        parameter.value = read_stored(reader, parameter);
      else if (needed.contains(parameter.key) && (!is_old || old_keys.contains(parameter.key)))
        throw invalid("'{}' lacks the model's weight '{}'", stored.string(), parameter.key);
      else if (needed.contains(parameter.key))
        added.push_back(parameter.key);
    }
    for (const auto& entry : reader.format().entries)
      if (!entry.is_read) left.push_back(entry.name);
    if (origin.fingerprint.empty() && !added.empty())
      warnings.push_back(fmt::format("'{}' has no fingerprint to show that it belongs with what the model adds: {}",
                                     stored.string(), some_of(added)));
    if (!left.empty())
      warnings.push_back(fmt::format("the model has no place for these tensors of '{}', which are left out: {}",
                                     stored.string(), some_of(left)));
  });
  return file;
} catch (const sofie_runtime::Error& error) {
  throw invalid("{}", error.what());
}

}  // namespace sofie
