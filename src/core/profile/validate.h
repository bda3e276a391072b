#pragma once

#include "base/status.h"
#include "core/profile/profile.h"

namespace opmeter {

// Checks what analyses take for granted: every id is in its table, parents come first, and times
// are within the limits. Every profile that is read goes through this.
Status Validate(const Profile& profile);

bool IsValid(const Roof& roof);
bool IsValid(const MemoryProfile& memory);
bool IsValid(const Conditions& conditions);
bool IsValid(const ProcessorState& processor);

}  // namespace opmeter
