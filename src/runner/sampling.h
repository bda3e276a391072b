#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "profile/profile.h"
#include "runner/worker_process.h"

namespace opmeter {

struct Effort {
  Nanos time;  // Of runs, profiled and not.
  std::uint64_t fewest_runs;
  std::uint64_t most_runs;
};

struct Sample {
  Profile profile;
  std::vector<Nanos> reference;
};

// Profiled runs, and unprofiled ones of the same session as near to them in time as it allows. The
// worker has loaded a model with `folder` for its profiles, and has its inputs.
Result<Sample> TakeSample(Worker& worker, const worker::Loaded& loaded,
                          const std::filesystem::path& folder, const Effort& effort,
                          const std::function<void(double)>& progress);

// The runs that the worker has profiled. A session that cannot profile single runs must have ended
// its profiling, and loses its first run.
Result<Profile> CollectProfile(Worker& worker, const worker::Loaded& loaded,
                               const std::filesystem::path& folder);

}  // namespace opmeter
