// The families of operators, in alphabetical order. Each is the file of its name in this folder.
#pragma once

namespace sofie::onnx {

class Registry;

void add_basics(Registry& registry);

}  // namespace sofie::onnx
