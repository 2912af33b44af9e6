// On a GPU, a turn of a recurrent cell takes less time than its launches. A loop of products, maps and copies whose
// rows never meet becomes the stages of one launch.
#include <algorithm>
#include <map>

#include "compiler/ir/turns.hpp"
#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// A kernel's arguments may take 4 KiB.
constexpr std::size_t most_views = 80;

class Cell {
 public:
  Cell(const Program& program, const op::Loop& loop) : program_(program), loop_(loop) {}

  /// Fails if the body is no such cell. Otherwise the first axis of each view is the rows.
  std::optional<Steps> stages(const Steps& body) {
    const auto product = std::ranges::find_if(body, [](const Step& step) { return step.computes<op::MatMul>(); });
    if (loop_.conditional || product == body.end()) return std::nullopt;
    rows_ = with_product_rows(*product).outputs[0].shape[0];

    Steps stages;
    std::size_t views = 0;
    for (const Step& step : body) {
      std::optional<Step> stage = step.computes<op::MatMul>() ? as_product(step) : as_map(step);
      if (!stage) return std::nullopt;
      views += stages.emplace_back(std::move(*stage)).inputs.size() + 1;
      written_[step.outputs[0].buffer] = stages.back().outputs[0];
    }
    const bool all_fit = std::ranges::all_of(stages, [&](const Step& stage) { return fits(stage); });
    return all_fit && views <= most_views ? std::optional(stages) : std::nullopt;
  }

  const Dim& rows() const { return rows_; }

 private:
  std::optional<Step> as_product(const Step& step) const {
    Step product = with_product_rows(step);
    const View& y = product.outputs[0];
    if (product.outer != 1 || y.shape[0] != rows_ || !product.kernel.is(gpu::dense)) return std::nullopt;
    return product;
  }

  std::optional<Step> as_map(Step step) const {
    if (!step.computes<op::Map>() && !step.does<action::Copy>()) return std::nullopt;
    const std::optional<Dim> columns = exact_div(product(step.outputs[0].shape), rows_);
    bool is_matrix = columns.has_value();
    for_each_view(step, [&](View& view, bool) {
      const std::optional<View> matrix = is_matrix ? view.reshaped({rows_, *columns}) : std::nullopt;
      is_matrix = matrix.has_value();
      if (matrix) view = *matrix;
    });
    step.outer = 2;
    return is_matrix ? std::optional(step) : std::nullopt;
  }

  bool fits(const Step& stage) const {
    bool all_fit = true;
    for_each_view(stage, [&](const View& view, bool) { all_fit = all_fit && moves_evenly(view) && owns_rows(view); });
    return all_fit && (!stage.computes<op::MatMul>() || is_fixed(stage.inputs[1]));
  }

  bool changes(const Dim& dim) const { return at_turn(dim, loop_, 0) != dim; }
  bool is_fixed(const View& view) const { return !changes(view.offset) && !written_.contains(view.buffer); }

  bool moves_evenly(const View& view) const {
    const auto varies = [&](const Dim& dim) { return changes(dim); };
    return std::ranges::none_of(view.shape, varies) && std::ranges::none_of(view.strides, varies) &&
           !changes(program_.buffers[view.buffer].size) &&
           view.offset == at_turn(view.offset, loop_, 0) + per_turn(view.offset, loop_) * loop_.iteration;
  }

  /// Whether no row meets what another writes, whichever is turns ahead.
  bool owns_rows(const View& view) const {
    const auto found = written_.find(view.buffer);
    if (found == written_.end() || rows_ == 1 || view.same_places(found->second)) return true;
    const View& other = found->second;
    return view.strides[0] == other.strides[0] && stays_within_stride(view) && stays_within_stride(other);
  }

  bool stays_within_stride(const View& view) const {
    if (view.rank() != 2) return false;
    const Dim last = view.offset + (view.shape[1] - 1) * view.strides[1];
    return std::ranges::all_of(Dims{view.offset, last}, [&](const Dim& place) {
      return proves(less_equal(0, place)) && proves(less(place, view.strides[0]));
    });
  }

  const Program& program_;
  const op::Loop& loop_;
  Dim rows_;
  std::map<int, View> written_;  ///< By buffer, one of the views through which the body writes it.
};

}  // namespace

void fuse_recurrences(const Program& program, Steps& steps) {
  for (Step& step : steps) {
    for (Steps& block : step.blocks) fuse_recurrences(program, block);
    const auto* loop = step.computes<op::Loop>();
    if (loop == nullptr) continue;
    Cell cell(program, *loop);
    std::optional<Steps> stages = cell.stages(step.blocks[0]);
    if (!stages) continue;
    step.blocks[0] = std::move(*stages);
    step = as_stages(gpu::recurrence, cell.rows(), {step});
  }
}

}  // namespace sofie
