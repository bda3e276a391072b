#pragma once

#include <vector>

#include "analysis/summary.h"

namespace opmeter {

// Each path that leads to its scope, as in "/a", "/a/b". None at the top level.
std::vector<std::string> ScopesOf(const OperatorSummary& op, const Summary& summary);

// By anything but shape.
Breakdown GroupOperators(const Summary& summary, const TableRequest& request);

// By type and input shapes, which can differ from call to call.
Breakdown GroupByShape(const Summary& summary, const Profile& profile,
                       const std::vector<RunId>& runs, std::size_t top);

}  // namespace opmeter
