#include "measure/compare/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/privacy.h"
#include "measure/compare/arena.h"
#include "measure/machine.h"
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
  // The options in `fixed` are not tried at other values.
  Tuner(const SessionConfig& given, const Options& fixed, const Arena& arena)
      : given_(given),
        fixed_(fixed),
        arena_(arena),
        request_(arena.request()),
        best_(arena.origin()) {}

  Result<Tuning> Run(Nanos start) {
    Target& target = *request_.worker.target;
    Tuning tuning = arena_.Describe();
    OPMETER_ASSIGN(const std::vector<Change> changes, Candidates(fixed_, best_->sides[0]));
    Announce(Now() - start, std::ssize(changes));
    for (const Change& change : changes) {
      if (change.needs_pool && best_->sides[0].loaded.threads_started == 0) continue;
      const auto left = changes.data() + changes.size() - &change;
      Trial& trial = tuning.trials.emplace_back(Trial{change.label});
      const Nanos budget = (request_.budget * 2 / 3 - (Now() - start)) / left;
      trial.problem = Try(change, budget, trial, tuning.warnings).message();
      if (!trial.problem.empty() && !target.CheckLink().ok()) {
        tuning.trials.pop_back();
        return Unfinished(std::move(tuning));
      }
      if (request_.may_end_early) target.StopGentlyOnSignal();
      if (!trial.problem.empty()) trial.ratios.clear();
      const std::string name = change.label.name + " " + change.label.value + ": ";
      for (const std::string& prefix : {name, "--" + name}) {
        if (trial.problem.starts_with(prefix)) trial.problem.erase(0, prefix.size());
      }
    }
    Status confirmed = kept_.empty() ? Status() : Confirm(tuning);
    if (!confirmed.ok() && !target.CheckLink().ok()) return Unfinished(std::move(tuning));
    OPMETER_TRY(std::move(confirmed));
    return tuning;
  }

 private:
  Result<Tuning> Unfinished(Tuning tuning) const {
    Status link = request_.worker.target->CheckLink();
    if (!request_.may_end_early || tuning.trials.empty()) return link;
    tuning.confirmations.clear();
    tuning.is_finished = false;
    tuning.warnings.push_back(WarnOfInterruption(link, "no setting was confirmed"));
    return tuning;
  }

  void Announce(Nanos spent, std::ptrdiff_t races) const {
    const Nanos each = request_.budget * 2 / 3 / std::max<std::ptrdiff_t>(races, 1);
    AnnounceIfLonger(
        request_, spent + races * arena_.TimeToTry(each) + arena_.TimeToTry(request_.budget / 3),
        fmt::format("there are {} settings to try, each in {} processes per side that must load "
                    "the model and run it several times; to skip a setting, give its flag",
                    races, kFewestProcesses));
  }

  Status Confirm(Tuning& tuning) const {
    OPMETER_ASSIGN(tuning.confirmations, arena_.Confirm(*best_, request_.budget / 3));
    const Entrant& origin = *arena_.origin();
    OPMETER_TRY(AddDecodersOutputs({&origin.setup, &best_->setup},
                                   {origin.sides.data(), best_->sides.data()}, request_,
                                   tuning.confirmations[0]));
    tuning.warnings.clear();
    for (const Comparison& result : tuning.confirmations) {
      for (const Warning& warning : result.warnings) {
        if (std::ranges::count(tuning.warnings, warning.message, &Warning::message) == 0)
          tuning.warnings.push_back(warning);
      }
    }
    if (IsGain(tuning.confirmations)) DescribeWinner(best_->sides[0], kept_, tuning);
    return {};
  }

  Status Try(const Change& change, Nanos budget, Trial& trial, std::vector<Warning>& warnings) {
    std::vector<Change> changes = kept_;
    std::erase_if(changes, [&](const Change& old) { return old.label.name == change.label.name; });
    changes.push_back(change);
    SessionConfig config = given_;
    config.options = With(given_.options, changes);
    OPMETER_ASSIGN(const SharedEntrant rival,
                   arena_.Enter(config, trial.change.name + " " + trial.change.value));
    if (change.option == &kBackendName && !arena_.IsHopeless(*best_, *rival))
      OPMETER_TRY(CheckBackendIsUsed(rival->sides[0]));
    OPMETER_TRY(arena_.Race(*best_, *rival, budget, trial, warnings));
    if (!trial.kept) return {};
    best_ = rival;
    kept_ = std::move(changes);
    return {};
  }

  const SessionConfig& given_;
  const Options& fixed_;
  const Arena& arena_;
  const LiveRequest& request_;
  SharedEntrant best_;
  std::vector<Change> kept_;
};

}  // namespace

Result<Tuning> Tune(const SessionConfig& config, Workload workload, const LiveRequest& request) {
  request.progress("loading", 0);
  const Nanos start = Now();
  const SessionConfig like = LikeWorkload(config, workload);
  OPMETER_ASSIGN(Setup setup, Prepare(like, request.worker, request.workload.stepping));
  OPMETER_ASSIGN(const Arena arena, Arena::Open(std::move(setup), std::move(workload), request));
  return Tuner(like, config.options, arena).Run(start);
}

}  // namespace opmeter
