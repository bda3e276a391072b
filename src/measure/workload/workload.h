#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/inputs/inputs.h"

// What a model is measured on. `run`, `compare` and `tune` each measure one workload, or for a
// decoder one for each phase.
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
  std::vector<std::int32_t> text;  // The tokens of --text.

  // If the workload is one phase of a decoder.
  const std::optional<Step>& step() const { return cases.front().inputs.step; }
  // The cases of one cycle, by their places, with each case's runs spread evenly over it.
  std::vector<std::size_t> Cycle() const;
};

struct GenerationRequest {
  std::vector<std::int64_t> contexts;
  std::optional<std::int64_t> new_tokens;
  std::filesystem::path text;

  bool is_given() const { return !contexts.empty() || new_tokens || !text.empty(); }
};

// Whether a decoder is measured phase by phase, and not on one step of its own inputs.
enum class Stepping : std::uint8_t { kNever, kIfNeeded, kIfPossible };

struct WorkloadRequest {
  InputRequest inputs;            // What all cases share.
  std::filesystem::path samples;  // A folder of real inputs, or empty.
  std::filesystem::path like;     // Recordings, or empty.
  // The flags as they were typed, but for --dim, of whose sizes a sweep takes one at a time.
  std::vector<Setting> flags;
  GenerationRequest generation;
  Stepping stepping = Stepping::kNever;
};

// `model` picks among the models of the recordings.
Result<Workload> MakeWorkload(const WorkloadRequest& request, const std::filesystem::path& model);

// At most so many of a folder's samples, at even steps through it.
Workload Thinned(Workload workload, std::size_t most);

// The inputs of `count` runs of the cycle from this place on, which may lie past its end. `inputs`
// has each case's.
std::vector<const std::vector<Tensor>*> InputsInCycle(std::span<const Inputs> inputs,
                                                      std::span<const std::size_t> cycle,
                                                      std::uint64_t first, std::uint64_t count);

}  // namespace opmeter
