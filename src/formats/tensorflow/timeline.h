#pragma once

#include <string_view>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"

// The Chrome trace that tensorflow.python.client.timeline makes of one step.
namespace opmeter::tensorflow {

bool IsTimeline(std::string_view head);
Result<Profile> ReadTimeline(Input& input);

}  // namespace opmeter::tensorflow
