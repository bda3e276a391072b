#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/profile/profile.h"
#include "measure/setup.h"
#include "measure/target/worker.h"

namespace opmeter {

// A fresh worker whose session can be profiled.
struct ProfiledWorker {
  LoadedWorker side;
  std::optional<Model> executed;  // The graph that it runs, where the runtime can save that.
};

Result<ProfiledWorker> LoadProfiled(const Setup& setup);

// Links the operators of that worker's profile to the model's nodes. It is an error if none of them
// ran on the backend that was asked for.
Status LinkProfile(const Setup& setup, const ProfiledWorker& worker, const Inputs& inputs,
                   Profile& profile);

// Profiles the model in a fresh worker, twice if the machine disturbs it, and links its operators.
// The result holds `measurement`, completed with what the correction for the profiler's cost needs.
// `cases` has the inputs of each of its cases, or just one set if it is no mix.
Result<Profile> ProfileOperators(const Setup& setup, std::span<const Inputs> cases,
                                 const Measurement& measurement, const ProgressReport& progress);

}  // namespace opmeter
