#include "monitor/metrics/totals.h"

#include <algorithm>
#include <set>

#include "analysis/traffic.h"

namespace opmeter::metrics {
namespace {

using wire::Kind;
using wire::Word;

// A total that is once taken in stays, so it is checked against what centuries of work could make
// it.
Status CheckTotals(std::initializer_list<Word> counts, MeanNanos time) {
  constexpr Word kMostCount = Word{1} << 48;
  constexpr MeanNanos kMostTime = 200 * std::chrono::years(1);
  if (time > kMostTime || std::max(counts) > kMostCount)
    return opr::Damaged("a total is too large to have come from a real process");
  return {};
}

MeanNanos NanosOf(Word count) { return MeanNanos(static_cast<double>(count)); }

Status AddSeries(const opr::Series& series, RunTotals& model) {
  model.time += NanosOf(series.sums.sum_ns) + NanosOf(series.sums.sampled_ns);
  Word most = 0;
  for (const auto& [bucket, count] : series.buckets) {
    model.runs[bucket / wire::kBucketsInWide] += count;
    most = std::max(most, count);
  }
  for (const auto& [bucket, count] : series.wide_buckets) {
    model.runs[bucket] += count;
    most = std::max(most, count);
  }
  return CheckTotals({most}, model.time);
}

Status AddRows(const opr::View& view, std::size_t place, Totals& totals) {
  ModelTotals& model = totals.models[place];
  std::set<std::uint32_t> counted;
  for (const std::uint32_t index : view.rows_of_model[place]) {
    const wire::Row& row = view.rows[index];
    const auto& [warm, other] = row.totals;
    OPMETER_TRY(CheckTotals({warm.calls, other.calls},
                            view.Length(std::max(warm.self_ticks, other.ticks))));
    const bool is_overflow = opr::View::IsOverflow(row);
    if (is_overflow && row.kind == Kind::kOperator) totals.unnamed += warm.calls + other.calls;
    if (is_overflow && row.kind == Kind::kEvent) totals.unnamed += warm.calls;
    if (row.kind == Kind::kRun && place != wire::kNoModel && counted.insert(row.series).second) {
      const opr::Series& series = view.series[row.series];
      OPMETER_TRY(AddSeries(series, model.all));
      if (const std::optional<Phase> phase = opr::View::PhaseOf(row)) {
        OPMETER_TRY(AddSeries(series, model.phases[*phase]));
        OPMETER_TRY(CheckTotals({series.samples}, {}));
        model.phases[*phase].samples += series.samples;
      }
    }
    if (row.kind == Kind::kError && warm.calls + other.calls > 0) {
      ErrorTotals& error =
          model.errors[is_overflow ? "(other)" : std::string(view.TextOf(row.text))];
      error = {error.count + warm.calls, error.failed_runs + other.calls,
               error.failed_time + view.Length(other.ticks)};
    }
  }
  return {};
}

std::vector<OperatorTotals> OperatorsOf(const opr::View& view, std::size_t place,
                                        std::optional<Phase> phase) {
  Profile profile = opr::ReadModel(
      view, {std::make_shared<RecordedProcess>(), static_cast<std::uint32_t>(place)}, {});
  if (phase) profile = PhaseOf(profile, *phase).value_or(Profile());
  if (!profile.aggregates) return {};
  const std::optional<TrafficEstimate> traffic = EstimateTraffic(profile);
  const Table<OpId, OperatorTime>& times =
      traffic ? traffic->correction.operators : profile.aggregates->times;
  std::vector<OperatorTotals> operators;
  for (const OpId id : profile.operators.ids()) {
    const Operator& op = profile.operators[id];
    const bool is_overflow = op.type.empty();
    operators.push_back({is_overflow ? "(other)" : op.name, is_overflow ? "(other)" : op.type,
                         op.backend, times[id].self});
  }
  return operators;
}

}  // namespace

Result<Totals> TotalsOf(const opr::View& view) {
  Totals totals{.dropped = view.header.dropped, .overwritten = view.overwritten};
  for (std::size_t place = 0; place < view.models.size(); ++place) {
    const wire::ModelSums& sums = view.models[place].sums;
    OPMETER_TRY(CheckTotals(
        {sums.loads, sums.unsampled, sums.detail[0].runs, totals.dropped, totals.overwritten},
        NanosOf(sums.load_ns)));
    if (place > wire::kOtherModels && sums.key == 0) continue;
    ModelTotals& model = totals.models[place] = {sums, std::string(view.TextOf(sums.facts))};
    OPMETER_TRY(AddRows(view, place, totals));
    model.all.samples = sums.detail[0].runs;
    model.all.operators = [&view, place] { return OperatorsOf(view, place, std::nullopt); };
    for (auto& [phase, own] : model.phases) {
      own.operators = [&view, place, which = phase] { return OperatorsOf(view, place, which); };
      own.tokens = view.models[place].tokens[static_cast<std::size_t>(phase)].all;
      OPMETER_TRY(CheckTotals({own.tokens}, {}));
    }
  }
  return totals;
}

}  // namespace opmeter::metrics
