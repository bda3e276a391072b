#pragma once

#include "profile/profile.h"
#include "runner/worker_process.h"

namespace opmeter {

// Times idle operators, with the profiler and without, on the config's runtime and threads. It
// replaces the model that the worker had.
Result<Calibration> Calibrate(Worker& worker, const SessionConfig& config);

}  // namespace opmeter
