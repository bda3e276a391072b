#include "analysis/findings/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "analysis/findings/survey.h"
#include "core/profile/words.h"

namespace opmeter {
namespace findings {

Selection Survey::Select(const std::function<bool(const OperatorSummary&)>& wanted,
                         std::optional<Clock> clock) const {
  const Clock on = clock.value_or(summary.clock);
  Selection selection;
  for (std::size_t row = 0; row < summary.operators.size(); ++row) {
    const OperatorSummary& op = summary.operators[row];
    if (!wanted(op)) continue;
    selection.rows.push_back(row);
    selection.time += op.TimeOn(on);
    selection.calls += op.calls;
  }
  selection.share = summary.ShareOf(selection.time, on);
  return selection;
}

bool Survey::IsTimed(const OperatorSummary& op) const {
  const bool is_on_device = op.TimeOn(Clock::kDevice) > Nanos(0);
  return summary.clock == Clock::kDevice ? is_on_device : !op.queues_only && !is_on_device;
}

std::string Survey::Describe(double share) const {
  return Percent(share) + (summary.clock == Clock::kDevice ? " of the device's time" : " of a run");
}

std::string Survey::TypesOf(const std::vector<std::size_t>& rows) const {
  constexpr std::size_t kMost = 3;
  constexpr std::size_t kLongest = 60;
  std::map<std::string_view, Nanos> times;
  for (const std::size_t row : rows) {
    const OperatorSummary& op = summary.operators[row];
    const std::string_view type = op.apparent_type.empty() ? op.name : op.apparent_type;
    // XNNPACK's types end in a layout and a kernel.
    times[type.substr(0, std::min(type.find(" (N"), kLongest))] +=
        op.self + op.TimeOn(Clock::kDevice);
  }
  std::vector<std::string_view> types;
  types.reserve(times.size());
  for (const auto& [type, time] : times) types.push_back(type);
  std::ranges::stable_sort(types, std::greater(), [&](std::string_view one) { return times[one]; });
  if (types.size() > kMost) {
    types.resize(kMost);
    types.emplace_back("others");
  }
  if (types.size() < 2) return types.empty() ? "" : std::string(types[0]);
  return fmt::format("{} and {}", fmt::join(types.begin(), types.end() - 1, ", "), types.back());
}

std::string_view Survey::setting(std::string_view name) const {
  const auto found_one = std::ranges::find(summary.source.settings, name, &Setting::name);
  return found_one == summary.source.settings.end() ? std::string_view() : found_one->value;
}

std::vector<std::string> Survey::Compare(const std::vector<std::string>& change,
                                         std::string_view a_only) const {
  if (!profile.is_measurement()) return {};
  const std::string& model = summary.source.model;
  std::vector<std::string> words = {"opmeter", "compare",
                                    model.starts_with('-') ? "./" + model : model};
  for (const auto& [name, value] : summary.source.flags) {
    const bool is_of_a = !a_only.empty() && name.starts_with(a_only);
    words.insert(words.end(), {(is_of_a ? "--a-" : "--") + name, value});
  }
  words.insert(words.end(), change.begin(), change.end());
  return words;
}

bool Survey::CanOptimize() const {
  const Traits& traits = *summary.source.traits;
  if (traits.optimized_files.empty() || !summary.source.model.ends_with(traits.optimized_files))
    return false;
  // A profile does not list the model's outputs, but a value that no node reads must be one.
  std::set<std::string_view> unread;
  for (const SourceNode& node : profile.source_nodes) {
    if (IsIn(traits.non_tensor_types, node.type))
      unread.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const SourceNode& node : profile.source_nodes) {
    for (const std::string& input : node.inputs) unread.erase(input);
  }
  return unread.empty() && !summary.Warns("output_skipped");
}

std::vector<std::string> Survey::Optimize(const std::vector<std::string>& flags,
                                          bool awaits_samples) const {
  const std::filesystem::path model = summary.source.model;
  if (!profile.is_measurement() || !CanOptimize()) return {};
  const auto safe = [](const std::string& path) {
    return path.starts_with('-') ? "./" + path : path;
  };
  std::vector<std::string> words = {
      "opmeter", "optimize", safe(model), "-o",
      safe(model.stem().native() + "_fast" + model.extension().native())};
  for (const auto& [name, value] : summary.source.flags) {
    if (name != "output-name" && !(awaits_samples && IsIn(" dim shape input like ", name)))
      words.insert(words.end(), {"--" + name, value});
  }
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

void Survey::Add(Finding finding, const Selection& selection) {
  finding.at_stake = selection.time;
  finding.share = selection.share;
  finding.operators = selection.rows;
  found.push_back(std::move(finding));
}

void Survey::Add(Finding finding, double share) {
  finding.share = std::clamp(share, 0.0, 1.0);
  finding.at_stake =
      std::chrono::round<Nanos>(finding.share * summary.latency.mean.value_or(summary.whole));
  found.push_back(std::move(finding));
}

std::string Percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace findings

void AddFindings(const Profile& profile, Summary& summary) {
  findings::Survey survey(profile, summary);
  LookAtMachine(survey);
  LookAtRuns(survey);
  LookAtTail(survey);
  LookAtSetUp(survey);
  // Shares that are disturbed, or mostly borrowed from other sizes of input, are no ground for
  // advice.
  if (!summary.Warns("disturbed_profile") &&
      (!summary.profiler || summary.profiler->sampled_share.value_or(1) >= 0.5)) {
    LookAtBackends(survey);
    LookAtOperators(survey);
    LookAtRewrites(survey);
    LookAtDecoder(survey);
  }
  // Operators that overlap, or were timed in slower runs, can add up to more than a run.
  for (Finding& finding : survey.found) {
    if (finding.at_stake && summary.latency.mean)
      finding.at_stake = std::min(*finding.at_stake, *summary.latency.mean);
  }
  std::ranges::stable_sort(survey.found, std::greater(), &Finding::at_stake);
  // These may be the cause of the others.
  std::ranges::stable_partition(survey.found, [](const Finding& one) {
    return IsIn(" optimisation_off no_vector_instructions ", one.code);
  });
  // Memory is measured only when it is asked about, so its findings come first.
  const auto of_time = std::ssize(survey.found);
  LookAtMemory(survey);
  std::ranges::rotate(survey.found, survey.found.begin() + of_time);
  summary.findings = std::move(survey.found);
}

}  // namespace opmeter
