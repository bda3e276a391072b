#include "analysis/export/excerpt.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/groups.h"

namespace opmeter {
namespace {

Status KeepRuns(Profile& profile, RunRange range) {
  if (profile.aggregates)
    return BadInput("the profile holds only averages over its runs; leave out --run-range");
  const std::uint64_t count = profile.runs.size();
  if (range.begin >= count) {
    return BadInput(fmt::format(
        "--run-range selects none of the profile's runs, which are 0:{} (from 0)", count));
  }
  const auto renumber = [&](RunId& run) {
    const auto old = static_cast<std::uint64_t>(run);
    run =
        old >= range.begin && old < range.end ? static_cast<RunId>(old - range.begin) : kNo<RunId>;
  };
  Table<SpanId, SpanId> places(profile.spans.size(), kNo<SpanId>);
  const auto follow = [&](SpanId& span) { span = span == kNo<SpanId> ? span : places[span]; };
  std::uint32_t kept = 0;
  for (const SpanId id : profile.spans.ids()) {
    Span span = profile.spans[id];
    renumber(span.run);
    if (span.run == kNo<RunId>) continue;
    follow(span.parent);
    places[id] = SpanId{kept++};
    profile.spans[places[id]] = span;
  }
  profile.spans.resize(kept);
  for (Kernel& kernel : profile.kernels) {
    renumber(kernel.run);
    follow(kernel.launcher);
  }
  std::erase_if(profile.kernels, [](const Kernel& kernel) { return kernel.run == kNo<RunId>; });
  profile.step_stats.clear();
  profile.runs.resize(std::min(range.end, count));
  profile.runs.erase(profile.runs.begin(), profile.runs.begin() + range.begin);
  return {};
}

std::string TitleOf(const Source& source) {
  const std::filesystem::path path = source.model.empty() ? source.file : source.model;
  return path.has_filename() ? path.filename().native() : source.format;
}

}  // namespace

Result<std::vector<Excerpt>> ExcerptsOf(std::vector<Profile> profiles,
                                        std::optional<std::uint64_t> warmup,
                                        std::optional<RunRange> range) {
  std::vector<Excerpt> excerpts;
  std::set<std::string> labels;
  for (Profile& whole : profiles) {
    Excerpt& one = excerpts.emplace_back(Excerpt{std::move(whole)});
    const Source& source = one.profile.source;
    one.all_runs = one.profile.runs.size();
    if (range) {
      OPMETER_TRY(KeepRuns(one.profile, *range).WithContext(source.file));
      one.first_run = range->begin;
    }
    OPMETER_ASSIGN(one.summary,
                   Summarise(one.profile, {range ? 0 : warmup}).WithContext(source.file));
    one.label = TitleOf(source);
    while (!labels.insert(one.label).second) one.label += fmt::format(" #{}", excerpts.size() - 1);
  }
  return excerpts;
}

Stack StackOf(const OperatorSummary& op, const Summary& summary) {
  return {ScopesOf(op, summary), op.link == Link::kLinked ? op.label : op.name};
}

NodeTimes NodeTimesOf(const Excerpt& excerpt) {
  NodeTimes times;
  for (const OperatorSummary& op : excerpt.summary.operators) {
    const Nanos time = op.self + op.device.value_or(Nanos(0));
    times.all += time;
    if (op.link != Link::kLinked) {
      times.unplaced += time;
      continue;
    }
    const Profile& profile = excerpt.profile;
    const SourceNode& node = profile.source_nodes[profile.operators[op.id].source_nodes[0]];
    const auto [place, is_new] = times.by_name.try_emplace(node.name);
    place->second += time;
    if (is_new && profile.source.traits->names_nodes_by_output && !node.outputs.empty() &&
        node.name == node.outputs[0])
      ++times.maybe_unnamed;
  }
  return times;
}

}  // namespace opmeter
