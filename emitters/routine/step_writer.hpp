// Spells the arguments of the kernel that does a step. Each target derives the class that chooses its kernels.
//
// Arguments are spelled inside braces, which fix the order in which their variables are declared.
#pragma once

#include "emitters/routine/routine_writer.hpp"

namespace sofie {

class StepWriter {
 protected:
  StepWriter(RoutineWriter& writer, const Step& step) : step_(step), writer_(writer) {}

  [[noreturn]] void refuse() const;

  std::string dim(const Dim& dim) { return writer_.dim(dim); }
  std::string pointer(const View& view) { return writer_.pointer(view); }
  /// "{pointer, strides...}", with the strides of the first `count` axes.
  std::string strided(const View& view, int count);
  std::string rows(const View& view) { return strided(view, 1); }
  std::string grid(const View& view) { return strided(view, 2); }
  std::string type(const View& view) const { return cpp_type(writer_.dtype(view)); }
  bool is_float(const View& view) const { return writer_.dtype(view) == DType::f32; }
  bool is_tuned() const { return writer_.unit().options.target.kernels != Kernels::reference; }
  std::string worker() const { return writer_.worker(); }
  std::string reduction_name(Reduction reduction) const;
  void call(const std::string& file, const std::string& function, const Strings& arguments) {
    writer_.call(file, function, arguments);
  }
  std::string finish(const op::Finish& finish, const Step& step, int row_axis);
  std::string geometry(const Window& window, const View& image);
  std::string lines(const Window& window);
  std::string pixels(const View& view) { return braced({pointer(view), dim(view.strides[1])}); }
  /// Of a step with one outer axis.
  std::string ranking(const op::TopK& op, const Step& step);
  std::string bad_index_message() const;
  void write_requirement(const op::Require& op);

  const Step& step_;

 private:
  RoutineWriter& writer_;
};

}  // namespace sofie
