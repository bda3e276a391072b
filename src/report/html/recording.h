#pragma once

#include "core/profile/recorded.h"
#include "report/json_values.h"

// What only a recording's page shows. web/src/data.ts describes it as Traffic and Failures.
namespace opmeter {

Json TrafficFigures(const Recorded& recorded);
// Null if no run failed.
Json FailureFigures(const Recorded& recorded);

}  // namespace opmeter
