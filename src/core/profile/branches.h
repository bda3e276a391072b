#pragma once

#include <span>

#include "core/profile/profile.h"

namespace opmeter {

// Whether control flow that both profiles ran explains why `other` lacks these operators of
// `profile`. It is for TensorFlow, whose steps list the operators of branches and loop bodies
// among the rest.
bool SkippedByControlFlow(const Profile& profile, std::span<const OpId> operators,
                          const Profile& other);

}  // namespace opmeter
