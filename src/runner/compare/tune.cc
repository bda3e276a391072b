#include "runner/compare/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "runner/machine.h"
#include "runner/operator_profile.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

constexpr const char* kSpinning = "session.intra_op.allow_spinning";

std::string SettingOf(const Source& source, std::string_view name) {
  const auto setting = std::ranges::find(source.settings, name, &Setting::name);
  return setting == source.settings.end() ? "" : setting->value;
}

SessionConfig With(SessionConfig config, const std::vector<Setting>& changes) {
  for (const auto& [name, value] : changes) {
    if (name == "threads") config.threads = std::stoi(value);
    if (name == "backend") config.backend = value;
    if (name == "xnnpack") config.xnnpack = false;
    if (name == "spinning") config.entries.emplace_back(kSpinning, "0");
    if (name == "opt-level") {
      config.optimisation = value == "disable" ? Optimisation::kDisable
                            : value == "basic" ? Optimisation::kBasic
                                               : Optimisation::kExtended;
    }
  }
  return config;
}

Result<std::set<std::string>> OtherBackends(const Setup& setup, const std::string& library) {
  OPMETER_ASSIGN(const RuntimeLocation location, FindRuntime(setup.driver->package, library));
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  OPMETER_ASSIGN(const worker::RuntimeFacts facts,
                 worker.Ask(worker::Describe{setup.driver->kind, location.library}));
  std::set<std::string> backends(facts.backends.begin(), facts.backends.end());
  for (const auto& [name, path] : location.plugins) backends.insert(name);
  // Azure's provider calls a service, and LiteRT's XNNPACK has a switch of its own.
  for (const char* name : {"cpu", "azure"}) backends.erase(name);
  if (setup.driver->kind == RuntimeKind::kLiteRt) backends.erase("xnnpack");
  return backends;
}

// Threads come first, since they matter most and the others depend on them.
Result<std::vector<Setting>> Candidates(const SessionConfig& given, const Setup& setup,
                                        const Source& start) {
  std::vector<Setting> changes;
  const RuntimeKind runtime = setup.driver->kind;
  for (int threads = 1; !given.threads; threads *= 2) {
    const std::string count = std::to_string(std::min(threads, CountCores()));
    if (count != SettingOf(start, "threads")) changes.push_back({"threads", count});
    if (threads >= CountCores()) break;
  }
  if (runtime == RuntimeKind::kOnnxRuntime) {
    if (std::ranges::count(given.entries, kSpinning, &KeyValues::value_type::first) == 0)
      changes.push_back({"spinning", "off"});
    if (!given.optimisation && !setup.config.is_ort_format)
      changes.insert(changes.end(), {{"opt-level", "extended"}, {"opt-level", "basic"}});
  }
  if (runtime == RuntimeKind::kTensorFlow && !given.optimisation)
    changes.push_back({"opt-level", "disable"});
  if (runtime == RuntimeKind::kLiteRt && !given.xnnpack) changes.push_back({"xnnpack", "off"});
  if (!given.backend.empty()) return changes;
  OPMETER_ASSIGN(const std::set<std::string> backends, OtherBackends(setup, given.library));
  for (const std::string& backend : backends) changes.push_back({"backend", backend});
  return changes;
}

Status CheckBackendIsUsed(const Contender& side) {
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(*side.setup));
  auto& [worker, loaded] = profiled.side;
  OPMETER_ASSIGN(Sample sample,
                 TakeSample(worker, loaded, profiled.folder.path(), {&side.samples[0].tensors, 1},
                            {Nanos(1), 1, 1}, [](double) {}));
  return LinkProfile(*side.setup, profiled, side.samples[0], sample.profile);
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
    described.source.format = origin.setup->driver->format;
    DescribeSource(*origin.setup, origin.loaded, origin.samples[origin.typical], described);
    DescribeWorkload(workload, described);
    Tuning tuning{.source = described.source,
                  .metric = request_.metric,
                  .callers = request_.callers,
                  .warnings = described.warnings};

    OPMETER_ASSIGN(const std::vector<Setting> changes,
                   Candidates(given_, *origin.setup, tuning.source));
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
    for (const Setting& change : changes) {
      if (change.name == "spinning" && best_->loaded.threads_started == 0) continue;
      const auto left = changes.data() + changes.size() - &change;
      Trial& trial = tuning.trials.emplace_back(Trial{change});
      const Nanos budget = (request_.budget * 2 / 3 - (Now() - start)) / left;
      trial.problem = Try(std::max(budget, Nanos(1)), trial).message();
      const std::string name = change.name + " " + change.value + ": ";
      for (const std::string& prefix : {name, "--" + name}) {
        if (trial.problem.starts_with(prefix)) trial.problem.erase(0, prefix.size());
      }
    }
    for (const auto& [code, warning] : doubts_) tuning.warnings.push_back(warning);
    if (kept_.empty()) return tuning;
    tuning.provider = best_->loaded.backend.name;
    tuning.plugin = best_->setup->config.backend_library;
    tuning.custom_ops = best_->setup->config.custom_op_libraries;

    // The winner of many races is flattered by them, so only a fresh one counts.
    OPMETER_ASSIGN(const auto race,
                   RunRace({&origin, best_}, Stage("confirming", request_.budget / 3)));
    const Comparison& result =
        tuning.confirmation.emplace(JudgeRace({&origin, best_}, race, request_));
    if (result.verdict == Verdict::kFaster) tuning.winner = kept_;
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

  Status Try(Nanos budget, Trial& trial) {
    constexpr double kHopeless = 3;
    const std::string name = trial.change.name + " " + trial.change.value;
    request_.progress(name, 0);
    std::vector<Setting> changes = kept_;
    std::erase_if(changes, [&](const Setting& old) { return old.name == trial.change.name; });
    changes.push_back(trial.change);
    OPMETER_ASSIGN(Setup setup, Prepare(With(given_, changes), request_.worker));
    OPMETER_ASSIGN(Contender made, RehearseAfter(contenders_.front(),
                                                 setups_.emplace_back(std::move(setup)), name));
    const Contender& rival = contenders_.emplace_back(std::move(made));
    // One caller's time says little of how many fare, unless it is far off.
    if (const double rough = MeanNanos(rival.latency) / best_->latency;
        rough > kHopeless * request_.callers) {
      trial.ratio = {rough};
      return {};
    }
    if (trial.change.name == "backend") OPMETER_TRY(CheckBackendIsUsed(rival));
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
  std::vector<Setting> kept_;
  std::map<std::string, Warning> doubts_;  // The trials' latest warning of each code.
};

}  // namespace

Result<Tuning> Tune(const SessionConfig& config, const LiveRequest& request) {
  return Tuner(config, request).Run();
}

}  // namespace opmeter
