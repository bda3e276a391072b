#include "measure/compare/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/privacy.h"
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

class Tuner {
 public:
  Tuner(const SessionConfig& given, const LiveRequest& request)
      : given_(given), request_(request) {}

  Result<Tuning> Run() {
    request_.progress("loading", 0);
    const Nanos start = Now();
    OPMETER_ASSIGN(const Workload workload, MakeWorkload(request_.workload, given_.model));
    OPMETER_ASSIGN(Setup setup, Prepare(given_, request_.worker));
    OPMETER_ASSIGN(Contender first,
                   Rehearse(setups_.emplace_back(std::move(setup)), given_.model, workload));
    const Contender& origin = *(best_ = &contenders_.emplace_back(std::move(first)));
    Profile described;
    DescribeSource(*origin.setup, origin.loaded, origin.samples[origin.typical], described);
    DescribeWorkload(workload, described);
    Tuning tuning{.source = described.source,
                  .metric = request_.metric,
                  .callers = request_.callers,
                  .warnings = described.warnings};

    OPMETER_ASSIGN(const std::vector<Change> changes, Candidates(given_.options, origin));
    const auto races = std::ssize(changes);
    const auto time_for = [&](Nanos budget) {
      return std::max(LeastTimeToRace({&origin, &origin}, Stage("", budget)), budget);
    };
    const Nanos each = request_.budget * 2 / 3 / std::max<std::ptrdiff_t>(races, 1);
    AnnounceIfLonger(
        request_,
        Now() - start + races * (origin.rehearsal + time_for(each)) + time_for(request_.budget / 3),
        fmt::format("there are {} settings to race, each on {} processes a side that must load the "
                    "model and run it several times; fix a setting by its flag to leave it out",
                    races, kFewestProcesses));
    for (const Change& change : changes) {
      if (change.needs_pool && best_->loaded.threads_started == 0) continue;
      const auto left = changes.data() + changes.size() - &change;
      Trial& trial = tuning.trials.emplace_back(Trial{change.label});
      const Nanos budget = (request_.budget * 2 / 3 - (Now() - start)) / left;
      trial.problem = Try(change, std::max(budget, Nanos(1)), trial).message();
      const std::string name = change.label.name + " " + change.label.value + ": ";
      for (const std::string& prefix : {name, "--" + name}) {
        if (trial.problem.starts_with(prefix)) trial.problem.erase(0, prefix.size());
      }
    }
    for (const auto& [code, warning] : doubts_) tuning.warnings.push_back(warning);
    if (kept_.empty()) return tuning;

    // The winner of many races is flattered by them, so only a fresh one counts.
    OPMETER_ASSIGN(const auto race,
                   RunRace({&origin, best_}, Stage("confirming", request_.budget / 3)));
    const Comparison& result =
        tuning.confirmation.emplace(JudgeRace({&origin, best_}, race, request_));
    if (result.verdict == Verdict::kFaster) DescribeWinner(*best_, kept_, tuning);
    tuning.warnings = result.warnings;
    return tuning;
  }

 private:
  RaceRequest Stage(const std::string& name, Nanos budget) const {
    return {.metric = request_.metric,
            .callers = request_.callers,
            .budget = budget,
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
    OPMETER_ASSIGN(Setup setup, Prepare(config, request_.worker));
    OPMETER_ASSIGN(Contender made, RehearseAfter(contenders_.front(),
                                                 setups_.emplace_back(std::move(setup)), name));
    const Contender& rival = contenders_.emplace_back(std::move(made));
    // One caller's time says little of how many fare, unless it is far off.
    if (const double rough = MeanNanos(rival.latency) / best_->latency;
        rough > kHopeless * request_.callers) {
      trial.ratio = {rough};
      return {};
    }
    if (change.option == &kBackendName) OPMETER_TRY(CheckBackendIsUsed(rival));
    OPMETER_ASSIGN(const auto race, RunRace({best_, &rival}, Stage(name, budget)));
    Comparison result{request_.metric, request_.callers, request_.threshold};
    JudgePairs(race.pairs, result);
    trial.ratio = result.ratio;
    trial.kept = result.verdict == Verdict::kFaster;
    trial.unsure = !trial.kept && result.ratio.low.value_or(0) < 1 - request_.threshold;
    if (std::optional<Warning> load = WarnOfLoad({best_, &rival}, race, request_.callers))
      result.warnings.push_back(*std::move(load));
    for (const Warning& warning : result.warnings) doubts_[warning.code] = warning;
    if (!trial.kept) return {};
    best_ = &rival;
    kept_ = std::move(changes);
    return {};
  }

  const SessionConfig& given_;
  const LiveRequest& request_;
  std::deque<Setup> setups_;
  std::deque<Contender> contenders_;
  const Contender* best_ = nullptr;
  std::vector<Change> kept_;
  std::map<std::string, Warning> doubts_;  // The trials' latest warning of each code.
};

}  // namespace

Result<Tuning> Tune(const SessionConfig& config, const LiveRequest& request) {
  return Tuner(config, request).Run();
}

}  // namespace opmeter
