// The families of rules. Each has a file of its name, and optimise.cpp gives their order.
#pragma once

#include "compiler/passes/rewriter.hpp"

namespace sofie::rules {

Rules constants();
Rules views();
Rules expressions();
Rules long_softmax();
Rules loops();
Rules layouts();
Rules windows();
Rules channel_groups();
Rules transposed_convolutions();
Rules shared_products();
Rules one_hot();
Rules narrow_weights();
Rules narrow_tables();
Rules linear_layers();
Rules indices();
Rules full_scatters();
Rules finishes();
/// For the products of integer_products.cpp. No bit changes.
Rules exact_finishes();
Rules decompositions();
Rules attention();
Rules attention_masks();
Rules fusion();
/// Brings the parts of a GELU together, before a product takes its factor of one half.
Rules fusion_around_erf();
/// Leaves alone the sums and clamps that a product may yet take over.
Rules fusion_before_finishes();
// states.cpp
Rules grouped_heads();
// byte_functions.cpp
Rules byte_functions();
/// Comes last, since it hides the rounding from other rules.
Rules quick_quantisers();
// byte_reductions.cpp
Rules byte_reductions();
Rules both_extremes();
/// Comes last too, since other rules expect a reduction to keep its type.
Rules widening_sums();
// row_programs.cpp
Rules normalizations();
Rules row_programs();
/// In the order in which they must run, each on its own.
Rules quantised_layers();
// byte_products.cpp
Rules byte_products();
Rules byte_finishes();
// integer_products.cpp
Rules whole_floats();
Rules integer_products();
Rules ranked_values();

}  // namespace sofie::rules
