// Keeps the peak of memory, while a weight file is loaded, close to what the prepared weights take.
#include <algorithm>
#include <map>

#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

using Users = std::map<int, std::vector<Step*>>;

/// A parameter and the steps that take it to a weight, each of which can work on a few of its lines at a time. A line
/// is what the file holds at one place along the parameter's first axis.
class Pipeline {
 public:
  /// It is empty if a step needs the whole tensor.
  Pipeline(const Program& program, const Users& users, Step& read) : read_(read) {
    const Tensor& values = read.computes<op::Parameter>()->value;
    size_ = values.size();
    lines_ = values.shape().empty() ? 1 : values.shape()[0];
    if (lines_ < 2 || size_ == 0) return;
    std::int64_t line_stride = size_ / lines_;
    for (int buffer = read.outputs[0].buffer; program.buffers[buffer].kind == Buffer::Kind::scratch;) {
      const std::optional<Link> link = link_from(buffer, users.at(buffer), line_stride);
      const bool is_last = link && program.buffers[link->step->outputs[0].buffer].kind == Buffer::Kind::weight;
      if (!link || (!is_last && (link->step->does<action::Pack>() || !is_whole(link->step->outputs[0])))) {
        links_.clear();
        return;
      }
      links_.push_back(*link);
      if (is_last) return;
      buffer = link->step->outputs[0].buffer;
      line_stride = link->step->outputs[0].strides[link->axis].offset() * link->per_line;
    }
  }

  /// Replaces its last step by all the work, in pieces that need about `most_bytes` of scratch memory.
  void cut(Program& program, std::int64_t most_bytes, std::map<const Step*, Steps>& replacements) const {
    std::int64_t bytes = 0;
    for (const Link& link : links_) bytes += program.bytes(link.buffer).offset();
    // Two parameters may meet in one step, and then only one of them can come in pieces.
    const auto is_replaced = [&](const Link& link) { return replacements.contains(link.step); };
    if (bytes <= most_bytes || std::ranges::any_of(links_, is_replaced)) return;
    const std::int64_t at_once = std::max<std::int64_t>(most_bytes / (bytes / lines_), 1);

    replacements[&read_] = {};
    for (const Link& link : links_) {
      replacements[link.step] = {};
      program.buffers[link.buffer].size = size_ / lines_ * at_once;
    }
    Steps& pieces = replacements[links_.back().step];
    for (std::int64_t first = 0; first < lines_; first += at_once) {
      const std::int64_t count = std::min(at_once, lines_ - first);
      const View piece = dense_view(read_.outputs[0].buffer, {size_ / lines_ * count}, {0});
      pieces.push_back({action::ReadPart{first == 0}, read_.node, {}, {piece}});
      for (const Link& link : links_) pieces.push_back(piece_of(link, first * link.per_line, count * link.per_line));
    }
  }

 private:
  struct Link {
    Step* step;
    int buffer;  ///< The one that it reads the lines from.
    int axis;    ///< Of its views, along which the lines lie.
    std::int64_t per_line;
  };

  /// Each element once, in any order of the axes.
  bool is_whole(const View& view) const {
    return view.offset == 0 && product(view.shape) == size_ && view.permuted(view.order()).is_dense();
  }

  std::optional<Link> link_from(int buffer, const std::vector<Step*>& users, std::int64_t line_stride) const {
    if (users.size() != 2) return std::nullopt;
    Step& step = *users[1];
    const bool takes_parts =
        step.kernel.function == nullptr || step.kernel.is(cpu::pack_coded) || step.kernel.is(cpu::pack_bfloat);
    const bool packs_one = step.does<action::Pack>() && takes_parts && step.outer == 0;
    const auto input = std::ranges::find(step.inputs, buffer, &View::buffer);
    if (!packs_one && !step.does<action::Copy>() && !step.computes<op::Map>()) return std::nullopt;
    if (input == step.inputs.end() || !is_whole(*input)) return std::nullopt;
    for (int axis = 0; axis < input->rank(); ++axis) {
      const std::int64_t extent = input->shape[axis].offset();
      if (extent % lines_ == 0 && input->strides[axis] * (extent / lines_) == line_stride)
        return Link{&step, buffer, axis, extent / lines_};
    }
    return std::nullopt;
  }

