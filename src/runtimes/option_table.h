#pragma once

#include <vector>

#include "base/status.h"
#include "core/profile/profile.h"
#include "runtimes/options.h"

// What follows from the runtimes' lists of options.
namespace opmeter {

// One option for each flag that any runtime takes.
std::vector<const Option*> AllOptions();

// An error for the first option that the runtime does not have, or whose value it does not take.
Status CheckOptions(const RuntimeInfo& runtime, const Options& options);

// The flags that give these options, without their leading "--".
std::vector<Setting> FlagsFor(const RuntimeInfo& runtime, const Options& options);

// The settings to print: the backend, the threads (0 is "default"), and then the runtime's own.
std::vector<Setting> SettingsFor(const RuntimeInfo& runtime, const Options& options, int threads);

}  // namespace opmeter
