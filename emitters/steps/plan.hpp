// From an optimised graph to a program that is ready to be written out.
#pragma once

#include "compiler/passes/target.hpp"
#include "emitters/steps/program.hpp"

namespace sofie {

/// The program points into the graph.
Program plan(const Graph& graph, const Target& target);

// Its stages, in order.

/// Gives each node its steps and each result its layout. What depends on weights alone goes into `prepare`.
Program lower(const Graph& graph, const Target& target);
/// Lets producers write straight into concatenations and outputs.
void remove_copies(Program& program, Steps& steps);
/// Lets a step overwrite an input that nothing else needs.
void work_in_place(Program& program, Steps& steps);
/// Merges outer axes wherever all of a step's views allow it.
void merge_axes(Step& step);
void form_regions(Program& program, Steps& steps, const Target& target);
void assign_slots(Program& program);

}  // namespace sofie
