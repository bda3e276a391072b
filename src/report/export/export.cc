#include "report/export/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/export/slices.h"
#include "report/export/writers.h"

namespace opmeter::exports {
namespace {

using enum Content;

constexpr auto kFormats = std::to_array<Format>({
    {"perfetto", "A timeline, for ui.perfetto.dev", kCalls, true, WritePerfetto},
    {"chrome", "A timeline, as Chrome trace JSON", kCalls, false, WriteChrome},
    {"pprof", "Mean times by module scope, for pprof", kTotals, true, WritePprof},
    {"folded", "Mean times as folded stacks, for flame graphs", kTotals, false, WriteFolded},
    {"csv", "A row for each operator", kTotals, false, WriteCsv},
    {"model-explorer", "Times to overlay on the graph in Model Explorer", kNodeTimes, false,
     WriteModelExplorer},
});

// Why the excerpt has nothing of this content, or else empty.
std::string Lack(const Excerpt& excerpt, Content content) {
  const Profile& profile = excerpt.profile;
  const std::string others = "use --to pprof, folded or csv";
  if (content == kCalls && CountCalls(excerpt) > 0) return "";
  if (excerpt.summary.operators.empty()) {
    return profile.is_recording() ? "the recording has no sampled operators; `opmeter show --json` "
                                    "gives its other figures"
                                  : "no operator ran in the runs that were picked";
  }
  if (content == kCalls) {
    return (profile.is_recording()
                ? "the recording's slow runs have no events, so there is no timeline; "
                : "the profile holds only averages, so there is no timeline; ") +
           others;
  }
  if (content == kTotals) return "";
  const Traits& traits = *profile.source.traits;
  if (!traits.why_not_explorable.empty())
    return fmt::format("{}; {}", traits.why_not_explorable, others);
  if (!NodeTimesOf(excerpt).by_name.empty()) return "";
  return fmt::format("no operator is linked to a node of the model; {}{}{}",
                     traits.if_nothing_is_linked,
                     traits.if_nothing_is_linked.empty() ? "" : ", or ", others);
}

std::string DescribeRuns(const Excerpt& excerpt) {
  const std::vector<RunId>& used = excerpt.summary.used_runs;
  if (used.empty()) {
    const std::optional<Aggregates>& averages = excerpt.profile.aggregates;
    const std::string_view sort = excerpt.profile.is_recording() ? "sampled runs" : "runs";
    return averages && averages->runs ? fmt::format("{} {}", *averages->runs, sort) : "its runs";
  }
  const std::uint64_t first = excerpt.first_run + static_cast<std::uint64_t>(used.front());
  const std::uint64_t end = excerpt.first_run + static_cast<std::uint64_t>(used.back()) + 1;
  return fmt::format("{} of {} {}runs ({}:{}{})", used.size(), excerpt.all_runs,
                     excerpt.profile.is_measurement() ? "profiled " : "", first, end,
                     end - first > used.size() ? ", excluding failed runs" : "");
}

}  // namespace

std::span<const Format> Formats() { return kFormats; }

Result<std::vector<std::string>> KeepFitting(const Format& format, std::vector<Excerpt>& excerpts) {
  std::vector<std::string> warnings;
  std::string error;
  std::erase_if(excerpts, [&](const Excerpt& excerpt) {
    const std::string lack = Lack(excerpt, format.content);
    if (lack.empty()) return false;
    warnings.push_back(fmt::format("left out {}: {}", excerpt.label, lack));
    // A profile that another format could hold has the more useful advice.
    if (error.empty() || !excerpt.summary.operators.empty())
      error = fmt::format("{}: {}", excerpt.profile.source.file, lack);
    return true;
  });
  if (excerpts.empty()) return Unsupported(error);
  if (format.content == kNodeTimes && excerpts.size() > 1) {
    return Unsupported(fmt::format(
        "--to {} takes one profile, and there are {}; pick one with --profile, or use --to pprof",
        format.name, excerpts.size()));
  }
  return warnings;
}

std::string Describe(const Excerpt& excerpt, Content content) {
  const bool is_corrected = excerpt.summary.profiler.has_value();
  if (content != kCalls) {
    return fmt::format("means over {}{}", DescribeRuns(excerpt),
                       is_corrected ? ", corrected for the profiler's cost" : "");
  }
  return fmt::format("{} calls in {}{}{}", CountCalls(excerpt),
                     excerpt.profile.is_recording()
                         ? "the few runs that were kept for being slow or for following a slow run"
                         : DescribeRuns(excerpt),
                     is_corrected ? ", with the profiler's cost left in" : "",
                     IsSynthetic(excerpt)
                         ? "; synthetic: a delegate's calls have no start, and are laid end to end"
                         : "");
}

void WarnOfOverlaps(const Excerpt& excerpt, std::size_t moved, Outlet& out) {
  if (moved == 0) return;
  out.Warn(fmt::format(
      "{}: {} calls overlap others on their thread or stream, and are on tracks marked (overlap)",
      excerpt.label, moved));
}

Result<std::vector<std::string>> Write(const Format& format, std::span<const Excerpt> excerpts,
                                       const Sink& sink) {
  Outlet out(sink);
  format.write(excerpts, out);
  return std::move(out).Finish();
}

}  // namespace opmeter::exports
