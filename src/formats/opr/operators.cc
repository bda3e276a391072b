#include "formats/onnxruntime/operators.h"

#include <fmt/format.h>

#include "formats/opr/view.h"

namespace opmeter::opr {
namespace {

Operator OperatorOf(const View& view, const wire::Row& row, const Source& source) {
  Operator op{view.NameOf(row)};
  std::string_view rest = view.TextOf(row.text);
  for (std::string* part : {&op.type, &op.backend}) {
    if (rest.find('\0') == std::string_view::npos) break;
    rest.remove_prefix(rest.find('\0') + 1);
    *part = rest.substr(0, rest.find('\0'));
  }
  // The app's own operators have only a tag.
  if (op.type.empty() && !View::IsOverflow(row)) op.type = op.name;
  if (source.format != "onnxruntime") return op;
  op.index = static_cast<std::uint32_t>(row.key);
  op.queues_only = OnlyQueues(op.backend);
  if (IsRuntimesOwn(op.type)) op.link = Link::kInserted;
  return op;
}

OperatorTally TallyOf(const View& view, const wire::Totals& totals) {
  return {.calls = static_cast<double>(totals.calls),
          .usual = view.Length(totals.self_ticks),
          .inner = view.Length(totals.ticks - std::min(totals.ticks, totals.self_ticks))};
}

OperatorTally TallyOf(const View& view, const wire::Tally& tally) {
  return {static_cast<double>(tally.calls),  view.Length(tally.usual_ticks),
          view.Length(tally.inner_ticks),    view.Length(tally.most_ticks),
          static_cast<double>(tally.spikes), view.Length(tally.spike_ticks)};
}

// The model's groups that have warm samples. `ids` has each operator's id by its row.
void AddGroups(const View& view, const std::map<std::uint32_t, OpId>& ids, Recorded& recorded) {
  for (const std::uint32_t index : view.rows_of_model[recorded.model]) {
    const wire::Row& row = view.rows[index];
    if (row.kind != wire::Kind::kGroup || row.totals[0].calls == 0) continue;
    SampleGroup& group = recorded.groups[row.key];
    group.samples += row.totals[0].calls;
    group.time += view.Length(row.totals[0].ticks);
    group.paired += std::min(row.totals[1].calls, row.totals[0].calls);
    group.paired_reference += view.Length(row.totals[1].ticks);
  }
  for (const wire::Tally& tally : view.tallies) {
    if (view.rows[tally.row].model != recorded.model) continue;
    const auto id = ids.find(tally.row);
    const auto group = recorded.groups.find(view.rows[tally.group].key);
    if (id != ids.end() && group != recorded.groups.end())
      group->second.operators[id->second].Add(TallyOf(view, tally));
  }
}

// The calls of an operator that are in no tally are spread over the groups that have none for it.
void SpreadUntallied(const View& view, const std::map<std::uint32_t, OpId>& ids, double runs,
                     Recorded& recorded) {
  for (const auto& [row, id] : ids) {
    OperatorTally rest = TallyOf(view, view.rows[row].totals[recorded.operators_are_cold ? 1 : 0]);
    double other_runs = runs;
    for (const auto& [key, group] : recorded.groups) {
      const auto own = group.operators.find(id);
      if (own == group.operators.end()) continue;
      const OperatorTally& tally = own->second;
      rest = {rest.calls - tally.calls, rest.usual - tally.usual - tally.spike_time,
              rest.inner - tally.inner};
      other_runs -= static_cast<double>(group.samples);
    }
    if (rest.calls < 1 || rest.usual < MeanNanos(0) || other_runs < 1) continue;
    for (auto& [key, group] : recorded.groups) {
      const double part = static_cast<double>(group.samples) / other_runs;
      group.operators.try_emplace(id, OperatorTally{rest.calls * part, rest.usual * part,
                                                    std::max(rest.inner, MeanNanos(0)) * part});
    }
  }
}

}  // namespace

// The operators of a session's first run stand in only while there are no others.
void AddOperators(const View& view, Recorded& recorded, Profile& profile) {
  const wire::ModelSums& model = view.models[recorded.model].sums;
  const std::size_t which = model.detail[0].runs > 0 ? 0 : 1;
  const wire::ModelSums::Detail& detail = model.detail[which];
  Aggregates& aggregates =
      profile.aggregates.emplace(Aggregates{.runs = detail.runs, .latency = recorded.runs.latency});
  const auto runs = static_cast<double>(detail.runs);
  if (runs == 0) return;
  recorded.operator_run = View::Bounded(static_cast<double>(detail.nanos) / runs, kMaxDuration);
  recorded.operators_are_cold = which == 1;
  recorded.profiler_slows_calls = profile.source.traits->profiler_slows_calls;
  std::map<std::uint32_t, OpId> ids;
  for (const std::uint32_t index : view.rows_of_model[recorded.model]) {
    const wire::Row& row = view.rows[index];
    const wire::Totals& totals = row.totals[which];
    if (row.kind != wire::Kind::kOperator || totals.calls == 0) continue;
    ids[index] = profile.operators.Add(OperatorOf(view, row, profile.source));
    aggregates.times.Add({static_cast<double>(totals.calls) / runs,
                          view.Length(totals.self_ticks) / runs, view.Length(totals.ticks) / runs});
  }
  AddGroups(view, ids, recorded);
  // Where no run is sampled, every run has its operators, and no profiler slows them.
  if (recorded.groups.empty() && recorded.runs.sampled > 0)
    recorded.groups[kAnyGroup] = {detail.runs, MeanNanos(static_cast<double>(detail.nanos))};
  SpreadUntallied(view, ids, runs, recorded);

  constexpr double kNoticeable = 0.01;
  if (which == 0 && static_cast<double>(model.failed_detail) > kNoticeable * runs) {
    profile.warnings.push_back(
        {"failed_runs", fmt::format("{} of the {} runs with operator times failed partway through, "
                                    "so the mean times of later operators are too low",
                                    model.failed_detail, detail.runs)});
  }
  if (which == 1) {
    profile.warnings.push_back({"cold_operators",
                                "only first runs have been sampled so far, and operators are "
                                "slower in a first run than in later runs"});
  }
}

}  // namespace opmeter::opr
