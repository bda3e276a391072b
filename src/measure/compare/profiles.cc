#include "measure/compare/profiles.h"

#include <memory>
#include <numeric>

#include "core/profile/statistics.h"
#include "measure/calibration.h"
#include "measure/compare/turns.h"
#include "measure/mix.h"
#include "measure/operator_profile.h"
#include "measure/sampling.h"

namespace opmeter {
namespace {

// Both sides have the same cases, each with its own shares.
Both<std::vector<ChosenCase>> CasesToProfile(const Both<const Contender*>& sides, Metric metric) {
  constexpr double kMost = 4;
  const Workload& workload = *sides[0]->workload;
  std::vector<Nanos> both(workload.cases.size());
  std::ranges::transform(sides[0]->latencies, sides[1]->latencies, both.begin(), std::plus());
  std::vector<std::size_t> runs = workload.Cycle();
  std::ranges::stable_sort(runs, {}, [&](std::size_t place) { return both[place]; });
  const std::vector<ChosenCase> chosen =
      metric == Metric::kMean
          ? ChooseCases(workload, both, kMost)
          : std::vector<ChosenCase>{{runs[runs.size() / 2], {.time_share = 1, .run_share = 1}}};
  Both<std::vector<ChosenCase>> cases = {chosen, chosen};
  for (const std::size_t side : {0, 1}) {
    const auto time_of = [&](const ChosenCase& one) {
      return one.shares.run_share * sides[side]->latencies[one.place];
    };
    MeanNanos mean{};
    for (const ChosenCase& one : chosen) mean += time_of(one);
    for (ChosenCase& one : cases[side]) one.shares.time_share = time_of(one) / mean;
  }
  return cases;
}

class ProfiledPair {
 public:
  ProfiledPair(const Both<const Contender*>& sides, Both<std::vector<ChosenCase>> cases,
               std::size_t pair)
      : sides_(sides), cases_(std::move(cases)), pair_(pair) {}

  Status Run(std::uint64_t rounds) {
    for (const std::size_t side : {pair_ % 2, 1 - pair_ % 2})
      OPMETER_TRY(Start(side).WithContext(sides_[side]->name));
    Script script;
    AddTurnsOfEachCase(script, rounds, [&](std::size_t side, ProfiledCase& one) {
      const std::uint32_t profiled = ProfilesSingleRuns(side) ? 1 : 2;
      if (one.runs == 0) one.first_run = profiled_[side];
      one.runs += profiled;
      profiled_[side] += profiled;
      if (ProfilesSingleRuns(side)) {
        script.Ask(WorkerOf(side), agent::ProfileMany{1}, KeepIn(one));
      } else {
        script.Ask(WorkerOf(side), agent::RunMany{2});
      }
    });
    if (ProfilesSingleRuns(0) && ProfilesSingleRuns(1)) return std::move(script).Run();
    for (const std::size_t side : {0, 1}) {
      script.SetContext(sides_[side]->name);
      if (!ProfilesSingleRuns(side)) script.Ask(WorkerOf(side), agent::EndProfiling{});
    }
    AddTurnsOfEachCase(script, rounds, [&](std::size_t side, ProfiledCase& one) {
      if (!ProfilesSingleRuns(side)) script.Ask(WorkerOf(side), agent::RunMany{2}, KeepIn(one));
    });
    return std::move(script).Run();
  }

  // Calibrating takes the worker's model away.
  Result<Observed> Observe(std::size_t side, std::optional<Calibration>& calibration) {
    const Setup& setup = *sides_[side]->setup;
    ProfiledWorker& profiled = *workers_[side];
    const std::vector<ChosenCase>& cases = cases_[side];
    OPMETER_ASSIGN(Profile profile, CollectProfile(*setup.driver, profiled.side));
    const Inputs& inputs = sides_[side]->samples[cases[cases.size() / 2].place];
    OPMETER_TRY(LinkProfile(setup, profiled, inputs, profile));
    DescribeSource(setup, profiled.side.loaded, inputs, profile);
    if (!calibration) {
      OPMETER_ASSIGN(calibration, Calibrate(setup, profiled.side));
    }
    WorkerOf(side).Pause();
    DescribeWorkload(*sides_[side]->workload, profile);
    Measurement& measured = profile.measurement.emplace(
        Measurement{.calibration = calibration.value_or(Calibration())});
    // Each operator is scaled to the mean of the latencies, which one stall would move.
    MeanNanos mean{};
    for (const ChosenCase& one : cases) {
      mean += one.shares.run_share * Median(one.shares.reference_latencies);
      if (cases.size() > 1) measured.cases.push_back(one.shares);
    }
    measured.latencies = {std::chrono::round<Nanos>(mean)};
    if (!measured.is_mix()) measured.reference_latencies = cases[0].shares.reference_latencies;
    OPMETER_ASSIGN(Summary summary, Summarise(profile, {.faster_half = !measured.is_mix()}));
    return Observed{std::move(profile), std::move(summary)};
  }

