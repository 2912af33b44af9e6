// A loop that `fuse_recurrences` has made into one launch. Each step of its body is a stage.
#include "compiler/ir/turns.hpp"
#include "emitters/cuda/launch_writer.hpp"
#include "emitters/header/describe.hpp"

namespace sofie {

namespace {

Step at_first_turn(Step step, const op::Loop& loop) {
  for_each_view(step, [&](View& view, bool) { view.offset = at_turn(view.offset, loop, 0); });
  return step;
}

}  // namespace

std::string LaunchWriter::moving(View view, const op::Loop& loop) {
  const Dim distance = per_turn(view.offset, loop);
  view.offset = at_turn(view.offset, loop, 0);
  return braced({pointer(view), dim(view.strides[0]), dim(view.strides[1]), dim(distance)});
}

void LaunchWriter::write_product_stage(const std::string& name, const Step& step, const op::Loop& loop) {
  const op::Finish& epilogue = step.computes<op::MatMul>()->finish;
  const View &a = step.inputs[0], &y = step.outputs[0];
  Strings fields{dim(a.shape[1]),
                 dim(y.shape[1]),
                 moving(y, loop),
                 moving(a, loop),
                 grid(step.inputs[1].permuted({1, 2})),
                 finish(epilogue, at_first_turn(step, loop), 0)};
  fields.push_back(dim(epilogue.has_bias ? per_turn(step.inputs[2].offset, loop) : 0));
  fields.push_back(dim(epilogue.has_addend ? per_turn(step.inputs.back().offset, loop) : 0));
  routine_.out().list("const rt::gpu::ProductStage " + name + "{", fields, "};");
}

void LaunchWriter::write_map_stage(const std::string& name, const Step& step, const op::Loop& loop) {
  const View& y = step.outputs[0];
  const auto* map = step.computes<op::Map>();
  Strings arguments{dim(y.shape[1]), map ? Functions::constants_of(map->expr) : "{}",
                    fmt::format("rt::gpu::Moving<{}>{}", type(y), moving(y, loop))};
  for (const View& x : step.inputs)
    arguments.push_back(fmt::format("rt::gpu::Moving<const {}>{}", type(x), moving(x, loop)));
  const std::string function = map ? functor(step, Functor::of_elements) : "rt::gpu::Unchanged";
  routine_.out().list(fmt::format("const auto {} = rt::gpu::map_stage<{}>(", name, function), arguments, ");");
}

void LaunchWriter::write_recurrence() {
  const Step& cell = step_.blocks[0][0];
  const op::Loop& loop = *cell.computes<op::Loop>();
  Strings arguments{dim(step_.does<action::Stages>()->rows), dim(loop.trips)};
  for (const Step& step : cell.blocks[0]) {
    routine_.out().comment("", describe(step));
    const std::string& name = arguments.emplace_back(routine_.local("stage"));
    step.computes<op::MatMul>() ? write_product_stage(name, step, loop) : write_map_stage(name, step, loop);
  }
  launch(arguments);
}

}  // namespace sofie
