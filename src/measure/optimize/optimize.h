#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "analysis/compare/optimisation.h"
#include "measure/compare/live.h"

namespace opmeter {

struct OptimizeRequest {
  LiveRequest live;
  std::filesystem::path output;
  AccuracyBudget accuracy;
  std::set<std::string_view> allowed;  // Of the flags in runtimes/workshop.h.
  bool explains = false;               // Whether the confirmations are to have operators.
  // Called with all that is known so far, and with signals deferred if a file has been written.
  std::function<void(const Optimisation&)> on_update = [](const Optimisation&) {};
};

// Searches for a faster model. Each one that is confirmed replaces the last at `output`.
Result<Optimisation> Optimize(const SessionConfig& config, const OptimizeRequest& request);

}  // namespace opmeter
