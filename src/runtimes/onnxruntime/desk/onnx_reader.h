#pragma once

#include <string_view>

#include "base/result.h"
#include "core/graph/graph.h"

namespace opmeter::onnx {

Result<Model> Read(std::string_view bytes);

}  // namespace opmeter::onnx
