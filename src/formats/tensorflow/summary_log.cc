#include "formats/tensorflow/summary_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace opmeter::tensorflow {
namespace {

// The average is rounded to a microsecond and the calls are rounded down, so their product is used
// only where the node's share of the total bears it out.
MeanNanos TimePerRun(const PrintedNode& node, std::optional<MeanNanos> total) {
  const MeanNanos product = node.per_call * std::max(node.calls.value_or(1), 1.0);
  if (!total) return product;
  const MeanNanos from_share = *total * node.share;
  return std::chrono::abs(product - from_share) <= *total * node.share_rounding ? product
                                                                                : from_share;
}

// The printed calls are rounded down, which shows where the time is more than they can have taken.
double CallsPerRun(const PrintedNode& node, MeanNanos time) {
  const double printed = node.calls.value_or(1);
  if (!node.calls || time == MeanNanos() || node.per_call == MeanNanos())
    return std::max(printed, 1.0);
  const MeanNanos longest_call = node.per_call + std::chrono::nanoseconds(500);
  const MeanNanos least =
      node.share > 0 ? time * (1 - node.share_rounding / node.share) : MeanNanos();
  if (printed > 0 && least <= longest_call * printed) return printed;
  return std::min(time / node.per_call, printed + 1);
}

bool IsOnDevice(const PrintedNode& node) {
  return node.type.starts_with("gpu:") &&
         (node.name.ends_with(" [Kernel]") || node.name.ends_with(" [MemCpy]"));
}

// The rows "conv [Kernel]" and "conv [MemCpy]" are the device time of "conv".
void AddNodes(const PrintedSummary& summary, Profile& profile, Table<OpId, OperatorTime>& times) {
  std::map<std::string, OpId> by_name;
  for (const PrintedNode& node : summary.nodes) {
    if (IsOnDevice(node)) continue;
    const MeanNanos time = TimePerRun(node, summary.total);
    by_name[node.name] = profile.operators.Add({node.name, node.type == "<>" ? "" : node.type});
    times.Add({CallsPerRun(node, time), time, time});
  }
  for (const PrintedNode& node : summary.nodes) {
    if (!IsOnDevice(node)) continue;
    const MeanNanos time = TimePerRun(node, summary.total);
    const auto [found, is_new] = by_name.try_emplace(node.name.substr(0, node.name.rfind(' ')));
    if (is_new) {
      found->second = profile.operators.Add({found->first, node.type.substr(4)});
      times.Add({CallsPerRun(node, time)});
    }
    profile.operators[found->second].backend = "GPU";
    times[found->second].device = times[found->second].device.value_or(MeanNanos()) + time;
  }
}

// Fails if the rows cannot all belong to one summary.
Status CheckCoverage(const PrintedSummary& summary, std::vector<Warning>& warnings) {
  double share = 0;
  double rounding = 0;
  for (const PrintedNode& node : summary.nodes) {
    share += node.share;
    rounding += node.share_rounding;
  }
  constexpr double kWhole = 1.001;
  if (share - rounding > kWhole) {
    return BadInput(
        fmt::format("its rows add up to {:.0f}% of the time; give one StatSummarizer summary, with "
                    "its columns in their original order",
                    100 * share));
  }
  const auto rows = static_cast<double>(summary.nodes.size());
  if (summary.node_count ? rows < *summary.node_count : share + rounding < 1) {
    warnings.push_back(
        {"top_rows_only",
         fmt::format("the tables hold only {}{} nodes, with {:.1f}% of the time, and percentages "
                     "are relative to these nodes; the full output has every node, under Run Order",
                     summary.nodes.size(),
                     summary.node_count ? fmt::format(" of {:.0f}", *summary.node_count) : "",
                     100 * share)});
  }
  if (!summary.total) {
    warnings.push_back({"no_timings",
                        "the summary's Timings line is missing, so each operator's time is "
                        "estimated as its rounded average multiplied by its rounded call count"});
  }
  if (summary.damaged > 0) {
    warnings.push_back(
        {"bad_records", fmt::format("{} damaged rows were left out", summary.damaged)});
  }
  return {};
}

}  // namespace

Result<Profile> ProfileOfSummaries(const std::vector<PrintedSummary>& summaries) {
  if (summaries.empty()) {
    return BadInput(
        "it has StatSummarizer's table but no row that can be read; keep the rows as TensorFlow "
        "printed them, with the same columns, decimal points and percent signs");
  }
  const PrintedSummary& summary = summaries.back();
  Profile profile{.source = {.format = "tensorflow"}};
  // Its Timings line is the sum of the nodes, which is no latency.
  Aggregates& aggregates = profile.aggregates.emplace();
  if (summary.runs) aggregates.runs = static_cast<std::uint64_t>(*summary.runs);
  AddNodes(summary, profile, aggregates.times);
  OPMETER_TRY(CheckCoverage(summary, profile.warnings));
  if (summaries.size() > 1) {
    profile.warnings.push_back(
        {"several_summaries",
         fmt::format("the log holds {} summaries, and the last is shown", summaries.size())});
  }
  return profile;
}

}  // namespace opmeter::tensorflow
