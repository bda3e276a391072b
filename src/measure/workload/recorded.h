#pragma once

#include "measure/workload/workload.h"

namespace opmeter {

// A cycle with the recorded mix of shapes, and with the inputs that were kept where they fit.
Result<Workload> WorkloadOfRecordings(const WorkloadRequest& request,
                                      const std::filesystem::path& model);

}  // namespace opmeter
