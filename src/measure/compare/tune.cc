#include "measure/compare/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

#include "base/privacy.h"
#include "measure/generation/phases.h"
#include "measure/operator_profile.h"
#include "measure/sampling.h"
#include "runtimes/option_table.h"

namespace opmeter {
namespace {

// One setting to race.
struct Change {
  Setting label;
  const Option* option;
  Options::Value value;  // Pairs are added to the option's; any other value replaces its value.
  bool needs_pool = false;
};

Options With(Options options, const std::vector<Change>& changes) {
  for (Change change : changes) {
    if (auto* const pairs = std::get_if<KeyValues>(&change.value)) {
      const KeyValues given = options.Pairs(*change.option);
      pairs->insert(pairs->begin(), given.begin(), given.end());
    }
    options.Set(*change.option, std::move(change.value));
  }
  return options;
}

Result<std::set<std::string>> OtherBackends(const Setup& setup) {
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  OPMETER_ASSIGN(const agent::RuntimeFacts facts,
                 worker.Ask(agent::Describe{setup.config().runtime, setup.location.library}));
  std::set<std::string> backends(facts.backends.begin(), facts.backends.end());
  for (const auto& [name, path] : setup.location.plugins) backends.insert(name);
  backends.erase("cpu");
  backends.erase(std::string(setup.driver->info.unraced_backend));
  return backends;
}

// Nothing if the set-up has a value for that option, or for that key of it.
std::optional<Change> ChangeTo(const Alternative& other, const Options& options) {
  if (other.unless != nullptr && options.Has(*other.unless)) return std::nullopt;
  const Option& option = *other.option;
  const std::string value(other.value);
  Change change{{std::string(option.name), value}, &option, value, other.needs_pool};
  if (!other.label[0].empty())
    change.label = {std::string(other.label[0]), std::string(other.label[1])};
  if (other.key.empty()) return options.Has(option) ? std::nullopt : std::optional(change);
  if (std::ranges::count(options.Pairs(option), other.key, &KeyValues::value_type::first) > 0)
    return std::nullopt;
  change.value = KeyValues{{std::string(other.key), value}};
  return change;
}

// Threads come first, since they matter most and the other settings depend on them.
Result<std::vector<Change>> Candidates(const Options& given, const Contender& origin) {
  const Setup& setup = *origin.setup;
  const int cores = setup.machine().cores;
  std::vector<Change> changes;
  for (int threads = 1; !given.Has(kThreads); threads *= 2) {
    if (const int count = std::min(threads, cores); count != origin.loaded.threads)
      changes.push_back({{"threads", std::to_string(count)}, &kThreads, count});
    if (threads >= cores) break;
  }
  for (const Alternative& other : setup.driver->info.alternatives) {
    if (std::optional<Change> change = ChangeTo(other, setup.options()))
      changes.push_back(*std::move(change));
  }
  if (given.Has(kBackendName)) return changes;
  OPMETER_ASSIGN(const std::set<std::string> backends, OtherBackends(setup));
  for (const std::string& backend : backends)
    changes.push_back({{"backend", backend}, &kBackendName, backend});
  return changes;
}

Status CheckBackendIsUsed(const Contender& side) {
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(*side.setup));
  OPMETER_ASSIGN(Sample sample,
                 TakeSample(*side.setup->driver, profiled.side, {&side.samples[0].tensors, 1},
                            {Nanos(1), 1, 1}, [](double) {}));
  return LinkProfile(*side.setup, profiled, side.samples[0], sample.profile);
}

// The code has all that the winner ran with, and the flags only the changes.
void DescribeWinner(const Contender& best, const std::vector<Change>& changes, Tuning& tuning) {
  const Driver& driver = *best.setup->driver;
  for (const Change& change : changes) {
    tuning.winner.push_back(change.label);
    for (const auto& [name, value] : FlagsFor(driver.info, With({}, {change})))
      tuning.flags += fmt::format("{}--{} {}", tuning.flags.empty() ? "" : " ", name, value);
  }
  Winner winner{best.setup->options(), best.loaded.threads, best.loaded.backend};
  for (auto& [name, value] : winner.options.values) {
    auto* const pairs = std::get_if<KeyValues>(&value);
    if (pairs == nullptr) continue;
    for (auto& [key, text] : *pairs) {
      if (IsSecret(key, text)) text = kMasked;
    }
  }
  tuning.code = driver.code(winner);
}

// One choice of settings, tried on each workload.
struct Entrant {
  Setup setup;
  std::vector<Contender> sides;
};

// A gain in one phase must not be paid for in another.
bool IsGain(const std::vector<Comparison>& results) {
  constexpr double kLooksSlower = 1.05;
  return std::ranges::count(results, Verdict::kFaster, &Comparison::verdict) > 0 &&
         std::ranges::none_of(results, [](const Comparison& one) {
           return one.verdict == Verdict::kSlower || one.ratio.estimate > kLooksSlower;
         });
}

class Tuner {
 public:
  Tuner(const SessionConfig& given, const LiveRequest& request)
      : given_(given), request_(request) {}

