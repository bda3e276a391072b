#include "measure/mix.h"

#include <algorithm>
#include <cmath>

namespace opmeter {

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
