#include "measure/latency.h"

namespace opmeter {

Result<Latencies> MeasureLatencies(Target& target, LoadedWorker& side, const Workload& workload,
                                   std::span<const Inputs> inputs, const agent::Timings& first_run,
                                   const agent::Budget& budget, const ProgressReport& progress) {
  const std::vector<std::size_t> cycle =
      inputs.size() > 1 ? workload.Cycle() : std::vector<std::size_t>();
  Latencies result{
      {.first_run = first_run.latencies[0], .warmup_runs = budget.warmup == 0U ? 0U : 1U},
      std::vector<std::vector<Nanos>>(inputs.size()),
      target.machine().processor};
  Measurement& measured = result.measurement;
  agent::Timings timed = budget.warmup == 0U ? first_run : agent::Timings();
  std::uint64_t done = 0;
  const auto take = [&](const agent::Batch& batch) {
    progress(batch.is_warm_up ? "warming up" : "timing", batch.done);
    const std::vector<Nanos>& latencies = batch.timings.latencies;
    // Only an agent that is at fault sends more than this.
    if (done > 2 * agent::kMaxRuns || timed.cpu_time > kMaxDuration ||
        timed.wall_time > kMaxDuration)
      return;
    for (std::size_t i = 0; !cycle.empty() && i < latencies.size(); ++i)
      result.of_cases[cycle[(done + i) % cycle.size()]].push_back(latencies[i]);
    done += latencies.size();
    measured.peak_memory_bytes = batch.peak_memory_bytes;
    if (batch.is_warm_up) {
      measured.warmup_runs += latencies.size();
    } else {
      timed.Add(batch.timings);
      target.StopGentlyOnSignal();
    }
  };

  progress(budget.warmup == 0U ? "timing" : "warming up", 0);
  agent::Counters before;
  agent::Counters after;
  Script script;
  script.ReadCounters(side.worker, before);
  script.MeasureLatency(side.worker, budget, measured.first_run,
                        InputsInCycle(inputs, cycle, 0, cycle.size()), take);
  script.ReadCounters(side.worker, after);
  Status outcome = std::move(script).Run();
  if (!outcome.ok() && (target.CheckLink().ok() || timed.latencies.empty())) return outcome;
  OPMETER_CHECK(!timed.latencies.empty());
  if (outcome.ok()) {
    measured.conditions =
        after.conditions.Since(before.conditions, side.loaded.threads_started + 1);
    measured.peak_memory_bytes = after.peak_memory_bytes;
    result.processor = after.processor.Since(before.processor);
  }
  measured.cpu_per_run = timed.cpu_time / std::ssize(timed.latencies);
  measured.latencies = std::move(timed.latencies);
  return result;
}

}  // namespace opmeter