  Result<Tuning> Run() {
    request_.progress("loading", 0);
    const Nanos start = Now();
    OPMETER_ASSIGN(Tuning tuning, Begin());
    OPMETER_ASSIGN(const std::vector<Change> changes, Candidates(given_.options, best_->sides[0]));
    Announce(Now() - start, std::ssize(changes));
    for (const Change& change : changes) {
      if (change.needs_pool && best_->sides[0].loaded.threads_started == 0) continue;
      const auto left = changes.data() + changes.size() - &change;
      Trial& trial = tuning.trials.emplace_back(Trial{change.label});
      const Nanos budget = (request_.budget * 2 / 3 - (Now() - start)) / left;
      trial.problem = Try(change, budget, trial).message();
      if (!trial.problem.empty()) trial.ratios.clear();
      const std::string name = change.label.name + " " + change.label.value + ": ";
      for (const std::string& prefix : {name, "--" + name}) {
        if (trial.problem.starts_with(prefix)) trial.problem.erase(0, prefix.size());
      }
    }
    for (const auto& [code, warning] : doubts_) tuning.warnings.push_back(warning);
    if (!kept_.empty()) OPMETER_TRY(Confirm(tuning));
    return tuning;
  }

 private:
  Result<Tuning> Begin() {
    OPMETER_ASSIGN(Workload common, MakeWorkload(request_.workload, given_.model));
    OPMETER_ASSIGN(Setup setup, Prepare(given_, request_.worker, request_.workload.stepping));
    Entrant& origin = entrants_.emplace_back(Entrant{std::move(setup)});
    best_ = &origin;
    OPMETER_ASSIGN(workloads_, SplitIntoPhases(std::move(common), request_.workload,
                                               std::array{&best_->setup}));
    Tuning tuning{.metric = request_.metric, .callers = request_.callers};
    for (const Workload& workload : workloads_) {
      OPMETER_ASSIGN(origin.sides.emplace_back(), Rehearse(origin.setup, given_.model, workload));
      if (const std::optional<Step>& step = workload.step()) tuning.phases.push_back(*step);
    }
    const Contender& first = origin.sides[0];
    Profile described;
    DescribeSource(*first.setup, first.loaded, first.samples[first.typical], described);
    DescribeWorkload(workloads_[0], described);
    tuning.source = std::move(described.source);
    tuning.warnings = std::move(described.warnings);
    return tuning;
  }

  void Announce(Nanos expected, std::ptrdiff_t races) const {
    for (const Contender& side : best_->sides) {
      const auto time_for = [&](Nanos budget) {
        const RaceRequest race = Stage("", budget);
        return std::max(LeastTimeToRace({&side, &side}, race), race.budget);
      };
      const Nanos each = request_.budget * 2 / 3 / std::max<std::ptrdiff_t>(races, 1);
      expected += races * (side.rehearsal + time_for(each)) + time_for(request_.budget / 3);
    }
    AnnounceIfLonger(
        request_, expected,
        fmt::format("there are {} settings to race, each on {} processes a side that must load the "
                    "model and run it several times; fix a setting by its flag to leave it out",
                    races, kFewestProcesses));
  }

