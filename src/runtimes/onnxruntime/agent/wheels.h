#pragma once

#include "runtimes/session.h"

namespace opmeter::onnxruntime {

// Adds the plugin providers among a Python environment's packages, and the folders of the libraries
// that providers load.
void LookBeside(const std::string& packages, RuntimeLocation& location);

}  // namespace opmeter::onnxruntime
