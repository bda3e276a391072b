#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

// A RunMetadata, or the StepStats out of one.
namespace opmeter::tensorflow {

bool IsBinaryStep(std::string_view head);
Result<Profile> ReadBinaryStep(std::string_view content);

// Of a RunMetadata alone, which may have none.
Result<std::vector<StepStat>> ReadStepStats(std::string_view content);

// The text format, with any other text around it. A log can hold several steps.
bool IsTextStep(std::string_view head);
Result<std::vector<Profile>> ReadTextSteps(std::string_view content);

}  // namespace opmeter::tensorflow
