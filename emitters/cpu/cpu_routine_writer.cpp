#include "emitters/cpu/cpu_routine_writer.hpp"

#include "emitters/cpu/kernel_writer.hpp"

namespace sofie {

void CpuRoutineWriter::write_workers(CodeWriter& workspace) {
  const bool is_threaded = unit().options.target.threads;
  unit().runtime.require(is_threaded ? "session/threads.hpp" : "session/one_thread.hpp");
  const std::string blocks = write_lifetimes(workspace, "block", unit().program.run.blocks);
  workspace.line("rt::{} threads{{{}}};", is_threaded ? "Threads" : "OneThread", blocks);
}

void CpuRoutineWriter::finish_run() {
  out().line("workspace.threads.settle();");
  if (!unit().options.target.reproducible) return;
  for (const int output : unit().program.outputs)
    if (const Buffer& memory = unit().program.buffers[output]; is_float(memory.dtype))
      call("kernels/unify_nans.hpp", "unify_nans", {worker(), buffer(output), dim(memory.size)});
}

void CpuRoutineWriter::with_outer_rank(Step step, int rank, const std::function<void(const Step&)>& body) {
  if (step.outer == rank) return body(step);

  const Dim index = Dim::symbol("i");
  const std::string extent = dim(step.outputs[0].shape[0]);
  out().open("for (Index {0} = 0; {0} < {1}; ++{0})", local_symbol(index, "i"), extent);
  --step.outer;
  for_each_view(step, [&](View& view, bool) {
    AxisOrder rest = row_major(view.rank());
    rest.erase(rest.begin());
    view = view.sliced(0, index, 1).permuted(rest);
  });
  in_scope([&] { with_outer_rank(step, rank, body); });
  out().close();
}

void CpuRoutineWriter::write_kernel(const Step& step) { KernelWriter(*this, step).write(); }

void CpuRoutineWriter::write_group(const Step& step) {
  const action::Region& region = *step.does<action::Region>();
  for (const Step& inner : step.blocks[0])
    for (const View& view : inner.outputs)
      if (unit().program.buffers[view.buffer].kind != Buffer::Kind::block) take_memory(view);
  Dims sizes{region.block_rows, region.multiple, region.row_cost};
  if (region.period != 0) sizes.push_back(region.period);
  const std::string rows = dim(region.rows), blocking = braced(dims(sizes));
  Strings names;
  for (const Dim& own : {region.first, region.count, region.most}) names.push_back(local_symbol(own, own.atom()->name));
  out().line("workspace.threads.for_row_blocks({}, {},", rows, blocking);
  out().open("    [&]([[maybe_unused]] rt::Worker& block_worker, Index {}, Index {}, [[maybe_unused]] Index {})",
             names[0], names[1], names[2]);
  in_region_ = true;
  write_block(step.blocks[0]);
  in_region_ = false;
  out().close("});");
}

}  // namespace sofie
