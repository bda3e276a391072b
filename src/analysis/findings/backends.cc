// Findings about what ran where, and about time that no operator accounts for.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/survey.h"
#include "analysis/operator_times.h"
#include "analysis/partitions.h"
#include "core/profile/words.h"

namespace opmeter::findings {
namespace {

// The command that compares the model with itself on the CPU alone.
std::vector<std::string> AgainstCpu(const Survey& survey) {
  const std::string_view backend = survey.setting("backend");
  return backend.empty() || backend == "cpu" ? std::vector<std::string>()
                                             : survey.Compare({"--b-backend", "cpu"}, "backend");
}

bool HasQueues(const Summary& summary) {
  return std::ranges::any_of(summary.operators, &OperatorSummary::queues_only);
}

void LookAtFallback(Survey& survey, const std::string& backend,
                    const Table<OpId, std::uint8_t>& is_container) {
  const Selection left = survey.Select(
      [&](const OperatorSummary& op) { return is_container[op.id] == 0 && FellBack(op, backend); },
      Clock::kHost);
  Selection copies = survey.Select(IsCopy, Clock::kHost);
  const std::string types = survey.TypesOf(left.rows);
  const bool has_split = !left.rows.empty();
  if (left.share >= kWorthwhile) {
    const std::string count =
        left.rows.size() == 1 ? "one operator" : fmt::format("{} operators", left.rows.size());
    survey.Add({"fallback", fmt::format("{} left {} to the CPU: {}", backend, count, types),
                fmt::format("Replace them with operators that {} supports, or move them to the "
                            "model's start or end.",
                            backend),
                AgainstCpu(survey)},
               left);
  }
  if (copies.share < kWorthwhile) return;
  const Finding finding = {
      "backend_copies",
      fmt::format("Data is copied to or from {} {:.0f} times a run{}", backend, copies.calls,
                  has_split ? ", partly because that backend does not support " + types : ""),
      has_split ? "Replace those operators, or run the whole model on one backend."
                : "Keep inputs and outputs on the device, or send larger batches.",
      AgainstCpu(survey)};
  if (!HasQueues(survey.summary)) return survey.Add(finding, copies);
  // A copy waits for the work that was queued before it, so its time shows nothing of its own cost.
  if (!has_split) return;
  Finding& unsure = survey.found.emplace_back(finding);
  unsure.message += "; the copies' cost is hidden in the wait for the device";
  unsure.operators = std::move(copies.rows);
}

void LookForOpaqueParts(Survey& survey, const Table<OpId, std::uint8_t>& is_container) {
  constexpr double kLarge = 0.2;
  const Selection parts = survey.Select(
      [&](const OperatorSummary& op) { return is_container[op.id] == 0 && op.is_opaque; });
  if (parts.share < kLarge) return;
  const OperatorSummary& largest = survey.summary.operators[parts.rows[0]];
  const std::string maker = largest.backend.empty() || largest.backend == "CPU" ? "A compiler"
                            : largest.backend == "delegate"                     ? "A delegate"
                                                                                : largest.backend;
  const bool lost_layers = survey.summary.Warns("delegate_events_left_out");
  const char* const step =
      lost_layers ? "Have the delegate log its events on the runtime's clock, or read them with "
                    "ExecuTorch's Inspector and a delegate_time_scale_converter."
      : largest.backend == "XNNPACK" ? "`opmeter run` on the model times XNNPACK's operators."
                                     : "Use that backend's own profiler, or profile without the "
                                       "backend, which ranks the layers only roughly.";
  survey.Add(
      {"opaque_delegate",
       fmt::format("{} runs {} of the model as {}, and {}", maker,
                   parts.rows.size() == 1 ? "a part" : fmt::format("{} parts", parts.rows.size()),
                   parts.rows.size() == 1 ? "one operator" : "one operator each",
                   lost_layers
                       ? "the layer times that it logged do not fit inside that operator's time"
                       : "reports no times for the layers inside"),
       step},
      parts);
}

// The least part of a run in which neither an operator nor a kernel ran, if that is most of the
// unattributed time. The rest of that time may be the wait for the device.
std::optional<Nanos> IdleOnBoth(const Summary& summary) {
  if (!summary.device || !summary.unattributed || *summary.device >= *summary.unattributed / 2)
    return std::nullopt;
  return *summary.unattributed - *summary.device;
}

std::pair<std::string, std::string> ExplainUnattributed(const Survey& survey) {
  const Summary& summary = survey.summary;
  if (IdleOnBoth(summary)) {
    return {
        "the device is idle then, so the time is spent on the host: in your code, kernel launches "
        "and profiler overhead",
        "Give each launch more work: a larger batch, or a compiled or captured graph."};
  }
  if (HasQueues(summary) || summary.device) {
    return {"operators only queue their work, so this time includes the wait for the device",
            summary.device ? "Use the device times, which are reported separately."
                           : "Use the device's own profiler to see that work."};
  }
  if (summary.is_recording() && summary.profiler) {
    return {"this is the overhead of the call itself, and any wait for a core or for Python's GIL",
            "Give each call more work, or let fewer callers run at once."};
  }
  const bool can_run = summary.source.traits->can_be_measured;
  if (survey.profile.aggregates && !can_run) {
    return {
        "the tool's table omits this time, which may be transfers, waits, or the layers inside a "
        "branch or a loop",
        "Use the device's own profiler to see that time."};
  }
  if (!summary.resources) {
    return {"this time includes profiler overhead, and any of your code inside the run",
            can_run ? "`opmeter run` on the model removes the profiler overhead."
                    : "Export the profile to Perfetto, and look at the gaps."};
  }
  return {"this is the runtime's overhead per call and between operators",
          "Give each call more work, such as a larger batch."};
}

void LookAtUnattributed(Survey& survey) {
  constexpr double kLarge = 0.2;
  const Summary& summary = survey.summary;
  const std::optional<Nanos> idle = IdleOnBoth(summary);
  const Nanos time = idle.value_or(summary.unattributed.value_or(Nanos(0)));
  const double share = summary.ShareOf(time, Clock::kHost);
  // The operators of a captured graph were timed in runs without the capture.
  if (summary.operators.empty() || share < kLarge || summary.Warns("graph_capture")) return;
  // Unless the device is idle, the host is waiting for work that the table already shows.
  if (summary.clock == Clock::kDevice && !idle) return;
  // The missing time may be that of the rows which are missing.
  const auto lost_rows = [](const Warning& warning) {
    return IsIn(" truncated rows_missing bad_records total_differs ", warning.code);
  };
  if (survey.profile.aggregates && std::ranges::any_of(summary.warnings, lost_rows)) return;
  // On a busy machine, the missing time may be the model's wait for a core.
  if (summary.resources && survey.is_disturbed) return;
  const auto [cause, step] = ExplainUnattributed(survey);
  survey.Add({"unattributed_time",
              fmt::format("{} of a run is outside any operator{}; {}", Percent(share),
                          idle ? " or kernel" : "", cause),
              step},
             Selection{.time = time, .share = share});
}

}  // namespace

void LookAtBackends(Survey& survey) {
  const Table<OpId, std::uint8_t> is_container = Containers(survey.profile);
  if (const std::optional<Fallback>& fallback = survey.summary.fallback)
    LookAtFallback(survey, fallback->backend, is_container);
  LookForOpaqueParts(survey, is_container);
  LookAtUnattributed(survey);
}

}  // namespace opmeter::findings
