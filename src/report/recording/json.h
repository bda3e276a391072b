#pragma once

#include "core/profile/recorded.h"
#include "report/json_values.h"

namespace opmeter {

Json ToJson(const Recorded& recorded);

}  // namespace opmeter