 private:
  Worker& WorkerOf(std::size_t side) { return workers_[side]->side.worker; }
  bool ProfilesSingleRuns(std::size_t side) const {
    return workers_[side]->side.loaded.profiles_single_runs;
  }

  // Gives the worker a case's inputs, and runs them once.
  void TakeUp(Script& script, std::size_t side, std::size_t number) {
    script.SetInputs(WorkerOf(side), sides_[side]->samples[cases_[side][number].place].tensors);
    script.Ask(WorkerOf(side), agent::RunMany{1});
  }

  Status Start(std::size_t side) {
    OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(*sides_[side]->setup));
    workers_[side] = std::make_unique<ProfiledWorker>(std::move(profiled));
    Script script;
    TakeUp(script, side, 0);
    PinAndPause(script, WorkerOf(side), pair_, CanPin(sides_, 1));
    return std::move(script).Run();
  }

  void AddTurnsOfEachCase(Script& script, std::uint64_t rounds, auto turn) {
    const std::size_t count = cases_[0].size();
    for (std::size_t number = 0; number < count; ++number) {
      const auto own_turn = [&](std::size_t side, Worker& /*worker*/, std::uint64_t round) {
        if (round == 0 && count > 1) {
          TakeUp(script, side, number);
          if (!ProfilesSingleRuns(side)) ++profiled_[side];
        }
        turn(side, cases_[side][number].shares);
      };
      AddTurns(script, sides_, {&WorkerOf(0), &WorkerOf(1)}, rounds, own_turn);
    }
  }

  static Script::Take<agent::Timings> KeepIn(ProfiledCase& one) {
    return [&one](const agent::Timings& turn) {
      one.reference_latencies.push_back(turn.latencies.back());
    };
  }

  Both<const Contender*> sides_;
  Both<std::vector<ChosenCase>> cases_;
  std::size_t pair_;
  Both<std::unique_ptr<ProfiledWorker>> workers_;
  Both<std::uint32_t> profiled_{};  // The runs that the profile will hold so far.
};

// A turn of each side for each case.
Nanos LengthOfRound(const Both<const Contender*>& sides, const std::vector<ChosenCase>& cases) {
  Nanos round{};
  for (const ChosenCase& one : cases)
    round += 4 * (sides[0]->latencies[one.place] + sides[1]->latencies[one.place]);
  return round;
}

std::uint64_t CountRounds(Nanos budget, Nanos round) {
  return HowMany(budget / (2 * kFewestProcesses), round, 2, 12);
}

}  // namespace

Nanos LeastTimeToProfile(const Both<const Contender*>& sides, Metric metric, Nanos budget) {
  // A profiled worker also saves its graph, and its profile is read.
  constexpr int kSlowerStart = 3;
  const Nanos round = LengthOfRound(sides, CasesToProfile(sides, metric)[0]);
  return kFewestProcesses * (kSlowerStart * (sides[0]->start_up + sides[1]->start_up) +
                             CountRounds(budget, round) * round);
}

Result<Both<std::vector<Observed>>> ProfileInTurns(const Both<const Contender*>& sides,
                                                   Metric metric, Nanos budget,
                                                   const std::function<void(double)>& progress) {
  const Both<std::vector<ChosenCase>> cases = CasesToProfile(sides, metric);
  const std::uint64_t rounds = CountRounds(budget, LengthOfRound(sides, cases[0]));
  Both<std::vector<Observed>> processes;
  // Two measurements of one runtime's costs would differ, and every short operator with them.
  Both<std::optional<Calibration>> calibrations;
  const bool is_one_runtime =
      ShareMachine(sides) && sides[0]->setup->location.library == sides[1]->setup->location.library;
  const auto one_pair = [&](std::size_t number) -> Status {
    ProfiledPair pair(sides, cases, number);
    OPMETER_TRY(pair.Run(rounds));
    for (const std::size_t side : {0, 1}) {
      OPMETER_ASSIGN(Observed one, pair.Observe(side, calibrations[is_one_runtime ? 0 : side])
                                       .WithContext(sides[side]->name));
      processes[side].push_back(std::move(one));
    }
    return {};
  };
  OPMETER_TRY(RepeatPairs(budget, kFewestProcesses, progress, one_pair));
  return processes;
}

}  // namespace opmeter
