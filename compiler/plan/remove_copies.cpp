// A copy of a whole buffer can go if every view of that buffer can be moved to the copy's destination.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// Where the copy puts each element of a buffer.
class Relocation {
 public:
  /// Fails unless the copy reads the whole buffer, in runs that are long enough to keep the kernels fast.
  static std::optional<Relocation> of(Step copy, const Buffer& source) {
    const AxisOrder order = copy.inputs[0].order();
    for_each_view(copy, [&](View& view, bool) { view = view.permuted(order); });
    merge_axes(copy);
    const View &from = copy.inputs[0], &to = copy.outputs[0];
    if (from.offset != 0 || !from.is_dense() || product(from.shape) != source.size) return std::nullopt;
    if (to.rank() > 0 && to.strides.back() != 1) return std::nullopt;
    if (to.rank() > 1 && to.shape.back().bounds().high < 8) return std::nullopt;
    return Relocation(from, to);
  }

  std::optional<View> apply(View view) const {
    view.buffer = to_.buffer;
    if (to_.rank() <= 1) {
      view.offset = view.offset + to_.offset;
      return view;
    }
    if (view.needs == View::Needs::no_gaps) return std::nullopt;
    if (view.needs == View::Needs::even_rows && (to_.rank() != 2 || view.strides[1] != to_.shape[1]))
      return std::nullopt;

    // Each axis of the view must stay within one axis of the copy.
    Dims reach(to_.rank());
    Dim rest = std::exchange(view.offset, to_.offset);
    for (int own = 0; own < to_.rank(); ++own) {
      reach[own] = floor_div(rest, from_.strides[own]);
      rest = rest - reach[own] * from_.strides[own];
      view.offset = view.offset + reach[own] * to_.strides[own];
    }
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.strides[axis] == 0) continue;
      if (view.strides[axis].bounds().low < 0) return std::nullopt;
      int own = 0;
      while (!exact_div(view.strides[axis], from_.strides[own])) ++own;
      const Dim step = *exact_div(view.strides[axis], from_.strides[own]);
      reach[own] = reach[own] + (view.shape[axis] - 1) * step;
      view.strides[axis] = step * to_.strides[own];
    }
    for (int own = 1; own < to_.rank(); ++own)
      if (!proves(less(reach[own], to_.shape[own]))) return std::nullopt;
    return view;
  }

 private:
  Relocation(View from, View to) : from_(std::move(from)), to_(std::move(to)) {}

  View from_, to_;
};

class CopyRemover {
 public:
  CopyRemover(Program& program, Steps& steps) : program_(program) {
    for_each_step(steps, [&](Step& step) {
      for_each_view(step, [&](View& view, bool) { views_[view.buffer].push_back(&view); });
      if (step.computes<op::If>()) note_results(step);
    });
  }

  void visit(Steps& steps) {
    // Of the buffers that this block's own steps make, and of the symbols that they set.
    std::map<int, std::size_t> first_write;
    std::map<Dim, std::size_t> definition;
    for (std::size_t position = 0; position < steps.size(); ++position) {
      Step& step = steps[position];
      for (Steps& block : step.blocks) visit(block);
      for (const Dim& symbol : step.defines()) definition[symbol] = position;
      const auto* copy = step.does<action::Copy>();
      if (copy && copy->is_removable && first_write.contains(step.inputs[0].buffer)) {
        const std::size_t start = first_write[step.inputs[0].buffer];
        const int destination = step.outputs[0].buffer;
        if (is_known_at(step.outputs[0], start, definition) && move_source(step)) {
          if (is_new(destination, step)) first_write[destination] = start;
          if (first_write.contains(destination)) first_write[destination] = std::min(first_write[destination], start);
          step.outputs[0].buffer = removed;
          continue;
        }
      }
      for (const View& view : step.outputs)
        if (is_new(view.buffer, step)) first_write.emplace(view.buffer, position);
      // A loop's state changes under its views.
      if (step.computes<op::Loop>())
        for (const View& view : step.inputs) first_write.erase(view.buffer);
    }
  }

  static constexpr int removed = -1;

 private:
  /// Both branches copy into them, so neither may move them.
  void note_results(const Step& branching) {
    std::set<int> destinations;
    for (const Step& step : branching.blocks[0])
      if (step.does<action::Copy>()) destinations.insert(step.outputs[0].buffer);
    for (const Step& step : branching.blocks[1])
      if (step.does<action::Copy>() && destinations.contains(step.outputs[0].buffer))
        branch_results_.insert(step.outputs[0].buffer);
  }

  bool is_new(int buffer, const Step& step) const {
    const View* const first = views_.at(buffer).front();
    return program_.buffers[buffer].kind == Buffer::Kind::scratch && !branch_results_.contains(buffer) &&
           first >= &step.outputs.front() && first <= &step.outputs.back();
  }

  bool is_known_at(const View& view, std::size_t position, const std::map<Dim, std::size_t>& definition) const {
    Dims dims = view.strides;
    dims.insert(dims.end(), {view.offset, program_.buffers[view.buffer].size});
    for (const Dim& dim : dims)
      for (const Dim& symbol : dim.symbols())
        if (const auto found = definition.find(symbol); found != definition.end() && found->second >= position)
          return false;
    return true;
  }

  bool move_source(const Step& copy) {
    const int source = copy.inputs[0].buffer;
    const std::optional<Relocation> relocation = Relocation::of(copy, program_.buffers[source]);
    if (!relocation) return false;
    std::vector<std::pair<View*, View>> moved;
    for (View* view : views_[source]) {
      if (view->buffer == removed) continue;
      std::optional<View> result = relocation->apply(*view);
      if (!result) return false;
      moved.emplace_back(view, *std::move(result));
    }
    for (auto& [view, result] : moved) {
      *view = std::move(result);
      views_[view->buffer].push_back(view);
    }
    return true;
  }

  Program& program_;
  std::map<int, std::vector<View*>> views_;  // Each list starts with the first use.
  std::set<int> branch_results_;
};

void erase_removed(Steps& steps) {
  std::erase_if(steps, [](const Step& step) {
    return step.does<action::Copy>() && step.outputs[0].buffer == CopyRemover::removed;
  });
  for (Step& step : steps)
    for (Steps& block : step.blocks) erase_removed(block);
}

}  // namespace

void remove_copies(Program& program, Steps& steps) {
  CopyRemover(program, steps).visit(steps);
  erase_removed(steps);
}

}  // namespace sofie
