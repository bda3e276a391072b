#include "runner/mix.h"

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

Result<worker::Timings> MixRunner::Run(const worker::RunMany& request) {
  worker::Timings all;
  do {
    const std::uint64_t count =
        std::min<std::uint64_t>(cycle_.size(), request.runs - all.latencies.size());
    OPMETER_ASSIGN(const worker::Timings part, RunCycle(worker_, inputs_, cycle_, done_, count));
    for (const Nanos latency : part.latencies) {
      latencies_[cycle_[done_++ % cycle_.size()]].push_back(latency);
      all.latencies.push_back(latency);
    }
    all.cpu_time += part.cpu_time;
    all.wall_time += part.wall_time;
  } while (all.latencies.size() < request.runs && all.wall_time < request.time);
  return all;
}

std::vector<MixRunner::Choice> MixRunner::ChooseCases() const {
  constexpr double kMost = 8;
  std::vector<std::pair<MeanNanos, std::size_t>> order;
  MeanNanos whole{};
  for (std::size_t i = 0; i < latencies_.size(); ++i) {
    if (latencies_[i].empty()) continue;
    order.emplace_back(std::max(Median(latencies_[i]), Nanos(1)), i);
    whole += order.back().first * workload_.cases[i].weight;
  }
  std::ranges::sort(order);
  // Of many cases, those at even steps through the time are taken.
  std::vector<Choice> chosen;
  double below = 0;
  double runs = 0;
  for (const auto& [latency, place] : order) {
    double share = std::min(latency * workload_.cases[place].weight / whole, 1.0);
    const double steps = std::round((below + share) * kMost) - std::round(below * kMost);
    below += share;
    if (static_cast<double>(order.size()) > kMost) share = steps / kMost;
    if (share == 0) continue;
    chosen.push_back({place, {.time_share = share, .run_share = share / latency.count()}});
    runs += chosen.back().shares.run_share;
  }
  for (Choice& choice : chosen) choice.shares.run_share /= runs;
  return chosen;
}

}  // namespace opmeter
