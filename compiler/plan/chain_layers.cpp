// On a GPU, a small dense layer takes less time than its launch. Layers that only feed one another become the stages
// of one launch.
#include <map>

#include "compiler/plan/plan.hpp"
#include "runtime_templates/cuda/limits.hpp"

namespace sofie {

namespace {

using sofie_runtime::gpu::longest_chain, sofie_runtime::gpu::widest_chain;

class Chainer {
 public:
  Chainer(Program& program, const Steps& steps) : program_(program) {
    for_each_step(
        steps, [&](const Step& step) { for_each_view(step, [&](const View& view, bool) { ++uses_[view.buffer]; }); });
  }

  void visit(Steps& steps) {
    Steps chained;
    for (auto first = steps.begin(), last = first; first != steps.end(); first = last) {
      if (!first->does<action::Stages>())
        for (Steps& block : first->blocks) visit(block);
      for (++last; last != steps.end() && last - first < longest_chain && continues(first, last);) ++last;
      chained.push_back(last - first == 1 ? std::move(*first) : chain_of({first, last}));
    }
    steps = std::move(chained);
  }

 private:
  bool is_small_layer(const Step& step) const {
    if (!step.kernel.is(gpu::dense)) return false;
    return with_product_rows(step).outer == 1 && step.inputs[0].shape.back().bounds().high <= widest_chain &&
           step.outputs[0].shape.back().bounds().high <= widest_chain;
  }

  bool continues(Steps::const_iterator first, Steps::const_iterator next) const {
    const Step& previous = next[-1];
    if (!is_small_layer(previous) || !is_small_layer(*next)) return false;
    const View &between = previous.outputs[0], &y = next->outputs[0];
    if (between.buffer != next->inputs[0].buffer || !between.same_places(next->inputs[0]) ||
        uses_.at(between.buffer) != 2 || program_.buffers[between.buffer].kind != Buffer::Kind::scratch)
      return false;
    // One block may finish before another starts, so each may overwrite only the rows that it has read itself.
    for (; first != next; ++first)
      for (const View& read : first->inputs)
        if (read.buffer == y.buffer && (&read == &first->inputs[1] || !read.same_places(y))) return false;
    return true;
  }

  Step chain_of(Steps layers) {
    for (std::size_t i = 0; i + 1 < layers.size(); ++i)
      program_.buffers[layers[i].outputs[0].buffer].kind = Buffer::Kind::unstored;
    for (Step& layer : layers) layer = padded(layer, 1);
    const Dim rows = layers[0].outputs[0].shape[0];
    return as_stages(gpu::dense_chain, rows, std::move(layers));
  }

  Program& program_;
  std::map<int, int> uses_;
};

}  // namespace

void chain_layers(Program& program, Steps& steps) { Chainer(program, steps).visit(steps); }

}  // namespace sofie
