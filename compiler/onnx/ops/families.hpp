// The families of operators, in alphabetical order. Each is the file of its name in this folder.
#pragma once

namespace sofie::onnx {

class Registry;

void add_activations(Registry& registry);
void add_attention(Registry& registry);
void add_basics(Registry& registry);
void add_branches(Registry& registry);
void add_convolution(Registry& registry);
void add_cumulative(Registry& registry);
void add_detection(Registry& registry);
void add_determinant(Registry& registry);
void add_einsum(Registry& registry);
void add_elementwise(Registry& registry);
void add_encoders(Registry& registry);
void add_fourier(Registry& registry);
void add_generators(Registry& registry);
void add_grid(Registry& registry);
void add_indexing(Registry& registry);
void add_linear_models(Registry& registry);
void add_loops(Registry& registry);
void add_losses(Registry& registry);
void add_maps(Registry& registry);
void add_microsoft_algebra(Registry& registry);
void add_microsoft_attention(Registry& registry);
void add_microsoft_blocks(Registry& registry);
void add_microsoft_decoding(Registry& registry);
void add_microsoft_embeddings(Registry& registry);
void add_microsoft_fused(Registry& registry);
void add_microsoft_quantized(Registry& registry);
void add_normalizations(Registry& registry);
void add_packed_codes(Registry& registry);
void add_packed_weights(Registry& registry);
void add_padding(Registry& registry);
void add_pooling(Registry& registry);
void add_preprocessing(Registry& registry);
void add_products(Registry& registry);
void add_quantization(Registry& registry);
void add_random(Registry& registry);
void add_recurrent(Registry& registry);
void add_reductions(Registry& registry);
void add_reshaping(Registry& registry);
void add_resize(Registry& registry);
void add_selection(Registry& registry);
void add_sequences(Registry& registry);
void add_signal_weights(Registry& registry);
void add_slicing(Registry& registry);
void add_state_space(Registry& registry);
void add_string_movement(Registry& registry);
void add_string_operators(Registry& registry);
void add_tree_ensembles(Registry& registry);
void add_unpooling(Registry& registry);

}  // namespace sofie::onnx
