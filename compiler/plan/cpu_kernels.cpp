// The CPU's kernel for each step whose operands have their layouts already.
#include "compiler/ir/error.hpp"
#include "compiler/plan/choices.hpp"

namespace sofie {

namespace {

/// Whether rows of that length are better off with kernels/long_map.hpp, whose twin vectors serve only the
/// exponentials and the quantisers. More than a few exponentials overlap by themselves, and would take long to compile.
bool gains_by_interleaving(const Expr& expr, const Dim& length) {
  int chains = 0;
  for (const Expr::Term& term : expr.terms) {
    if (term.fn >= Fn::exp && term.fn <= Fn::gelu) {
      ++chains;
    } else if (is_costly(term.fn)) {
      return false;
    }
  }
  return (chains > 0 || clamped_to_byte(expr)) && chains <= 2 && length.bounds().high >= 32;
}

struct CpuChoice {
  Step& step;
  const Program& program;
  const Target& target;

  DType type() const { return program.dtype(step.outputs[0]); }
  bool is_tuned_float() const { return !target.has_plain_loops() && type() == DType::f32; }
  Kernel typed(Kernel kernel) const { return on_vectors_of(type(), std::move(kernel)); }
  /// Along the innermost outer axis, which is where a kernel's vectors lie.
  Dim lane_stride(const View& view) const { return step.outer > 0 ? view.strides[step.outer - 1] : 0; }
  bool moves_whole_rows(const View& indices, const View& from) const {
    return has_vectors(type()) && lane_stride(indices) == 0 && lane_stride(from) == 1 &&
           lane_stride(step.outputs[0]) == 1;
  }

  /// The type in which a function of vectors stores its results.
  TemplateArgument stored_type(const Expr& expr) const {
    return clamped_to_byte(expr) && !target.has_plain_loops() ? TemplateArgument(cpu::clamped_byte) : type();
  }

  Kernel gather() const {
    if (moves_whole_rows(step.inputs[1], step.inputs[0])) return typed({&cpu::gather_rows});
    return {&cpu::gather_each, {type()}};
  }

  Kernel scatter(Reduction reduction) const {
    if (moves_whole_rows(step.inputs[0], step.inputs[1]))
      return typed({&cpu::scatter_rows, {reducer(*step.node, reduction)}});
    return {&cpu::scatter_each, {reducer(*step.node, reduction), type()}};
  }

  Kernel operator()(const op::Constant& /*op*/) const { return {&cpu::load_bytes}; }
  Kernel operator()(const op::Parameter& /*op*/) const { return {&statements}; }
  Kernel operator()(const op::DimValues& /*op*/) const { return {&statements}; }
  Kernel operator()(const op::RandomKey& /*op*/) const { return {&statements}; }
  Kernel operator()(const op::ReadDims& /*op*/) const { return {&statements}; }
  Kernel operator()(const op::Require& /*op*/) const { return {&requirement}; }
  Kernel operator()(const op::Iota& /*op*/) const { return {&cpu::iota}; }
  Kernel operator()(const op::Kernel& op) const { return {op.function.header.empty() ? &cpu::custom : &cpu::portable}; }
  Kernel operator()(const op::CheckIndex& /*op*/) const {
    return {&cpu::check_indices, {program.dtype(step.inputs[0])}};
  }
  Kernel operator()(const op::Gather& /*op*/) const { return gather(); }
  Kernel operator()(const op::GatherElements& /*op*/) const { return gather(); }
  Kernel operator()(const op::Scatter& op) const { return scatter(op.reduction); }
  Kernel operator()(const op::ScatterElements& op) const { return scatter(op.reduction); }
  Kernel operator()(const op::Attention& op) const {
    // Only a model with states is likely enough to decode, to be worth the compile time of both kernels.
    return typed({program.states.empty() ? &cpu::attention : &cpu::few_queries_attention,
                  {Functor::of_vectors, may_hide_keys(op)}});
  }
  Kernel operator()(const op::Unfold& /*op*/) const { return {&cpu::im2col, {type()}}; }
  Kernel operator()(const op::Fold& /*op*/) const { return {&cpu::col2im, {type()}}; }

