#pragma once

#include "report/compare/render.h"
#include "report/json_values.h"

namespace opmeter {

Json ToJson(const Comparison& comparison, const ComparisonView& view);

}  // namespace opmeter
