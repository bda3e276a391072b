#include "runtimes/tensorflow/desk/stat_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

namespace opmeter {
namespace {

constexpr std::size_t kTopRows = 10;

using Node = StepTotals::Node;

double Micros(const StepStat& row) {
  return static_cast<double>(std::chrono::floor<std::chrono::microseconds>(row.duration).count());
}

// The highest first. StatSummarizer breaks ties by address, which tends to put later nodes first.
std::vector<StatNode> Rank(const StepTotals& totals, std::size_t most,
                           double (*metric)(const Node&)) {
  std::vector<Node> nodes(totals.nodes.rbegin(), totals.nodes.rend());
  std::ranges::stable_sort(nodes, std::greater(), metric);
  nodes.resize(std::min(most, nodes.size()));
  std::vector<StatNode> rows;
  double cumulative = 0;
  for (const Node& node : nodes) {
    cumulative += node.micros;
    rows.push_back({node.first.name, node.first.type, Micros(node.first) / 1000,
                    node.micros / node.calls / 1000, node.micros * 100 / totals.micros,
                    static_cast<float>(cumulative) * 100 / static_cast<float>(totals.micros),
                    node.latest_bytes / 1000, node.calls / totals.run_micros.size()});
  }
  return rows;
}

std::vector<StatType> ByType(const StepTotals& totals) {
  struct Sum {
    StatType row;
    double micros = 0;
    double bytes = 0;
  };
  const std::size_t runs = totals.run_micros.size();
  std::map<std::string_view, Sum, std::greater<>> by_type;
  double whole = 0;
  for (const Node& node : totals.nodes) {
    Sum& sum = by_type[node.first.type];
    const double micros = std::floor(node.micros / runs);
    sum.row.type = node.first.type;
    ++sum.row.nodes;
    sum.row.times_called += node.calls / runs;
    sum.micros += micros;
    sum.bytes += node.latest_bytes;
    whole += micros;
  }
  std::multimap<double, const Sum*, std::greater<>> by_time;
  for (const auto& [type, sum] : by_type) by_time.emplace(sum.micros, &sum);
  std::vector<StatType> rows;
  float cumulative = 0;
  for (const auto& [micros, sum] : by_time) {
    StatType& row = rows.emplace_back(sum->row);
    row.average_ms = static_cast<float>(micros) / 1000;
    row.percent = static_cast<float>(micros) / static_cast<float>(whole) * 100;
    row.cumulative_percent = cumulative += row.percent;
    row.memory_kb = static_cast<float>(sum->bytes) / 1000;
  }
  return rows;
}

StatSeries SeriesOf(const std::vector<double>& values) {
  if (values.empty()) return {};
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    squares += value * value;
  }
  const double mean = sum / values.size();
  const double variance = std::max(squares / values.size() - mean * mean, 0.0);
  const auto [min, max] = std::ranges::minmax(values);
  return {values.size(),
          values.front(),
          values.back(),
          min,
          max,
          mean,
          std::floor(std::sqrt(variance))};
}

}  // namespace

void StepTotals::Add(std::span<const StepStat> rows, std::size_t runs) {
  Table<RunId, std::size_t> places(runs);
  const std::size_t earlier_runs = run_micros.size();
  run_micros.resize(earlier_runs + runs);
  run_bytes.resize(run_micros.size());
  for (const StepStat& row : rows) {
    const std::size_t place = places[row.run]++;
    const auto [found, is_new] = by_name.try_emplace(row.name, nodes.size());
    if (is_new) nodes.push_back({row, place});
    Node& node = nodes[found->second];
    ++node.calls;
    node.micros += Micros(row);
    node.latest_bytes = static_cast<double>(row.memory_bytes);
    node.bytes += node.latest_bytes;
    const std::size_t run = earlier_runs + static_cast<std::size_t>(row.run);
    run_micros[run] += Micros(row);
    run_bytes[run] += node.latest_bytes;
    micros += Micros(row);
  }
}

StatSummary StepTotals::Summarise() const {
  StatSummary summary;
  summary.run_order =
      Rank(*this, nodes.size(), [](const Node& node) { return -static_cast<double>(node.place); });
  summary.top_time =
      Rank(*this, kTopRows, [](const Node& node) { return node.micros / node.calls; });
  summary.top_memory =
      Rank(*this, kTopRows, [](const Node& node) { return node.bytes / node.calls; });
  summary.types = ByType(*this);
  summary.run_micros = SeriesOf(run_micros);
  summary.run_bytes = SeriesOf(run_bytes);
  return summary;
}

Result<StatSummary> SummariseSteps(std::span<const Profile> profiles) {
  OPMETER_CHECK(!profiles.empty());
  StepTotals totals;
  for (const Profile& profile : profiles) totals.Add(profile.step_stats, profile.runs.size());
  StatSummary summary = totals.Summarise();
  for (const Profile& profile : profiles) {
    if (profile.step_stats.empty()) {
      return BadInput(
                 "--style needs the step stats of a TensorFlow RunMetadata, and this file has "
                 "none; leave out --style")
          .WithContext(profile.source.file);
    }
    summary.warnings.insert(summary.warnings.end(), profile.warnings.begin(),
                            profile.warnings.end());
  }
  if (profiles.size() > 1) {
    summary.warnings.push_back(
        {"mixed_graphs",
         fmt::format("the steps ran {} different sets of operators, and the summary mixes them",
                     profiles.size())});
  }
  return summary;
}

}  // namespace opmeter