  Step piece_of(const Link& link, std::int64_t first, std::int64_t count) const {
    Step step = *link.step;
    const bool packs = step.does<action::Pack>() != nullptr;
    if (packs) {
      const Shape& matrix = step.inputs[0].shape;
      step.action = action::PackPart{matrix[0], matrix[1], link.axis == 0 ? first : 0, link.axis == 1 ? first : 0};
    }
    for_each_view(step, [&](View& view, bool is_written) {
      if (packs && is_written) return;
      const AxisOrder order = view.order();
      view = view.sliced(link.axis, first, count);
      if (std::ranges::count(links_, view.buffer, &Link::buffer) > 0) view = dense_view(view.buffer, view.shape, order);
    });
    return step;
  }

  Step& read_;
  std::int64_t size_, lines_;
  std::vector<Link> links_;
};

/// A tensor that is large beside all the weights is read and prepared piece by piece.
void cut_large_tensors(Program& program) {
  constexpr std::int64_t least_piece_bytes = 1 << 18, pieces_in_all = 12;
  std::int64_t weight_bytes = 0;
  for (int i = 0; i < std::ssize(program.buffers); ++i)
    if (program.buffers[i].kind == Buffer::Kind::weight) weight_bytes += program.bytes(i).offset();

  Users users;
  for (Step& step : program.prepare.steps)
    for_each_view(step, [&](const View& view, bool) { users[view.buffer].push_back(&step); });
  std::map<const Step*, Steps> replacements;
  for (Step& step : program.prepare.steps) {
    if (!step.computes<op::Parameter>()) continue;
    const Pipeline pipeline(program, users, step);
    pipeline.cut(program, std::max(weight_bytes / pieces_in_all, least_piece_bytes), replacements);
  }

  Steps steps;
  for (const Step& step : program.prepare.steps) {
    const auto found = replacements.find(&step);
    for (const Step& each : found == replacements.end() ? Steps{step} : found->second) steps.push_back(each);
  }
  program.prepare.steps = std::move(steps);
}

/// What needs the most scratch memory goes first, while few weights take up room yet.
void order_by_scratch(Program& program) {
  Steps& steps = program.prepare.steps;
  // A step is as urgent as any later one that must wait for it, so a stable sort keeps those behind it. The pieces of
  // a tensor are all equally urgent, so no other reading of the file comes between them.
  std::vector<std::int64_t> of_users(program.buffers.size()), of_writers(program.buffers.size());
  std::multimap<std::int64_t, Step> by_urgency;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::int64_t urgency = 0;
    for_each_view(*step, [&](const View& view, bool is_written) {
      if (program.buffers[view.buffer].kind == Buffer::Kind::scratch)
        urgency = std::max(urgency, program.bytes(view.buffer).offset());
      urgency = std::max(urgency, (is_written ? of_users : of_writers)[view.buffer]);
    });
    for_each_view(*step, [&](const View& view, bool is_written) {
      of_users[view.buffer] = std::max(of_users[view.buffer], urgency);
      if (is_written) of_writers[view.buffer] = urgency;
    });
    by_urgency.emplace(urgency, std::move(*step));
  }
  steps.clear();
  for (auto entry = by_urgency.rbegin(); entry != by_urgency.rend(); ++entry) steps.push_back(std::move(entry->second));
}

}  // namespace

void plan_loading(Program& program, const Target& target) {
  if (!target.is_gpu()) cut_large_tensors(program);
  order_by_scratch(program);
  assign_slots(program, program.prepare);
}

}  // namespace sofie
