#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "agent/protocol.h"
#include "base/clock.h"
#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter {

inline constexpr std::uint64_t kMaxRuns = 10'000'000;
// A decoder's step of this length varies little, and is run only a few times.
inline constexpr Nanos kLongStep = std::chrono::seconds(1);

// What is left empty is decided from the timings. With both limits, the first one reached holds.
struct Budget {
  std::optional<std::uint64_t> warmup;  // Runs left out, the first one among them.
  std::optional<std::uint64_t> runs;
  std::optional<Nanos> time;
};

// A stage's name, and how much of it is done, from 0 to 1.
using ProgressReport = std::function<void(std::string_view stage, double done)>;
using RunBatch = std::function<Result<agent::Timings>(agent::RunMany)>;

// Warms up after the first run, which the caller made, and measures. It fills the latencies, the
// warm-up and the CPU time. Its only clock is the timings that it is given.
Result<Measurement> MeasureLatency(const agent::Timings& first_run, const Budget& budget,
                                   const RunBatch& run, const ProgressReport& progress);

}  // namespace opmeter
