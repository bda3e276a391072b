#pragma once

#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

// ONNX Runtime's own model format, .ort.
namespace opmeter::ort {

bool Recognises(std::string_view bytes);
Result<Model> Read(std::string_view bytes);

}  // namespace opmeter::ort
