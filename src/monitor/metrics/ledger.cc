#include "monitor/metrics/ledger.h"

#include <algorithm>
#include <numeric>

#include "monitor/metrics/facts.h"

namespace opmeter::metrics {
namespace {

using enum Metric;

double Seconds(MeanNanos time) { return std::chrono::duration<double>(time).count(); }

double Raise(double& mark, double total) {
  const double gain = std::max(total - mark, 0.0);
  mark = std::max(mark, total);
  return gain;
}

Point& PointIn(std::map<Labels, Point>& points, const Labels& labels) {
  const auto [place, is_new] = points.try_emplace(labels);
  if (is_new) place->second.start_unix_ns = UnixNow();
  return place->second;
}

// The shortest of a recording's buckets are one here.
std::size_t BucketOfWide(std::size_t wide) {
  const std::size_t joined = wire::kWideBuckets - Bounds().size() - 1;
  return std::max(wide, joined) - joined;
}

void AddRuns(const RunTotals& totals, Point& mark, Point& sum) {
  mark.buckets.resize(totals.runs.size());
  sum.buckets.resize(Bounds().size() + 1);
  for (std::size_t i = 0; i < totals.runs.size(); ++i)
    sum.buckets[BucketOfWide(i)] += Raise(mark.buckets[i], static_cast<double>(totals.runs[i]));
  sum.value += Raise(mark.value, Seconds(totals.time));
}

// A recording has only the count and total time of failed runs, so new failed runs go in the bucket
// of their mean.
double AddFailedRuns(const ErrorTotals& totals, Point& mark, Point& sum) {
  mark.buckets.resize(1);
  sum.buckets.resize(Bounds().size() + 1);
  const double runs = Raise(mark.buckets[0], static_cast<double>(totals.failed_runs));
  if (runs == 0) return 0;
  const double time = Raise(mark.value, Seconds(totals.failed_time));
  sum.buckets[std::ranges::lower_bound(Bounds(), time / runs) - Bounds().begin()] += runs;
  sum.value += time;
  return runs;
}

bool NeverLoaded(const ModelTotals& totals) {
  return totals.stored.loads == 0 && totals.all.time == Nanos(0) && !totals.errors.empty() &&
         std::ranges::all_of(totals.errors,
                             [](const auto& one) { return one.second.failed_runs == 0; });
}

// By falling time, so that the largest get labels first.
std::vector<std::pair<Labels, double>> SumOperators(const std::vector<OperatorTotals>& operators,
                                                    bool by_name) {
  std::map<std::array<std::string_view, 3>, double> sums;
  for (const OperatorTotals& op : operators)
    sums[{by_name ? op.name : std::string_view(), op.type, op.backend}] += Seconds(op.self);
  std::map<Labels, double> cleaned;
  for (const auto& [key, time] : sums) {
    Labels labels;
    for (const std::string_view text : std::span(key).subspan(by_name ? 0 : 1))
      labels.push_back(Clean(text));
    cleaned[std::move(labels)] += time;
  }
  std::vector<std::pair<Labels, double>> rows(cleaned.begin(), cleaned.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  return rows;
}

}  // namespace

Ledger::Ledger(std::size_t operator_names) : operator_names_(operator_names) {
  Marks none;
  Add({}, none, {});
  for (const char* state : {"busy", "idle"}) Count(kUnclosedExits, {state}, 0);
  others_[kStartTime][{}].value = Seconds(Nanos(UnixNow()));
}

Ledger::Model& Ledger::ModelFor(Labels labels, Nanos now, Nanos age) {
  const bool is_reserved = labels[1].empty() && (labels[0].empty() || labels[0] == kOther);
  if (!is_reserved && models_.size() >= kMostModels && !models_.contains(labels)) {
    const auto idlest =
        std::ranges::min_element(models_, {}, [](const auto& one) { return one.second.seen; });
    if (age < kIdle && idlest->second.seen <= now - kIdle) {
      models_.erase(idlest);
    } else {
      labels = {kOther, ""};
    }
  }
  Model& model = models_[std::move(labels)];
  model.seen = std::max(model.seen, now - age);
  return model;
}

Point& Ledger::PointFor(Model& model, Metric metric, const Labels& labels) const {
  constexpr std::size_t kMostTypes = 200;
  constexpr std::size_t kMostOfOthers = 10;
  const std::size_t most = metric == kOperatorTime || metric == kPhaseOperatorTime ? kMostTypes
                           : metric == kNamedOperatorTime                          ? operator_names_
                                                                                   : kMostOfOthers;
  std::map<Labels, Point>& points = model.points[metric];
  const bool has_room = points.size() < most || points.contains(labels);
  return PointIn(points, has_room ? labels : Labels(labels.size(), kOther));
}

// An operator's mark is its estimated time in all runs so far. What that gains is of the runs since
// the last sample, and is counted for as many runs as there are new samples. So the two counters'
// rates give its time a run, for whatever the traffic is now.
void Ledger::AddOperators(const RunTotals& own, const Labels& phase, std::size_t place,
                          Marks& marks, Model& model) const {
  const auto in_phase = [&](Labels labels) {
    labels.insert(labels.begin(), phase.begin(), phase.end());
    return labels;
  };
  const Metric sampled = phase.empty() ? kSampledRuns : kPhaseSampledRuns;
  const double samples =
      Raise(marks[{place, sampled, phase}].value, static_cast<double>(own.samples));
  PointFor(model, sampled, phase).value += samples;
  if (samples == 0) return;
  const double runs = std::accumulate(own.runs.begin(), own.runs.end(), 0.0);
  const double new_runs = Raise(marks[{place, sampled, in_phase({"all"})}].value, runs);
  const double new_time =
      Raise(marks[{place, sampled, in_phase({"time"})}].value, Seconds(own.time));
  const std::vector<OperatorTotals> operators = own.operators();
  for (const Metric metric :
       {phase.empty() ? kOperatorTime : kPhaseOperatorTime, kNamedOperatorTime}) {
    if (metric == kNamedOperatorTime && (operator_names_ == 0 || !phase.empty())) continue;
    std::vector<std::pair<Labels, double>> rows =
        SumOperators(operators, metric == kNamedOperatorTime);
    double gains = 0;
    double usual = 0;
    for (auto& [labels, time] : rows) {
      labels = in_phase(std::move(labels));
      usual += time;
      const double gain = Raise(marks[{place, metric, labels}].value, time * runs);
      if (new_runs > 0) time = gain / new_runs;
      gains += time;
    }
    // A new sample may revise the estimate for all earlier runs, which must not look like a burst.
    const double most = std::max(usual, new_runs > 0 ? new_time / new_runs : 0);
    for (const auto& [labels, time] : rows)
      PointFor(model, metric, labels).value += time * samples * (gains > most ? most / gains : 1);
  }
}

void Ledger::AddModel(const Totals& totals, std::size_t place, Marks& marks, Nanos now, Nanos age) {
  const ModelTotals& own = totals.models.at(place);
  // The first are not of a model, and the second may have been read before its facts were there.
  const bool has_runs = place != wire::kNoModel &&
                        (!own.facts.empty() || own.all.time > Nanos(0)) && !NeverLoaded(own);
  if (!has_runs && own.errors.empty()) return;
  const ModelFacts facts = FactsOf(totals, place);
  Model& model = ModelFor({facts.name, facts.hash}, now, age);
  const auto add = [&](Metric metric, const Labels& labels, auto total) {
    PointFor(model, metric, labels).value +=
        Raise(marks[{place, metric, labels}].value, static_cast<double>(total));
  };
  if (has_runs) {
    AddRuns(own.all, marks[{place, kDuration, {""}}], PointFor(model, kDuration, {""}));
    add(kFailedRuns, {}, 0);
    add(kLoads, {}, own.stored.loads);
    add(kLoadTime, {}, static_cast<double>(own.stored.load_ns) / 1e9);
    PointFor(model, kModelInfo,
             {facts.runtime, facts.runtime_version, facts.providers, facts.threads})
        .value = 1;
    AddOperators(own.all, {}, place, marks, model);
    for (const auto& [phase, runs] : own.phases) {
      const Labels labels = {std::string(NameOf(phase))};
      AddRuns(runs, marks[{place, kPhaseDuration, labels}],
              PointFor(model, kPhaseDuration, labels));
      add(kTokens, labels, runs.tokens);
      AddOperators(runs, labels, place, marks, model);
    }
  }
  for (const auto& [type, error] : own.errors) {
    const Labels labels = {type.empty() ? "_OTHER" : Clean(type)};
    // The marks go by the type itself, since two may have one label.
    PointFor(model, kErrors, labels).value +=
        Raise(marks[{place, kErrors, {type}}].value, static_cast<double>(error.count));
    if (error.failed_runs == 0) continue;
    PointFor(model, kFailedRuns, {}).value += AddFailedRuns(
        error, marks[{place, kFailedRuns, {type}}], PointFor(model, kDuration, labels));
  }
}

void Ledger::Add(const Totals& totals, Marks& marks, Nanos now, Nanos age) {
  wire::Word unsampled = 0;
  for (const auto& [place, model] : totals.models) {
    AddModel(totals, place, marks, now, age);
    unsampled += model.stored.unsampled;
  }
  for (const auto& [kind, total] :
       {std::pair("dropped_events", totals.dropped),
        std::pair("overwritten_events", totals.overwritten),
        std::pair("unnamed_events", totals.unnamed), std::pair("unsampled_runs", unsampled)})
    Count(kLosses, {kind}, Raise(marks[{0, kLosses, {kind}}].value, static_cast<double>(total)));
}

void Ledger::Count(Metric metric, const Labels& labels, double gain) {
  PointIn(others_[metric], labels).value += gain;
}

Snapshot Ledger::Read() const {
  Snapshot all = others_;
  for (const Metric metric : {kDuration, kFailedRuns, kErrors, kLoads, kLoadTime, kSampledRuns,
                              kOperatorTime, kNamedOperatorTime, kModelInfo})
    all.try_emplace(metric);
  for (const auto& [names, model] : models_) {
    for (const auto& [metric, points] : model.points) {
      // Points for named operators may be left over from before a restart.
      if (metric == kNamedOperatorTime && operator_names_ == 0) continue;
      for (const auto& [labels, point] : points) {
        Labels whole = names;
        whole.insert(whole.end(), labels.begin(), labels.end());
        all[metric].emplace(std::move(whole), point);
      }
    }
  }
  return all;
}

}  // namespace opmeter::metrics
