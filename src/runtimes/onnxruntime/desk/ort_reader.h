#pragma once

#include <string_view>

#include "base/result.h"
#include "core/graph/graph.h"

// ONNX Runtime's own model format, .ort.
namespace opmeter::ort {

inline constexpr std::string_view kOrtFormat = "ORT";

bool Recognises(std::string_view bytes);
Result<Model> Read(std::string_view bytes);

}  // namespace opmeter::ort
