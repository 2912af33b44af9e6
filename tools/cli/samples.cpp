#include "tools/cli/samples.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <set>

#include "compiler/ir/error.hpp"
#include "compiler/ir/spelling.hpp"
#include "compiler/onnx/file/load.hpp"
#include "tools/cli/npy.hpp"
#include "tools/cli/report.hpp"

namespace sofie::cli {
namespace {

namespace fs = std::filesystem;
using OptionalTensors = std::vector<std::optional<Tensor>>;

/// The model's inputs, or its outputs.
struct Ports {
  std::string kind;
  const std::vector<std::string>& names;
  const Values& values;

  std::string numbered(std::size_t i) const { return fmt::format("{}_{}", kind, i); }
};

Ports input_ports(const Graph& graph) { return {"input", graph.input_names, graph.main.arguments}; }
Ports output_ports(const Graph& graph) { return {"output", graph.output_names, graph.main.results}; }

/// Numbers are rounded to a floating-point type. Any other type must hold them exactly.
Tensor as_type_of(const Ports& ports, std::size_t i, const Tensor& tensor) {
  const DType type = ports.values[i].dtype();
  if (tensor.dtype() == type) return tensor;
  const Tensor converted = is_float(type) || is_float(tensor.dtype())
                               ? Tensor::from_doubles(type, tensor.shape(), tensor.doubles())
                               : Tensor::from_ints(type, tensor.shape(), tensor.ints());
  if (!is_float(type) && converted.doubles() != tensor.doubles())
    throw invalid("{} '{}' is of type {}, which cannot hold these values of {}", ports.kind, ports.names[i],
                  name_of(type), name_of(tensor.dtype()));
  return converted;
}

Tensor named_or_only_array(const fs::path& archive, const std::string& name) {
  const std::set<std::string> arrays = arrays_in_npz(archive);
  if (arrays.size() != 1 && !arrays.contains(name))
    throw invalid("it has no array '{}'", name).hint(suggest_among(name, arrays));
  return load_from_npz(archive, arrays.size() == 1 ? *arrays.begin() : name);
}

Tensor load(const Ports& ports, std::size_t i, const fs::path& file) try {
  return as_type_of(ports, i,
                    file.extension() == ".pb"    ? onnx::load_tensor(file)
                    : file.extension() == ".npz" ? named_or_only_array(file, ports.names[i])
                                                 : load_npy(file));
} catch (const Error& error) {
  throw error.within(file.string());
}

OptionalTensors load_numbered(const Ports& ports, const fs::path& folder) {
  OptionalTensors tensors(ports.names.size());
  for (std::size_t i = 0; i < tensors.size(); ++i)
    for (const char* extension : {".npz", ".pb", ".npy"})
      if (const fs::path file = folder / (ports.numbered(i) + extension); fs::exists(file))
        tensors[i] = load(ports, i, file);
  return tensors;
}

OptionalTensors load_named(const Ports& ports, const std::map<std::string, std::string>& files) {
  const std::vector<std::string>& names = ports.names;
  OptionalTensors tensors(names.size());
  for (const auto& [name, file] : files) {
    const auto i = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (i == names.size())
      throw invalid("the model has no {} '{}'", ports.kind, name)
          .hint(suggest_among(name, {names.begin(), names.end()}));
    tensors[i] = load(ports, i, file);
  }
  return tensors;
}

void check_input(const Tensor& tensor, const Type& type, const std::string& name) {
  if (tensor.shape().size() != type.shape.size())
    throw invalid("input '{}' is {}, but its file holds {}", name, to_string(type),
                  to_string(Type{tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}}));
}

Tensor random_tensor(const Type& type, const Sizes& sizes, std::mt19937_64& engine) {
  Ints shape;
  for (const Dim& extent : type.shape)
    shape.push_back(extent.is_symbol() ? sizes.at(extent.atom()->name) : extent.offset());
  std::vector<double> values(Tensor(type.dtype, shape).size());
  // The standard fixes the engine's numbers, but not those of its distributions.
  for (double& value : values)
    value =
        is_float(type.dtype) ? static_cast<double>(engine() >> 11) * 0x1p-52 - 1 : static_cast<double>(engine() >> 63);
  return Tensor::from_doubles(type.dtype, shape, values);
}

Sample named_or_random(const Graph& graph, const SampleOptions& options, std::int64_t default_size) {
  const OptionalTensors given = load_named(input_ports(graph), options.inputs);
  Sizes sizes = all_sizes(std::span(graph.main.arguments).first(given.size()), options.sizes, default_size);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) continue;
    const Type& type = graph.main.arguments[i].type();
    check_input(*given[i], type, graph.input_names[i]);
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis)
      if (type.shape[axis].is_symbol()) sizes[type.shape[axis].atom()->name] = given[i]->shape()[axis];
  }
  const bool is_random = options.inputs.size() < given.size();
  if (is_random && !options.outputs.empty()) throw invalid("expected outputs need an --input for every input");
  Sample sample{is_random ? fmt::format("random inputs, seed {}", options.seed) : "the given inputs"};
  if (!sizes.empty()) sample.label += ", " + to_string(sizes);
  std::mt19937_64 engine(options.seed);
  for (std::size_t i = 0; i < given.size(); ++i)
    sample.inputs.push_back(given[i] ? *given[i] : random_tensor(graph.main.arguments[i].type(), sizes, engine));
  sample.expected = load_named(output_ports(graph), options.outputs);
  return sample;
}

