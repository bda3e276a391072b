#include "agent/schedule.h"

#include <algorithm>
#include <numeric>

#include "core/profile/statistics.h"

namespace opmeter::agent {
namespace {

using namespace std::chrono_literals;

// The worker runs a batch without a pause.
constexpr Nanos kBatch = 200ms;

// A worker that has just been woken takes tens of microseconds more for a run, which would move a
// short model's mean.
constexpr Nanos kLeadIn = 300us;
constexpr Nanos kLongestWithLeadIn = 20ms;

// Warm-up ends when a batch is no longer this much faster than the one before.
constexpr double kStillWarming = 0.98;
constexpr Nanos kLongestWarmup = 1s;

// Measuring ends when the median is known this well and p99 has a run beyond it, or at the limit.
constexpr double kWantedUncertainty = 0.01;
constexpr std::uint64_t kWantedRuns = 100;
constexpr std::uint64_t kFewestRuns = 5;
constexpr Nanos kShortestTiming = 1500ms;
constexpr Nanos kLongestTiming = 3500ms;

Nanos Sum(const std::vector<Nanos>& times) {
  return std::accumulate(times.begin(), times.end(), Nanos(0));
}

// Changing inputs between short runs can take longer than the runs.
Nanos LengthOf(const Timings& batch) { return std::max(batch.wall_time, Sum(batch.latencies)); }

double Fraction(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

Status WarmUp(std::optional<std::uint64_t> wanted, const RunBatch& run,
              const std::function<void(Batch)>& report) {
  std::uint64_t runs = 1;
  Nanos spent{};
  Nanos previous = Nanos::max();
  while (wanted ? runs < *wanted : spent < kLongestWarmup) {
    OPMETER_ASSIGN(Timings batch, run({wanted ? *wanted - runs : kMaxRuns, kBatch}));
    runs += batch.latencies.size();
    spent += LengthOf(batch);
    const Nanos median = Median(batch.latencies);
    report({std::move(batch), true,
            wanted ? Fraction(runs, *wanted) : MeanNanos(spent) / kLongestWarmup});
    if (!wanted && MeanNanos(median) > kStillWarming * MeanNanos(previous)) break;
    previous = median;
  }
  return {};
}

// From 0 to 1, where it is time to stop.
double ShareDone(const std::vector<Nanos>& latencies, Nanos spent, const Budget& budget) {
  const double by_runs = Fraction(latencies.size(), budget.runs.value_or(kMaxRuns));
  if (budget.time) return std::max(by_runs, MeanNanos(spent) / *budget.time);
  if (budget.runs) return by_runs;
  if (spent >= kShortestTiming && latencies.size() >= kWantedRuns &&
      MedianUncertainty(latencies).value_or(1) <= kWantedUncertainty) {
    return 1;
  }
  return std::max(by_runs, std::min(MeanNanos(spent) / kLongestTiming,
                                    Fraction(latencies.size(), kFewestRuns)));
}

}  // namespace

Status FollowSchedule(Nanos first_run, const Budget& budget, const RunBatch& run,
                      const std::function<void(Batch)>& report) {
  std::vector<Nanos> latencies;
  if (budget.warmup == 0U) {
    latencies = {first_run};
  } else {
    OPMETER_TRY(WarmUp(budget.warmup, run, report));
  }
  const bool needs_lead_in = budget.warmup != 0U && first_run < kLongestWithLeadIn;
  Nanos spent = Sum(latencies);
  for (double done = ShareDone(latencies, spent, budget); done < 1;) {
    const Nanos time = budget.time ? std::min(kBatch, *budget.time - spent) : kBatch;
    OPMETER_ASSIGN(Timings batch, run({.runs = budget.runs.value_or(kMaxRuns) - latencies.size(),
                                       .time = time,
                                       .lead_in = needs_lead_in ? kLeadIn : Nanos(0)}));
    latencies.insert(latencies.end(), batch.latencies.begin(), batch.latencies.end());
    spent += LengthOf(batch);
    done = ShareDone(latencies, spent, budget);
    report({std::move(batch), false, done});
  }
  return {};
}

}  // namespace opmeter::agent
