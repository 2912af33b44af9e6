// The operators that turn a map into one row of features. A map is a vector of keys and one of values, in any order.
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/ops/classical/categories.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/strings/casts.hpp"

namespace sofie::onnx {
namespace {

const Item& map_of(const Node& n) {
  const Item& map = n.context().item(0);
  if (!map.keys) throw invalid("input '{}' must be a map", n.input_name(0));
  return map;
}

Values import_dict_vectorizer(Node& n) {
  const Item& map = map_of(n);
  const Categories vocabulary(n, map.keys->holds_strings() ? "string_vocabulary" : "int64_vocabulary");
  const Value values = std::get<Value>(map.content);
  // Unknown keys go to one more place.
  const Value placed = scatter(full(n.graph(), {values.dtype(), {vocabulary.size() + 1}}, 0),
                               vocabulary.find(*map.keys), values, Reduction::replace);
  if (map.holds_strings()) n.set_output_text(0, map.text);
  return {unsqueeze(gather(placed, vocabulary.find(vocabulary.item()), 0), 0)};
}

/// The values, and what stands for a missing one. Both are ONNX Runtime's.
std::pair<Value, Value> cast_values(Node& n, const Item& map) {
  constexpr ElementType types[] = {ElementType::float32, ElementType::int64, ElementType::string};
  const ElementType type = types[n.choice("cast_to", {"TO_FLOAT", "TO_INT64", "TO_STRING"})];
  const Value values = std::get<Value>(map.content);
  if (type != ElementType::string)
    return {cast(map.holds_strings() ? parsed(n, {values, map.text}, type) : values, storage_type(type)),
            scalar(n.graph(), storage_type(type), 0)};
  Items both{map.holds_strings() ? map : formatted(values, Digits::six_decimals).item(),
             constant_strings(n.graph(), StringList{"0.f"}).item()};
  n.set_output_text(0, share_text(both));
  return {std::get<Value>(both[0].content), std::get<Value>(both[1].content)};
}

Values import_cast_map(Node& n) {
  const Item& map = map_of(n);
  if (map.keys->type != ElementType::int64) throw invalid("the keys must be int64, not {}", name_of(map.keys->type));
  const Value keys = std::get<Value>(map.keys->content);
  const auto [values, filler] = cast_values(n, map);
  const std::int64_t width = n.int_attr("max_map", 1);
  if (n.choice("map_form", {"DENSE", "SPARSE"}) == 0)
    return {unsqueeze(gather(values, top_k(keys, 0, keys.dim(0), false).indices, 0), 0)};

  if (width < 1 || width >= max_extent) throw invalid("'max_map' is {}, which is no length of a row", width);
  require_all(n, greater_equal(keys, 0), "a key is negative");
  const Value placed = scatter(broadcast_to(filler, {width + 1}), at_most(keys, width), values, Reduction::replace);
  return {unsqueeze(slice(placed, 0, 0, width), 0)};
}

}  // namespace

void add_maps(Registry& registry) {
  const auto add = [&](const std::string& name, const Importer& import, const std::string& ignored) {
    registry.add(name, import, Halves::kept,
                 "The map `x` is passed as two vectors, `x_keys` and `x_values`. " + ignored + " are ignored.");
    registry.take_strings(name);
  };
  add("ai.onnx.ml.DictVectorizer", import_dict_vectorizer, "Unknown keys");
  add("ai.onnx.ml.CastMap", import_cast_map, "In the sparse form, keys from `max_map` on");
}

}  // namespace sofie::onnx
