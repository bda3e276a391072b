#pragma once

#include <memory>
#include <vector>

#include "analysis/compare/tuning.h"
#include "measure/compare/live.h"

namespace opmeter {

// A model and its settings, tried on each of the arena's workloads.
struct Entrant {
  Setup setup;
  std::vector<Contender> sides;
};
using SharedEntrant = std::shared_ptr<const Entrant>;

// A gain in one phase must not be paid for in another.
bool IsGain(const std::vector<Comparison>& results);

// Where `tune` and `optimize` race changes: one workload, or one for each of a decoder's phases.
// The workloads share each budget.
class Arena {
 public:
  // The request must outlast it.
  static Result<Arena> Open(Setup origin, Workload common, const LiveRequest& request);

  const LiveRequest& request() const { return *request_; }
  const SharedEntrant& origin() const { return origin_; }
  // With the origin's source, phases and warnings, and no trial.
  Tuning Describe() const;
  // Roughly, to enter a rival and race it.
  Nanos TimeToTry(Nanos budget) const;

  Result<SharedEntrant> Enter(const SessionConfig& config, const std::string& name) const;
  bool IsHopeless(const Entrant& best, const Entrant& rival) const;
  // Sets the trial's ratios, and whether it is kept or unsure. A hopeless rival is not raced.
  Status Race(const Entrant& best, const Entrant& rival, Nanos budget, Trial& trial,
              std::vector<Warning>& warnings) const;
  // The winner of many races is flattered by them, so only a fresh race against the origin counts.
  Result<std::vector<Comparison>> Confirm(const Entrant& winner, Nanos budget) const;

 private:
  RaceRequest Stage(const std::string& name, Nanos budget) const;

  const LiveRequest* request_ = nullptr;
  std::vector<Workload> workloads_;
  SharedEntrant origin_;
};

}  // namespace opmeter
