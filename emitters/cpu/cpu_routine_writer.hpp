// Writes routines for the CPU, where kernels have a fixed number of axes and regions run a block of rows at a time.
#pragma once

#include "emitters/routine/routine_writer.hpp"

namespace sofie {

class CpuRoutineWriter final : public RoutineWriter {
 public:
  using RoutineWriter::RoutineWriter;

  std::string worker() const override { return worker_at(depth_); }
  void write_workers(CodeWriter& workspace) override;
  void finish_run() override;

  /// Calls `body` with a step that has exactly `rank` outer axes, inside loops over any others.
  void with_outer_rank(const Step& step, int rank, const std::function<void(const Step&)>& body);

 private:
  void write_kernel(const Step& step) override;
  void write_group(const Step& step) override;
  std::string condition(const Step& step) override { return "*(" + pointer(step.inputs[0]) + ") != 0"; }

  void write_distinct(const action::Distinct& distinct, const Steps& steps);
  void write_distinct_rows(const action::Distinct& distinct, const Steps& steps);
  void write_row_operands(const action::Repeats& repeats, const Dim& first);
  std::string row_bytes(const RowPlaces& places);
  void open_region(const action::Region& region);
  void open_sweep(const action::Sweep& sweep);
  void start_band(const action::Sweep& sweep);

  static std::string worker_at(int depth) {
    return depth == 0 ? "worker" : depth == 1 ? "block_worker" : "column_worker";
  }

  int depth_ = 0;  ///< Of regions.
};

}  // namespace sofie