  // The winner of many races is flattered by them, so only a fresh one counts.
  Status Confirm(Tuning& tuning) const {
    const Entrant& origin = entrants_.front();
    tuning.warnings.clear();
    for (std::size_t i = 0; i < workloads_.size(); ++i) {
      const Both<const Contender*> sides = {&origin.sides[i], &best_->sides[i]};
      OPMETER_ASSIGN(const auto race, RunRace(sides, Stage("confirming", request_.budget / 3)));
      Comparison& result = tuning.confirmations.emplace_back(JudgeRace(sides, race, request_));
      if (i == 0)
        OPMETER_TRY(AddDecodersOutputs({&origin.setup, &best_->setup}, sides, request_, result));
      for (const Warning& warning : result.warnings) {
        if (std::ranges::count(tuning.warnings, warning.message, &Warning::message) == 0)
          tuning.warnings.push_back(warning);
      }
    }
    if (IsGain(tuning.confirmations)) DescribeWinner(best_->sides[0], kept_, tuning);
    return {};
  }

  // The workloads share the budget.
  RaceRequest Stage(const std::string& name, Nanos budget) const {
    return {.metric = request_.metric,
            .callers = request_.callers,
            .budget = std::max(budget / std::ssize(workloads_), Nanos(1)),
            .progress = [this, name](double done) { request_.progress(name, done); }};
  }

  Status Try(const Change& change, Nanos budget, Trial& trial) {
    constexpr double kHopeless = 3;
    const std::string name = trial.change.name + " " + trial.change.value;
    request_.progress(name, 0);
    std::vector<Change> changes = kept_;
    std::erase_if(changes, [&](const Change& old) { return old.label.name == change.label.name; });
    changes.push_back(change);
    SessionConfig config = given_;
    config.options = With(given_.options, changes);
    OPMETER_ASSIGN(Setup setup, Prepare(config, request_.worker, request_.workload.stepping));
    Entrant& rival = entrants_.emplace_back(Entrant{std::move(setup)});
    for (const Contender& leader : entrants_.front().sides) {
      const Nanos to_beat = best_->sides[rival.sides.size()].latency;
      OPMETER_ASSIGN(rival.sides.emplace_back(), RehearseAfter(leader, rival.setup, name));
      trial.ratios.push_back({MeanNanos(rival.sides.back().latency) / to_beat});
    }
    // One caller's time says little of how many fare, unless it is far off.
    if (std::ranges::max(trial.ratios, {}, &Ratio::estimate).estimate >
        kHopeless * request_.callers)
      return {};
    if (change.option == &kBackendName) OPMETER_TRY(CheckBackendIsUsed(rival.sides[0]));
    std::vector<Comparison> results;
    for (std::size_t i = 0; i < workloads_.size(); ++i) {
      const Both<const Contender*> sides = {&best_->sides[i], &rival.sides[i]};
      OPMETER_ASSIGN(const auto race, RunRace(sides, Stage(name, budget)));
      Comparison& result =
          results.emplace_back(Comparison{request_.metric, request_.callers, request_.threshold});
      JudgePairs(race.pairs, result);
      trial.ratios[i] = result.ratio;
      if (std::optional<Warning> load = WarnOfLoad(sides, race, request_.callers))
        result.warnings.push_back(*std::move(load));
      for (const Warning& warning : result.warnings) doubts_[warning.code] = warning;
    }
    trial.kept = IsGain(results);
    trial.unsure = !trial.kept &&
                   std::ranges::count(results, Verdict::kSlower, &Comparison::verdict) == 0 &&
                   std::ranges::any_of(trial.ratios, [&](const Ratio& ratio) {
                     return ratio.low.value_or(0) < 1 - request_.threshold;
                   });
    if (!trial.kept) return {};
    best_ = &rival;
    kept_ = std::move(changes);
    return {};
  }

  const SessionConfig& given_;
  const LiveRequest& request_;
  std::vector<Workload> workloads_;
  std::deque<Entrant> entrants_;  // The first has the settings that were given.
  const Entrant* best_ = nullptr;
  std::vector<Change> kept_;
  std::map<std::string, Warning> doubts_;  // The trials' latest warning of each code.
};

}  // namespace

Result<Tuning> Tune(const SessionConfig& config, const LiveRequest& request) {
  return Tuner(config, request).Run();
}

}  // namespace opmeter
