#pragma once

#include <filesystem>

#include "core/profile/diagnosis.h"
#include "measure/target/worker.h"

namespace opmeter {

// Looks for each runtime as `run` would, and loads it in a worker.
Diagnosis Diagnose(const WorkerOptions& options, const std::filesystem::path& runtime_library);

}  // namespace opmeter
