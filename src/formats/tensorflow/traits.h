#pragma once

#include <array>

#include "core/profile/profile.h"

namespace opmeter::tensorflow {

inline constexpr std::array kFamilies = {kMaxAlongAnAxis, kTalksToOtherDevices};

inline constexpr Traits kTraits = {
    .title = "TensorFlow",
    .families = kFamilies,
    .runs_leave_out_the_call = true,
    .leaves_out_dead_branches = true,
    .can_be_measured = true,
    .optimisation = {"opt-level", "all"},
    .why_not_explorable =
        "Model Explorer identifies TensorFlow's nodes by numeric ids that profiles do not contain"};

}  // namespace opmeter::tensorflow
