#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/profile/profile.h"
#include "measure/setup.h"

namespace opmeter {

struct Effort {
  Nanos time;  // Of runs, profiled and not.
  std::uint64_t fewest_runs;
  std::uint64_t most_runs;
  Nanos afterwards{};  // Of further runs of the last case, with no profiling between them.
};

struct Sample {
  Profile profile;
  std::vector<ProfiledCase> cases;  // Without their shares.
  std::vector<Nanos> afterwards;
};

// For each case, profiled runs, and unprofiled ones of the same session as near to them in time as
// it allows. The cases share the effort's time. The worker has loaded a model that can be profiled.
Result<Sample> TakeSample(const Driver& driver, LoadedWorker& side,
                          std::span<const std::vector<Tensor>> cases, const Effort& effort,
                          const std::function<void(double)>& progress);

// The runs that the worker has profiled. A session that cannot profile single runs must have ended
// its profiling, and loses its first run.
Result<Profile> CollectProfile(const Driver& driver, LoadedWorker& side);

}  // namespace opmeter
