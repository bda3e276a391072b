#pragma once

#include <filesystem>

#include "profile/diagnosis.h"

namespace opmeter {

// Looks for each runtime as `run` would, and loads it in a worker.
Diagnosis Diagnose(const std::filesystem::path& runtime_library);

}  // namespace opmeter
