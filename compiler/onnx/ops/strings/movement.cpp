// Which of the operators on numbers also take strings. Most only move their handles about.
#include <algorithm>

#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

/// For an operator whose outputs are all elements of these inputs, or of any if none are listed.
Registry::Adapter moving(const std::vector<int>& data) {
  return [data](const Importer& import) {
    return [data, import](Node& n) {
      for (int i = 0; i < n.input_count(); ++i) {
        const bool is_data = data.empty() || std::ranges::count(data, i) > 0;
        if (n.has_input(i) && n.context().item(i).holds_strings() != is_data)
          throw invalid("input '{}' must {}hold strings", n.input_name(i), is_data ? "" : "not ");
      }
      if (const std::string reduction = n.has_attr("reduction") ? n.attr<std::string>("reduction") : "none";
          reduction != "none")
        throw unsupported("the reduction '{}' is not supported for strings", reduction);
      const Value text = n.context().share_text_of_inputs();
      for (int i = 0; i < n.output_count(); ++i) n.set_output_text(i, text);
      return import(n);
    };
  };
}

}  // namespace

void add_string_movement(Registry& registry) {
  for (const char* name : {"ai.onnx.ml.ArrayFeatureExtractor",
                           "CenterCropPad",
                           "Compress",
                           "ConcatFromSequence",
                           "DepthToSpace",
                           "Expand",
                           "Flatten",
                           "Gather",
                           "GatherElements",
                           "GatherND",
                           "Reshape",
                           "ReverseSequence",
                           "SequenceAt",
                           "SequenceErase",
                           "Slice",
                           "SpaceToDepth",
                           "Split",
                           "SplitToSequence",
                           "Squeeze",
                           "Tile",
                           "Transpose",
                           "Trilu",
                           "Unsqueeze"})
    registry.take_strings(name, moving({0}));
  for (const char* name : {"Pad", "Scatter", "ScatterElements", "ScatterND"})
    registry.take_strings(name, moving({0, 2}));
  for (const char* name : {"SequenceInsert", "TensorScatter"}) registry.take_strings(name, moving({0, 1}));
  for (const char* name : {"Concat", "SequenceConstruct"}) registry.take_strings(name, moving({}));
  registry.take_strings("OneHot", moving({2}));
  registry.take_strings("Where", moving({1, 2}));

  // These pass on whole Items, or read no elements.
  for (const char* name :
       {"Loop", "Optional", "OptionalGetElement", "OptionalHasElement", "Scan", "SequenceLength", "SequenceMap"})
    registry.take_strings(name);
}

}  // namespace sofie::onnx
