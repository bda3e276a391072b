#pragma once

#include <filesystem>
#include <vector>

#include "analysis/compare/comparison.h"
#include "graph/tflite/scales.h"
#include "runner/setup.h"

namespace opmeter {

// A side that is known to load and to run on each of its samples.
struct Contender {
  const Setup* setup = nullptr;
  std::string name;  // For errors.
  worker::Loaded loaded;
  std::vector<Inputs> samples;
  std::size_t typical = 0;  // The sample of the median size.
  tflite::Scales scales;
  std::vector<std::vector<Tensor>> outputs;  // Of each sample, as floats where they are quantised.
  Nanos latency{};                           // Roughly, for planning.
  Nanos start_up{};                          // Of a worker, up to the end of its first run.
  bool shares_inputs = true;                 // With the side that it follows.
};

std::uint64_t CountElements(const Inputs& inputs);

// One request for each .npy and .npz file in the folder, or for each folder of .npy files that are
// named for the inputs.
Result<std::vector<InputRequest>> SamplesIn(const std::filesystem::path& folder,
                                            const InputRequest& common);

// Each tries its side in a worker of its own.
Result<Contender> Rehearse(const Setup& setup, std::string name,
                           const std::vector<InputRequest>& samples);
// On the leader's inputs: by name, or else by shape, with channels moved where they must be.
Result<Contender> RehearseAfter(const Contender& leader, const Setup& setup, std::string name);

OutputComparison CompareOutputs(const Contender& a, const Contender& b);

}  // namespace opmeter
