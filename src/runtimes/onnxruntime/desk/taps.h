#pragma once

#include "runtimes/taps.h"

namespace opmeter::onnxruntime {

extern const Tapper kTapper;

}  // namespace opmeter::onnxruntime
