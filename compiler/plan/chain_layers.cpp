// On a GPU, a small dense layer takes less time than its launch. Layers that only feed one another become the stages
// of one launch.
#include <algorithm>
#include <map>
#include <span>

#include "compiler/plan/plan.hpp"
#include "runtime_templates/cuda/limits.hpp"

namespace sofie {

namespace {

/// The step's product, and then its epilogue if it has one.
std::span<const Step> parts_of(const Step& layer) {
  return layer.kernel.is(gpu::epilogue) ? std::span(layer.blocks[0]) : std::span(&layer, 1);
}

/// Whether its first axis counts products, rather than rows.
bool has_branches(const Step& product) { return with_product_rows(product).outer == 2; }

/// An upper bound for its share of a kernel's arguments.
std::size_t argument_bytes(const Step& part) {
  const auto* map = part.computes<op::Map>();
  return map ? 8 + 24 * part.inputs.size() + 8 * std::ranges::count(map->expr.terms, Fn::constant, &Expr::Term::fn)
             : (has_branches(part) ? 96 : 72);
}

class Chainer {
 public:
  Chainer(Program& program, const Steps& steps) : program_(program), uses_(count_uses(steps)) {}

  void visit(Steps& steps) {
    Steps chained;
    for (auto first = steps.begin(), last = first; first != steps.end(); first = last) {
      if (!first->does<action::Stages>())
        for (Steps& block : first->blocks) visit(block);
      for (++last; last != steps.end() && continues(first, last);) ++last;
      chained.push_back(last - first == 1 ? std::move(*first) : chain_of({first, last}));
    }
    steps = std::move(chained);
  }

 private:
  bool is_small_layer(const Step& step) const {
    using sofie_runtime::gpu::widest_chain;
    if (!step.kernel.is(gpu::dense)) return false;
    const bool has_weights = program_.buffers[step.inputs[1].buffer].kind == Buffer::Kind::weight;
    return with_product_rows(step).outer <= (has_weights ? 2 : 1) &&
           step.inputs[0].shape.back().bounds().high <= widest_chain &&
           step.outputs[0].shape.back().bounds().high <= widest_chain;
  }

  /// Whether nothing but the next layer's product needs the result of this one.
  bool feeds_only(const Step& layer, const Step& next) const {
    const View& between = parts_of(layer)[0].outputs[0];
    int uses = 1;
    for (const Step& part : parts_of(layer))
      uses += 1 + static_cast<int>(
                      std::ranges::count_if(part.inputs, [&](const View& x) { return is_own_result(part, x); }));
    return between.buffer == next.inputs[0].buffer && between.same_places(next.inputs[0]) &&
           uses_.at(between.buffer) == uses && program_.buffers[between.buffer].kind == Buffer::Kind::scratch;
  }

  bool continues(Steps::const_iterator first, Steps::const_iterator next) const {
    const Step& product = parts_of(*next)[0];
    if (!is_small_layer(parts_of(next[-1])[0]) || !is_small_layer(product) || !feeds_only(next[-1], product) ||
        has_branches(parts_of(next[-1])[0]) != has_branches(product))
      return false;
    const View& y = product.outputs[0];
    std::size_t bytes = 0;
    for (; first != next + 1; ++first)
      for (const Step& part : parts_of(*first)) {
        bytes += argument_bytes(part);
        if (first == next) continue;
        // One block may finish before another starts, so each may overwrite only the rows that it has read itself.
        for (const View& read : part.inputs)
          if (read.buffer == y.buffer &&
              (!read.same_places(y) || (part.kernel.is(gpu::dense) && &read == &part.inputs[1])))
            return false;
      }
    return bytes <= sofie_runtime::gpu::most_layer_bytes;
  }

  Step chain_of(std::span<const Step> layers) {
    Steps parts;
    for (const Step& layer : layers) {
      if (!parts.empty()) program_.buffers[parts.back().outputs[0].buffer].kind = Buffer::Kind::unstored;
      for (const Step& part : parts_of(layer))
        parts.push_back(part.computes<op::Map>() ? part : with_product_rows(part));
    }
    const Shape& shape = parts[0].outputs[0].shape;
    const Dim rows = product({shape.begin(), shape.end() - 1});
    return as_stages(gpu::dense_chain, rows, std::move(parts));
  }

  Program& program_;
  std::map<int, int> uses_;
};

}  // namespace

void chain_layers(Program& program, Steps& steps) { Chainer(program, steps).visit(steps); }

}  // namespace sofie
