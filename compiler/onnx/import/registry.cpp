#include "compiler/onnx/import/registry.hpp"

#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {

namespace {

Registry::Key key_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? Registry::Key{"", name} : Registry::Key{name.substr(0, dot), name.substr(dot + 1)};
}

}  // namespace

void Registry::add(const std::string& name, Importer import, Halves halves, std::string limits) {
  if (!operators_.emplace(key_of(name), Operator{std::move(import), halves, std::move(limits)}).second)
    throw internal_error("the operator {} is registered twice", name);
}

void Registry::take_strings(const std::string& name, const Adapter& adapt) {
  Operator& op = operators_.at(key_of(name));
  op.of_strings = adapt(op.import);
}

const Operator* Registry::find(const std::string& domain, const std::string& op_type) const {
  const auto found = operators_.find({domain, op_type});
  return found == operators_.end() ? nullptr : &found->second;
}

const Registry& registry() {
  static const Registry all = [] {
    Registry registry;
    add_activations(registry);
    add_attention(registry);
    add_basics(registry);
    add_branches(registry);
    add_convolution(registry);
    add_cumulative(registry);
    add_detection(registry);
    add_determinant(registry);
    add_einsum(registry);
    add_elementwise(registry);
    add_encoders(registry);
    add_fourier(registry);
    add_generators(registry);
    add_grid(registry);
    add_indexing(registry);
    add_linear_models(registry);
    add_loops(registry);
    add_losses(registry);
    add_maps(registry);
    add_microsoft_algebra(registry);
    add_microsoft_attention(registry);
    add_microsoft_blocks(registry);
    add_microsoft_decoding(registry);
    add_microsoft_embeddings(registry);
    add_microsoft_fused(registry);
    add_microsoft_quantized(registry);
    add_normalizations(registry);
    add_packed_codes(registry);
    add_packed_weights(registry);
    add_padding(registry);
    add_pooling(registry);
    add_preprocessing(registry);
    add_products(registry);
    add_quantization(registry);
    add_random(registry);
    add_recurrent(registry);
    add_reductions(registry);
    add_reshaping(registry);
    add_resize(registry);
    add_selection(registry);
    add_sequences(registry);
    add_signal_weights(registry);
    add_slicing(registry);
    add_state_space(registry);
    add_tree_ensembles(registry);
    add_unpooling(registry);
    // These extend operators from above.
    add_string_movement(registry);
    add_string_operators(registry);
    return registry;
  }();
  return all;
}

}  // namespace sofie::onnx
