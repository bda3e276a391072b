#pragma once

#include <string>

namespace opmeter::onnx {

// The bytes of a model that is a chain of element-wise operators on one float32. With optimisation
// off, nearly all of its time is the runtime's cost of calling them.
std::string IdleModel(int operators);

}  // namespace opmeter::onnx
