#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/inputs/inputs.h"
#include "measure/worker.h"

// What a model is measured on. `run`, `compare` and `tune` each measure one workload.
namespace opmeter {

struct Case {
  InputRequest inputs;
  std::uint32_t weight = 1;  // How often it comes in one cycle of the workload.
  Nanos expected{1};         // Its latency, where a recording tells. Only the ratios matter.
};

struct Workload {
  std::vector<Case> cases;
  std::string description;     // Empty for one case that the flags describe.
  std::optional<int> threads;  // The thread count that the recorded program set.
  std::vector<Warning> warnings;
  std::vector<Setting> flags;  // The flags that ask for this workload, without their leading "--".

  // The cases of one cycle, by their places, with each case's runs spread evenly over it.
  std::vector<std::size_t> Cycle() const;
};

struct WorkloadRequest {
  InputRequest inputs;            // What all cases share.
  std::filesystem::path samples;  // A folder of real inputs, or empty.
  std::filesystem::path like;     // Recordings, or empty.
  // The flags as they were typed, but for --dim, of whose sizes a sweep takes one at a time.
  std::vector<Setting> flags;
};

// `model` picks among the models of the recordings.
Result<Workload> MakeWorkload(const WorkloadRequest& request, const std::filesystem::path& model);

// Makes `count` runs of the cycle from this place on, which may lie past its end. `inputs` has each
// case's.
Result<agent::Timings> RunCycle(Worker& worker, std::span<const Inputs> inputs,
                                std::span<const std::size_t> cycle, std::uint64_t first,
                                std::uint64_t count);

}  // namespace opmeter
