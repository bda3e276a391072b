#include "measure/mix.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"

namespace opmeter {

MixRunner::MixRunner(Worker& worker, const Workload& workload, std::span<const Inputs> inputs)
    : worker_(worker),
      workload_(workload),
      inputs_(inputs),
      cycle_(workload.Cycle()),
      latencies_(inputs.size()) {}

Result<agent::Timings> MixRunner::Run(const agent::RunMany& request) {
  agent::Timings all;
  do {
    const std::uint64_t count =
        std::min<std::uint64_t>(cycle_.size(), request.runs - all.latencies.size());
    OPMETER_ASSIGN(const agent::Timings part, RunCycle(worker_, inputs_, cycle_, done_, count));
    for (const Nanos latency : part.latencies) {
      latencies_[cycle_[done_++ % cycle_.size()]].push_back(latency);
      all.latencies.push_back(latency);
    }
    all.cpu_time += part.cpu_time;
    all.wall_time += part.wall_time;
  } while (all.latencies.size() < request.runs && all.wall_time < request.time);
  return all;
}

std::vector<ChosenCase> MixRunner::ChooseCases() const {
  constexpr double kMost = 8;
  std::vector<Nanos> medians;
  for (const std::vector<Nanos>& runs : latencies_)
    medians.push_back(runs.empty() ? Nanos(0) : std::max(Median(runs), Nanos(1)));
  return opmeter::ChooseCases(workload_, medians, kMost);
}

std::vector<ChosenCase> ChooseCases(const Workload& workload, std::span<const Nanos> latencies,
                                    double most) {
  std::vector<std::pair<MeanNanos, std::size_t>> order;
  MeanNanos whole{};
  for (std::size_t i = 0; i < latencies.size(); ++i) {
    if (latencies[i] > Nanos(0)) order.emplace_back(latencies[i], i);
    whole += MeanNanos(latencies[i]) * workload.cases[i].weight;
  }
  std::ranges::sort(order);
  // Of many cases, those at even steps through the time are taken.
  std::vector<ChosenCase> chosen;
  double below = 0;
  double runs = 0;
  for (const auto& [latency, place] : order) {
    double share = std::min(latency * workload.cases[place].weight / whole, 1.0);
    const double steps = std::round((below + share) * most) - std::round(below * most);
    below += share;
    if (static_cast<double>(order.size()) > most) share = steps / most;
    if (share == 0) continue;
    chosen.push_back({place, {.time_share = share, .run_share = share / latency.count()}});
    runs += chosen.back().shares.run_share;
  }
  for (ChosenCase& choice : chosen) choice.shares.run_share /= runs;
  return chosen;
}

}  // namespace opmeter
