#pragma once

#include <optional>
#include <vector>

#include "analysis/compare/like_traffic.h"

namespace opmeter {

// Each recorded process's figure on the like traffic, and their change. All are logarithms.
struct LikeFigures {
  // Nothing for a process that ran none of the traffic.
  Both<std::vector<std::optional<double>>> by_process;
  Both<std::vector<double>> known;
  Estimate change;
  bool are_paired = false;

  // How much slower the machine's gauge was for B, where the two sides' gauges can be compared.
  std::optional<double> gauge_change;
  // Set if the figures are as at one speed of the machine: the change as it was measured.
  std::optional<double> unadjusted;
};

// The traffic is not empty. `in_turns` says that the sides' processes are in pairs, in order.
LikeFigures LikeFiguresOf(const LikeTraffic& traffic, const Both<std::vector<Observed>>& processes,
                          Metric metric, bool in_turns);

}  // namespace opmeter
