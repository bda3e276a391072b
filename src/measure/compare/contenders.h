#pragma once

#include <vector>

#include "analysis/compare/comparison.h"
#include "measure/setup.h"
#include "measure/workload/workload.h"

namespace opmeter {

// A side that is known to load and to run on each of its samples.
struct Contender {
  const Setup* setup = nullptr;
  std::string name;  // For errors.
  const Workload* workload = nullptr;
  agent::Loaded loaded;
  std::vector<Inputs> samples;  // One for each case.
  std::size_t typical = 0;      // Half of the time goes to larger samples, and half to smaller.
  std::size_t largest = 0;      // By its number of elements.
  std::vector<std::vector<Tensor>> outputs;  // Of each sample, as floats where they are quantised.
  std::vector<Nanos> latencies;              // Roughly, of each sample.
  Nanos latency{};                           // The typical sample's, for planning.
  Nanos start_up{};                          // Of a worker, up to the end of its first run.
  Nanos rehearsal{};                         // How long it took to learn all of this.
  bool shares_inputs = true;                 // With the side that it follows.
};

// Each tries its side in a worker of its own.
Result<Contender> Rehearse(const Setup& setup, std::string name, const Workload& workload);
// On the leader's inputs: by name, or else by shape, with channels moved where they must be.
Result<Contender> RehearseAfter(const Contender& leader, const Setup& setup, std::string name);

// See Target::CheckLink.
Status CheckLinks(const Both<const Contender*>& sides);

OutputComparison CompareOutputs(const Contender& a, const Contender& b);

}  // namespace opmeter
