// Chooses the kernel that does a step, and writes its call. There is one function for each operator.
//
// Arguments are spelled inside braces, which fix the order in which their variables are declared.
#pragma once

#include "emitters/cpu/routine_writer.hpp"

namespace sofie {

class KernelWriter {
 public:
  KernelWriter(RoutineWriter& routine, const Step& step) : routine_(routine), step_(step) {}

  void write();

 private:
  // kernel_writer.cpp

  void write(const op::Constant& op);
  void write(const op::Parameter& op);
  void write(const op::DimValues& op);
  void write(const op::Iota& op);
  void write(const op::RandomKey& op);
  void write(const op::Kernel& op);
  void write(const op::ReadDims& op);
  void write(const op::Require& op);
  /// Views, concatenations and control flow have no kernel.
  template <class Other>
  void write(const Other& /*op*/) {
    refuse();
  }
  [[noreturn]] void refuse() const;

  std::string dim(const Dim& dim) { return routine_.dim(dim); }
  std::string pointer(const View& view) { return routine_.pointer(view); }
  /// "{pointer, strides...}", with the strides of the first `count` axes.
  std::string strided(const View& view, int count);
  std::string rows(const View& view) { return strided(view, 1); }
  std::string grid(const View& view) { return strided(view, 2); }
  std::string type(const View& view) const { return cpp_type(routine_.dtype(view)); }
  bool is_float(const View& view) const { return routine_.dtype(view) == DType::f32; }
  bool is_tuned() const { return routine_.unit().options.kernels != Kernels::reference; }
  std::string worker() const { return routine_.worker(); }
  std::string reduction_name(Reduction reduction) const;
  void call(const std::string& file, const std::string& function, const Strings& arguments) {
    routine_.call(file, function, arguments);
  }
  void with_outer_rank(int rank, const std::function<void(const Step&)>& body) {
    routine_.with_outer_rank(step_, rank, body);
  }

  // elementwise_kernels.cpp

  void write_copy();
  void write(const op::CheckIndex& op);
  void write(const op::Gather& /*op*/) { write_gather(); }
  void write(const op::GatherElements& /*op*/) { write_gather(); }
  void write_gather();
  void write(const op::Scatter& op) { write_scatter(op.reduction); }
  void write(const op::ScatterElements& op) { write_scatter(op.reduction); }
  void write_scatter(Reduction reduction);
  void write(const op::Map& op);
  void write(const op::Reduce& op);
  void write(const op::TopK& op);
  void write(const op::Softmax& op);
  void write(const op::Normalize& op);

  // product_kernels.cpp

  void write_pack();
  void write(const op::MatMul& op);
  void write(const op::Conv& op);
  void write(const op::Pool& op);
  void write(const op::Unfold& op);
  void write(const op::Fold& op);
  std::string finish(const op::Finish& finish, const Step& step, int row_axis);
  std::string geometry(const Window& window, const View& image);
  std::string lines(const Window& window);
  std::string pixels(const View& view) { return braced({pointer(view), dim(view.strides[1])}); }

  RoutineWriter& routine_;
  const Step& step_;
};

}  // namespace sofie
