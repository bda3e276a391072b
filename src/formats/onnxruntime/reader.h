#pragma once

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"
#include "formats/onnxruntime/traits.h"

// The JSON profile that ONNX Runtime writes, for a session or for one run.
namespace opmeter::onnxruntime {

bool Recognises(Input& input);
Result<Profile> Read(Input& input);

}  // namespace opmeter::onnxruntime
