#pragma once

#include "analysis/summary.h"

namespace opmeter {

// For the runtimes that hand parts of a model to a backend, and run the rest themselves.
void AddPartitions(const Profile& profile, Summary& summary);

// To or from a backend.
bool IsCopy(const OperatorSummary& op);
// Whether that backend left it to a slower one.
bool FellBack(const OperatorSummary& op, std::string_view backend);

}  // namespace opmeter
