#pragma once

#include "core/profile/profile.h"
#include "measure/setup.h"

namespace opmeter {

// Times idle operators, with the profiler and without, on the set-up's runtime and threads. It
// replaces the model that the worker had.
Result<Calibration> Calibrate(const Setup& setup, LoadedWorker& side);

}  // namespace opmeter
