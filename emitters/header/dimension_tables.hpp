// ROOT SOFIE's tables of shapes: dim_<tensor>, inputTensorDims, outputTensorDims and hasDynamic...Tensors.
#pragma once

#include "emitters/header/unit.hpp"

namespace sofie {

void write_dimension_tables(CodeWriter& out, Unit& unit);

}  // namespace sofie
