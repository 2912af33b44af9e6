#include "compiler/onnx/registry.hpp"

#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {

void Registry::add(const std::string& name, Importer import, Halves halves, std::string limits) {
  const std::size_t dot = name.rfind('.');
  Key key = dot == std::string::npos ? Key{"", name} : Key{name.substr(0, dot), name.substr(dot + 1)};
  if (!operators_.emplace(std::move(key), Operator{std::move(import), halves, std::move(limits)}).second)
    throw internal_error("the operator {} is registered twice", name);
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
    return registry;
  }();
  return all;
}

}  // namespace sofie::onnx