  Kernel operator()(const op::Map& op) const {
    if (is_table(op.expr) && !target.has_plain_loops())
      return {&cpu::map_bytes, {type(), program.dtype(step.inputs[0])}};
    // A single element is not worth a copy of the function for each instruction set.
    if (!lane_type(op.expr) || step.outer == 0) return {&cpu::map_each, {Functor::of_elements, type()}};
    const bool is_long = !target.has_plain_loops() && gains_by_interleaving(op.expr, step.outputs[0].shape.back());
    return {is_long ? &cpu::long_map : &cpu::map, {Functor::of_vectors, stored_type(op.expr)}};
  }

  Kernel operator()(const op::Reduce& op) const {
    const std::string_view how = reducer(*step.node, op.reduction);
    if (const DType terms = program.dtype(step.inputs[0]); terms != type()) return {&cpu::sum_bytes, {type(), terms}};
    if (reduces_along_vectors(step, program)) return typed({&cpu::reduce_along, {how}});
    if (has_vectors(type()) && lane_stride(step.inputs[0]) == 1 && lane_stride(step.outputs[0]) == 1)
      return typed({&cpu::reduce_across, {how}});
    return {&cpu::reduce_each, {how, type()}};
  }

  Kernel operator()(const op::RowProgram& op) const {
    // The kernel's rows fill the lanes, so a short axis, such as that of heads, is left to the loop around it.
    const Shape& shape = step.outputs[0].shape;
    if (const int last = step.outer - 1;
        last > 0 && shape[last].bounds().high < 16 && !proves(less(shape[last - 1], 16)))
      step = reordered(step, with_innermost(row_major(step.outer), last - 1));
    const bool is_long = gains_by_interleaving(op.passes.back().expr, step.inputs[0].shape[step.outer]);
    return {&cpu::row_program, {Functor::of_rows, stored_type(op.passes.back().expr), is_long}};
  }

  Kernel operator()(const op::TopK& op) const {
    if (!is_tuned_float()) return {&cpu::top_k, {type()}};
    if (step.outputs[0].shape.back() != 1) return {&cpu::top_few};
    // Timed with AVX2, rows side by side are twice as fast up to 32 elements, and still ahead at 64.
    if (step.outer > 0 && step.inputs[0].shape.back().bounds().high <= 64) return {&cpu::short_top_one, {op.largest}};
    return {&cpu::top_one, {reducer(*step.node, op.largest ? Reduction::maximum : Reduction::minimum)}};
  }

  Kernel operator()(const op::Softmax& op) const {
    // Rows this short are better off side by side in the lanes, if there are enough of them.
    constexpr std::int64_t longest = 16, least_rows = 8;
    const Shape& shape = step.outputs[0].shape;
    const std::int64_t length = shape.back().constant().value_or(0);
    if (!target.has_plain_loops() && length > 0 && length <= longest && step.outer > 0 &&
        estimate(shape[step.outer - 1]) >= least_rows)
      return typed({&cpu::short_softmax, {op.logarithm, length}});
    return typed({&cpu::softmax, {op.logarithm}});
  }

  template <class Other>
  Kernel operator()(const Other& /*op*/) const {
    throw internal_error("there is no kernel for {}", Other::name);
  }
};

}  // namespace

Kernel cpu_kernel(Step& step, const Program& program, const Target& target) {
  if (step.does<action::ReadPart>()) return {&statements};
  if (step.does<action::Pack>())
    return {program.buffers[step.outputs[0].buffer].kind == Buffer::Kind::weight ? &cpu::pack_weights : &cpu::pack};
  if (step.does<action::PackPart>()) return {&cpu::pack_part};
  if (!step.does<action::Copy>()) return std::visit(CpuChoice{step, program, target}, step.node->op);
  if (arrange_transposition(step, program, target))
    return on_vectors_of(program.dtype(step.outputs[0]), {&cpu::transpose});
  return {&cpu::copy, {program.dtype(step.outputs[0])}};
}

}  // namespace sofie
