// What users call.
#pragma once

#include "emitters/header/session_writer.hpp"
#include "emitters/header/unit.hpp"

namespace sofie {

/// The structs that the calls return, and the classes' labels.
void write_result_types(CodeWriter& out, Unit& unit);

/// ROOT SOFIE's tables of shapes: dim_<tensor>, inputTensorDims, outputTensorDims and hasDynamic...Tensors.
void write_dimension_tables(CodeWriter& out, Unit& unit);

/// The functions that give a program the model's metadata_props.
void write_metadata(SessionWriter& session, const Unit& unit);

/// The class Session, and the free functions.
void write_session(SessionWriter& session, Unit& unit);

// The Session's calls, in calls.cpp.

/// `run` and the derivatives in all their forms, `operator()` and `run_into`.
void write_calls(SessionWriter& session, const Unit& unit);
/// Makes it a const member that threads may share, unless there are states.
Declaration shared_call(Declaration member, const Unit& unit);
/// Starts such a member's statements. The workspace is the calling thread's until the member returns.
void borrow_workspace(CodeWriter& body, const SessionWriter& session, const Unit& unit);
/// The function object of a run in that workspace. `scope` is the namespace of its struct Run.
std::string borrowed_run(const SessionWriter& session, const std::string& scope = "detail");

// ROOT SOFIE's conventions, in sofie_calls.cpp.

void write_reserving_constructor(SessionWriter& session, const Unit& unit);
void write_infer(SessionWriter& session, const Unit& unit);
/// Among the private members: the work of `doInfer`, and who may ask for it.
void write_infer_into(SessionWriter& session, const Unit& unit);
void write_do_infer(CodeWriter& out, const Unit& unit);

}  // namespace sofie
