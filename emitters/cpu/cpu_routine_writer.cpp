#include "emitters/cpu/cpu_routine_writer.hpp"

#include <fmt/ranges.h>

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

void CpuRoutineWriter::with_outer_rank(const Step& step, int rank, const std::function<void(const Step&)>& body) {
  if (step.outer == rank) return body(step);

  const Dim index = Dim::symbol("i");
  const std::string extent = dim(step.outputs[0].shape[0]);
  out().open("for (Index {0} = 0; {0} < {1}; ++{0})", local_symbol(index, "i"), extent);
  in_scope([&] { with_outer_rank(at_row(step, index), rank, body); });
  out().close();
}

void CpuRoutineWriter::write_kernel(const Step& step) { KernelWriter(*this, step).write(); }

void CpuRoutineWriter::write_group(const Step& step) {
  if (const auto* distinct = step.does<action::Distinct>()) return write_distinct(*distinct, step.blocks[0]);
  for_each_step(step.blocks[0], [&](const Step& inner) {
    for (const View& view : inner.outputs)
      if (depth_ > 0 || unit().program.buffers[view.buffer].kind != Buffer::Kind::block) take_memory(view);
  });
  const auto* sweep = step.does<action::Sweep>();
  sweep ? open_sweep(*sweep) : open_region(*step.does<action::Region>());
  ++depth_;
  in_scope([&] {
    if (sweep) start_band(*sweep);
    write_block(step.blocks[0]);
  });
  --depth_;
  out().close("});");
}

void CpuRoutineWriter::write_distinct(const action::Distinct& distinct, const Steps& steps) {
  for (const RowPlaces& places : distinct.repeats.writes) take_memory({places.buffer, 0, {}, {}});
  const std::string items = dim(distinct.items);
  if (distinct.items != 1) out().open("for (Index {0} = 0; {0} < {1}; ++{0})", local_symbol(distinct.item, "i"), items);
  in_scope([&] { write_distinct_rows(distinct, steps); });
  if (distinct.items != 1) out().close();
}

void CpuRoutineWriter::write_distinct_rows(const action::Distinct& distinct, const Steps& steps) {
  const std::string rows = braced({"0", dim(distinct.rows)});
  const std::string costs = braced(dims({distinct.repeats.row_cost, distinct.repeats.restart_cost}));
  const std::string first = local_symbol(distinct.first, "first"), count = local_symbol(distinct.count, "count");
  out().list("rt::for_distinct_rows(", {worker(), rows, costs}, ",");
  write_row_operands(distinct.repeats, distinct.first);
  out().open("    [&](Index {}, Index {})", first, count);
  write_block(steps);
  out().close("});");
}

void CpuRoutineWriter::write_row_operands(const action::Repeats& repeats, const Dim& first) {
  unit().runtime.require("session/repeats.hpp");
  out().open("    [&](Index {})", symbol(first));
  in_scope([&] {
    Strings reads, writes;
    for (const auto& [places, picks] : repeats.reads)
      reads.push_back(!picks ? row_bytes(places)
                             : fmt::format("rt::RowBytes{}.picked_by({{{}, {}}})", row_bytes(places),
                                           pointer({picks->buffer, picks->offset, {}, {}}), dim(picks->stride)));
    for (const RowPlaces& places : repeats.writes) writes.push_back(row_bytes(places));
    out().list(fmt::format("return rt::RowOperands<{}, {}>{{{{", reads.size(), writes.size()), reads, "},");
    out().list("    {", writes, "}};");
  });
  out().close("},");
}

std::string CpuRoutineWriter::row_bytes(const RowPlaces& places) {
  Strings fields = dims({places.stride, places.length});
  if (places.pieces != 1) fields.insert(fields.end(), {dim(places.pieces), dim(places.step)});
  fields.insert(fields.begin(), pointer({places.buffer, places.offset, {}, {}}));
  return braced(fields);
}

void CpuRoutineWriter::open_region(const action::Region& region) {
  Dims sizes{region.block_rows, region.multiple, region.row_cost};
  if (region.period != 0 || region.least_share > 1) sizes.push_back(region.period);
  if (region.least_share > 1) sizes.emplace_back(region.least_share);
  const std::string rows = dim(region.rows), blocking = braced(dims(sizes));
  Strings names;
  for (const Dim& own : {region.first, region.count, region.most}) names.push_back(local_symbol(own, own.atom()->name));
  if (region.repeats) {
    const std::string costs = braced(dims({region.repeats->row_cost, region.repeats->restart_cost}));
    out().list("rt::for_distinct_blocks(", {"workspace.threads", rows, blocking, costs}, ",");
    write_row_operands(*region.repeats, region.first);
  } else {
    out().line("workspace.threads.for_row_blocks({}{}, {},", depth_ > 0 ? worker() + ", " : "", rows, blocking);
  }
  out().open("    [&]([[maybe_unused]] rt::Worker& {}, Index {}, Index {}, [[maybe_unused]] Index {})",
             worker_at(depth_ + 1), names[0], names[1], names[2]);
}

void CpuRoutineWriter::open_sweep(const action::Sweep& sweep) {
  unit().runtime.require("session/sweeps.hpp");
  Strings stages, sizes, footprints;
  for (const action::Sweep::Stage& stage : sweep.stages)
    stages.push_back(fmt::format("{{{}, {}, {}}}", dim(stage.rows), stage.multiple, stage.is_whole));
  for (const action::Sweep::Link& link : sweep.links) sizes.push_back(dim(link.size));
  for (const action::Sweep::Use& use : sweep.footprints)
    footprints.push_back(fmt::format("{{{}, {}, {}, {}}}", use.stage, use.link, use.writes,
                                     fmt::join(dims({use.step, use.before, use.span}), ", ")));
  Strings fields = dims(
      {sweep.images, sweep.band_rows, sweep.image_cost, std::ssize(stages), std::ssize(sizes), std::ssize(footprints)});
  fields.insert(fields.end(), {braced(stages), braced(sizes)});
  out().list("rt::for_bands(workspace.threads, {", fields, ",");
  out().list("    {", footprints, "}},");
  out().open("    [&]([[maybe_unused]] rt::Worker& block_worker, const rt::Band& block_band)");
}

void CpuRoutineWriter::start_band(const action::Sweep& sweep) {
  Strings declarations;
  const auto declare = [&](const Dim& own, const std::string& member) {
    declarations.push_back(fmt::format("{} = block_band.{}", local_symbol(own, own.atom()->name), member));
  };
  declare(sweep.image, "image");
  for (std::size_t i = 0; i < sweep.stages.size(); ++i) {
    declare(sweep.stages[i].first, fmt::format("rows[{}].first", i));
    declare(sweep.stages[i].count, fmt::format("count({})", i));
    declare(sweep.stages[i].most, fmt::format("most[{}]", i));
  }
  for (std::size_t i = 0; i < sweep.links.size(); ++i) {
    declare(sweep.links[i].first, fmt::format("held[{}].first", i));
    declare(sweep.links[i].last, fmt::format("held[{}].last", i));
    declare(sweep.links[i].room, fmt::format("room[{}]", i));
  }
  out().list("[[maybe_unused]] const Index ", declarations, ";");
  for (std::size_t i = 0; i < sweep.links.size(); ++i)
    if (const int link = sweep.links[i].buffer; unit().program.buffers[link].kind == Buffer::Kind::block) {
      take_memory({link, 0, {}, {}});
      out().line("block_band.slide({}, {});", i, buffer(link));
    }
}

}  // namespace sofie