Sample from_folder(const Graph& graph, const fs::path& folder) {
  Sample sample{folder.string(), {}, load_numbered(output_ports(graph), folder)};
  const OptionalTensors inputs = load_numbered(input_ports(graph), folder);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) throw invalid("'{0}' has no input_{1}.pb or input_{1}.npy", folder.string(), i);
    check_input(*inputs[i], graph.main.arguments[i].type(), graph.input_names[i]);
    sample.inputs.push_back(*inputs[i]);
  }
  return sample;
}

/// All by name or all by number, since Keras calls the input with the number 0 "input_1".
std::vector<std::string> array_names(const Ports& ports, const std::set<std::string>& arrays) {
  std::vector<std::string> numbered;
  for (std::size_t i = 0; i < ports.names.size(); ++i) numbered.push_back(ports.numbered(i));
  const auto is_only_a_number = [&](const std::string& name) {
    return arrays.contains(name) && std::ranges::count(ports.names, name) == 0;
  };
  return std::ranges::any_of(numbered, is_only_a_number) ? numbered : ports.names;
}

Sample from_archive(const Graph& graph, const fs::path& archive) try {
  const std::set<std::string> arrays = arrays_in_npz(archive);
  std::set<std::string> unused = arrays;
  const auto load_all = [&](const Ports& ports) {
    OptionalTensors tensors;
    for (const std::string& name : array_names(ports, arrays)) {
      unused.erase(name);
      tensors.push_back(arrays.contains(name)
                            ? std::optional(as_type_of(ports, tensors.size(), load_from_npz(archive, name)))
                            : std::nullopt);
    }
    return tensors;
  };
  const OptionalTensors inputs = load_all(input_ports(graph));
  Sample sample{archive.string(), {}, load_all(output_ports(graph))};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = graph.input_names[i];
    if (!inputs[i])
      throw invalid("it has no array '{}' or 'input_{}', whichever way the other inputs are named", name, i)
          .hint(suggest_among(name, arrays));
    check_input(sample.inputs.emplace_back(*inputs[i]), graph.main.arguments[i].type(), name);
  }
  for (std::size_t i = 0; i < sample.expected.size() && !unused.empty(); ++i)
    if (!sample.expected[i])
      print_warnings(archive, {fmt::format("no array is named after the output '{}'; these are not used: {}",
                                           graph.output_names[i], fmt::join(unused, ", "))});
  return sample;
} catch (const Error& error) {
  throw error.within(archive.string());
}

}  // namespace

Sizes all_sizes(std::span<const Value> inputs, Sizes given, std::int64_t default_size) {
  for (const Value input : inputs)
    for (const Dim& extent : input.shape())
      if (extent.is_symbol()) given.emplace(extent.atom()->name, default_size);
  return given;
}

std::string to_string(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", printable(name), size);
  return text;
}

void check_comparable(const Graph& graph) {
  for (const Encodings* encodings : {&graph.input_encodings, &graph.output_encodings})
    for (const auto& [name, encoding] : *encodings)
      if (!encoding.fixed_text || !encoding.is_tensor())
        throw unsupported("this command takes only tensors of whole-byte numbers and class labels, and '{}' is neither",
                          name)
            .hint("run the model from Python, with sofie_gen.compile");
}

std::vector<Sample> gather_samples(const Graph& graph, const SampleOptions& options, std::int64_t default_size) {
  check_comparable(graph);
  if (options.folder.empty()) return {named_or_random(graph, options, default_size)};
  if (options.folder.extension() == ".npz") return {from_archive(graph, options.folder)};
  if (!fs::is_directory(options.folder))
    throw invalid("--data '{}' is not a folder or a .npz file", options.folder.string());
  std::set<fs::path> folders;
  for (const fs::path& entry : fs::directory_iterator(options.folder))
    if (entry.filename().string().starts_with("test_data_set_")) folders.insert(entry);
  if (folders.empty()) folders.insert(options.folder);
  std::vector<Sample> samples;
  for (const fs::path& folder : folders) samples.push_back(from_folder(graph, folder));
  return samples;
}

}  // namespace sofie::cli
