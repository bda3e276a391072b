#pragma once

#include <span>

#include "profile/profile.h"

namespace opmeter {

// Links each recorded ONNX model's operators to its nodes, where the file at the recorded path
// still has the recorded hash. It leaves every other profile as it is.
void LinkRecordedModels(std::span<Profile> profiles);

}  // namespace opmeter
