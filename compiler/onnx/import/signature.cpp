#include "compiler/onnx/import/signature.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/error.hpp"
#include "compiler/ir/spelling.hpp"

namespace sofie::onnx {
namespace {

using DeclaredShape = std::vector<DeclaredDim>;
using Names = std::set<std::string>;

/// Each key of `given` must be among `names`. `noun` says what those are.
template <class Map>
void check_names(const Map& given, const Names& names, const std::string& option, const std::string& noun) {
  for (const auto& entry : given) {
    if (names.contains(entry.first)) continue;
    throw invalid("{} names '{}', but the model has no such {}", option, entry.first, noun)
        .hint(suggest_among(entry.first, names));
  }
}

void apply_shapes(std::vector<ValueInfo>& inputs, const std::map<std::string, DeclaredShape>& shapes) {
  Names names;
  for (const ValueInfo& input : inputs) names.insert(input.name);
  check_names(shapes, names, "--shape", "input");
  for (ValueInfo& input : inputs) {
    if (shapes.contains(input.name)) input.type.shape = shapes.at(input.name);
    if (!input.type.shape)
      throw unsupported("input '{}' has no shape, so its rank is unknown", input.name)
          .hint(fmt::format("give it one with --shape, such as --shape {}=n,3", input.name));
  }
}

/// Gives every symbolic dimension a name, and returns all the names.
Names name_dims(std::vector<ValueInfo>& inputs) {
  Names names;
  for (const ValueInfo& input : inputs)
    for (const DeclaredDim& dim : *input.type.shape)
      if (!dim.value && !dim.name.empty()) names.insert(dim.name);
  for (ValueInfo& input : inputs)
    for (std::size_t axis = 0; axis < input.type.shape->size(); ++axis) {
      DeclaredDim& dim = (*input.type.shape)[axis];
      if (dim.value || !dim.name.empty()) continue;
      dim.name = fmt::format("{}_dim{}", input.name, axis);
      while (!names.insert(dim.name).second) dim.name += '_';
    }
  return names;
}

Dim checked_extent(std::int64_t extent, const std::string& what) {
  if (extent < 0 || extent > max_extent) throw invalid("{} is {}, but must be from 0 to {}", what, extent, max_extent);
  return extent;
}

}  // namespace

std::vector<ValueInfo> inputs_without_initializer(const Graph& graph) {
  Names weights;
  for (const TensorData& initializer : graph.initializers) weights.insert(initializer.name);
  std::vector<ValueInfo> inputs = graph.inputs;
  std::erase_if(inputs, [&](const ValueInfo& input) { return weights.contains(input.name); });
  return inputs;
}

std::vector<Input> inputs_of(const Graph& graph, const ImportOptions& options, const NextSymbol& next_symbol) {
  std::vector<ValueInfo> declared = inputs_without_initializer(graph);
  for (const ValueInfo& input : declared) {
    if (input.type.element == ElementType::undefined && input.type.kind <= DeclaredType::Kind::tensor)
      throw invalid("input '{}' has no element type", input.name);
  }
  apply_shapes(declared, options.shapes);
  const Names names = name_dims(declared);
  check_names(options.dims, names, "--dim", "symbolic dimension");
  check_names(options.usual_sizes, names, "--at", "symbolic dimension");

  std::map<std::string, Dim> dims;
  for (const auto& [name, value] : options.dims) dims[name] = checked_extent(value, "--dim " + name);
  std::vector<Input> inputs;
  for (const ValueInfo& input : declared) {
    Shape shape;
    for (const DeclaredDim& dim : *input.type.shape)
      shape.push_back(dim.value ? checked_extent(*dim.value, fmt::format("an extent of input '{}'", input.name))
                      : dims.contains(dim.name) ? dims.at(dim.name)
                                                : next_symbol(dim.name));
    inputs.push_back({input.name, input.type, std::move(shape)});
  }
  return inputs;
}

}  // namespace sofie::onnx
