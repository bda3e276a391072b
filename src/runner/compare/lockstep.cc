#include "runner/compare/lockstep.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <random>
#include <utility>

#include "analysis/statistics.h"
#include "runner/calibration.h"
#include "runner/machine.h"
#include "runner/operator_profile.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

// Beside a run this long, what it costs to resume is nothing.
constexpr Nanos kLongRun = 100ms;
// A worker that has just started or resumed runs slow for about this many runs.
constexpr std::uint64_t kSettlingRuns = 4;

// Runs are counted for each caller.
struct Plan {
  std::uint64_t untimed = 1;  // At the start of a turn.
  std::uint64_t timed = 1;
  std::uint64_t rounds = 1;
};

std::uint64_t Fit(Nanos time, Nanos each, std::uint64_t least, std::uint64_t most) {
  return std::clamp<std::uint64_t>(std::max(time, Nanos(0)) / std::max(each, Nanos(1)), least,
                                   most);
}

Plan MakePlan(const Both<const Contender*>& sides, const RaceRequest& request) {
  constexpr int kWantedPairs = 10;
  const Nanos shortest = std::min(sides[0]->latency, sides[1]->latency);
  const Nanos both = (sides[0]->latency + sides[1]->latency) * request.callers;
  const Nanos start_up = sides[0]->start_up + sides[1]->start_up;
  const std::uint64_t brief = Fit(500us, shortest, 1, 50);
  if (request.metric == Metric::kMedian && request.callers == 1) {
    // What it costs to resume is the same on both sides only if as many threads must wake.
    const bool alike = sides[0]->loaded.threads_started == sides[1]->loaded.threads_started;
    Plan plan{shortest > kLongRun ? 0 : std::max(brief, alike ? 1 : kSettlingRuns), brief};
    plan.rounds =
        Fit(request.budget / kWantedPairs - start_up, both * (plan.untimed + plan.timed), 4, 25);
    return plan;
  }
  // A tail or a rate is of consecutive runs, so these turns are longer.
  const std::uint64_t wanted =
      std::max<std::uint64_t>(FewestRuns(request.metric) * 3 / 2, 60 * brief) / request.callers + 1;
  const std::uint64_t runs =
      Fit((request.budget / request.fewest_pairs - start_up) * 5 / 6, both, 4, wanted);
  Plan plan{shortest > kLongRun ? 1 : std::max(brief, request.callers > 1 ? 2 : kSettlingRuns)};
  plan.rounds = std::clamp<std::uint64_t>(runs / (6 * plan.untimed), 2, 25);
  plan.timed = (runs + plan.rounds - 1) / plan.rounds;
  if (std::cmp_greater(request.callers, CountCores())) {
    // Otherwise the first callers to get a core would make all of a turn's runs.
    constexpr Nanos kTimeSlices = 12ms;
    plan.timed = Fit(kTimeSlices, shortest, plan.timed, UINT32_MAX);
    plan.untimed = std::max(plan.untimed, plan.timed / 3);
    plan.rounds = std::clamp<std::uint64_t>(runs / plan.timed, 2, 25);
  }
  return plan;
}

// Calls `turn` with each side and the round, in an order that is balanced over each two rounds.
Status TakeTurns(const Both<const Contender*>& sides, const Both<Worker*>& workers,
                 std::uint64_t rounds, auto turn) {
  std::mt19937 random(std::random_device{}());
  std::size_t first = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    first = round % 2 == 0 ? random() % 2 : 1 - first;
    for (const std::size_t side : {first, 1 - first}) {
      OPMETER_TRY(turn(side, *workers[side], round).WithContext(sides[side]->name));
      workers[side]->Pause();
    }
  }
  return {};
}

struct Draw {
  std::size_t place = 0;  // Of the case.
  double to_mean = 1;     // What makes its latency an estimate of the whole workload's mean.
};

// For the mean, a case is drawn by its share of the time, since a rare slow case would otherwise be
// missed. Steps of the golden ratio spread any number of rounds evenly over the cases.
Draw DrawCase(const Workload& workload, Metric metric, std::uint64_t round) {
  const auto chance = [&](const Case& one) {
    return one.weight * (metric == Metric::kMean ? static_cast<double>(one.expected.count()) : 1);
  };
  double chances = 0;
  double runs = 0;
  for (const Case& one : workload.cases) {
    chances += chance(one);
    runs += one.weight;
  }
  double left = chances * std::fmod(std::numbers::phi * static_cast<double>(round), 1);
  std::size_t place = 0;
  for (; place + 1 < workload.cases.size(); ++place) {
    left -= chance(workload.cases[place]);
    if (left < 0) break;
  }
  const Case& drawn = workload.cases[place];
  return {place, chances / runs / (chance(drawn) / drawn.weight)};
}

// Both sides are pinned, or neither.
bool CanPin(const Both<const Contender*>& sides, std::uint32_t callers) {
  return callers == 1 && std::max(sides[0]->loaded.threads_started,
                                  sides[1]->loaded.threads_started) < CountCores();
}

Status PinAndPause(Worker& worker, std::size_t pair, bool pins) {
  if (pins) OPMETER_TRY(worker.Ask(worker::Pin{static_cast<std::uint32_t>(pair)}).status());
  worker.Pause();
  return {};
}

Result<LoadedWorker> StartTimed(const Contender& side, std::size_t pair, std::uint32_t callers,
                                bool pins, Measurement& alone) {
  OPMETER_ASSIGN(LoadedWorker started, Load(*side.setup, side.setup->config));
  Worker& worker = started.worker;
  OPMETER_TRY(worker.Ask(worker::SetInputs{side.samples[side.typical].tensors}).status());
  OPMETER_ASSIGN(const worker::Timings first, worker.Ask(worker::RunMany{1}));
  const std::uint64_t runs =
      side.latency > kLongRun ? 1 : Fit(5ms, side.latency, kSettlingRuns, 1000);
  if (runs > 1 || callers > 1)
    OPMETER_TRY(worker.Ask(worker::RunMany{runs * callers, Nanos::max(), callers}).status());
  OPMETER_ASSIGN(worker::Timings steady,
                 worker.Ask(worker::RunMany{runs * callers, Nanos::max(), callers}));
  alone = {.load = started.loaded.load_time,
           .first_run = first.latencies[0],
           .warmup_runs = 1 + runs,
           .cpu_per_run = steady.cpu_time / std::ssize(steady.latencies),
           .peak_memory_bytes = MemoryOf(worker.pid()).peak};
  alone.latencies = std::move(steady.latencies);
  OPMETER_TRY(PinAndPause(worker, pair, pins));
  return started;
}

Status TimePair(const Both<const Contender*>& sides, const RaceRequest& request, const Plan& plan,
                Race& race) {
  const std::size_t pair = race.pairs.size();
  Both<std::optional<LoadedWorker>> started;
  Both<Worker*> workers{};
  for (const std::size_t side : {pair % 2, 1 - pair % 2}) {
    OPMETER_ASSIGN(LoadedWorker one,
                   StartTimed(*sides[side], pair, request.callers, CanPin(sides, request.callers),
                              race.alone[side].emplace_back())
                       .WithContext(sides[side]->name));
    workers[side] = &started[side].emplace(std::move(one)).worker;
  }
  PairedRuns& runs = race.pairs.emplace_back();
  // A tail is of the whole mix, so its turns go through the cycle. Other turns are of one case.
  const Workload& workload = *sides[0]->workload;
  const bool goes_round = workload.cases.size() > 1 && request.callers == 1 &&
                          (request.metric == Metric::kP90 || request.metric == Metric::kP99);
  const std::vector<std::size_t> cycle = workload.Cycle();
  return TakeTurns(
      sides, workers, plan.rounds,
      [&](std::size_t side, Worker& worker, std::uint64_t own_round) -> Status {
        // The last runs of several callers are left out too, since fewer callers are then at work.
        const std::uint64_t count = (plan.untimed + plan.timed + 1) * request.callers - 1;
        const std::uint64_t round = pair * plan.rounds + own_round;
        const Draw draw = DrawCase(workload, request.metric, round);
        const std::vector<Inputs>& samples = sides[side]->samples;
        if (samples.size() > 1 && !goes_round)
          OPMETER_TRY(worker.Ask(worker::SetInputs{samples[draw.place].tensors}).status());
        OPMETER_ASSIGN(const worker::Timings timings,
                       goes_round
                           ? RunCycle(worker, samples, cycle, round * plan.timed, count)
                           : worker.Ask(worker::RunMany{count, Nanos::max(), request.callers}));
        const auto timed =
            std::span(timings.latencies)
                .subspan(plan.untimed * request.callers, plan.timed * request.callers);
        std::vector<Nanos>& kept = side == 0 ? runs.a : runs.b;
        if (request.metric == Metric::kMean) {
          // What a run takes if all callers are always at work, which is the inverse of the rate.
          kept.push_back(std::chrono::round<Nanos>(draw.to_mean *
                                                   (timings.wall_time * request.callers / count)));
        } else if (request.metric == Metric::kMedian) {
          kept.push_back(Median(timed));
        } else {
          kept.insert(kept.end(), timed.begin(), timed.end());
        }
        return {};
      });
}

// Calls `once` at least so many times, and then while another seems to fit.
Status RepeatPairs(Nanos budget, std::size_t fewest, const std::function<void(double)>& progress,
                   auto once) {
  constexpr std::size_t kMost = 1000;
  const Nanos start = Now();
  for (std::size_t done = 0; done < kMost; ++done) {
    const Nanos spent = Now() - start;
    if (done >= fewest && spent + spent / done > budget) break;
    progress(std::min(MeanNanos(spent) / budget,
                      done < fewest ? static_cast<double>(done) / static_cast<double>(fewest) : 1));
    OPMETER_TRY(once(done));
  }
  return {};
}

class ProfiledPair {
 public:
  ProfiledPair(const Both<const Contender*>& sides, std::size_t pair)
      : sides_(sides), pair_(pair) {}

  Status Run(std::uint64_t rounds) {
    for (const std::size_t side : {pair_ % 2, 1 - pair_ % 2})
      OPMETER_TRY(Start(side).WithContext(sides_[side]->name));
    const Both<Worker*> workers = {&WorkerOf(0), &WorkerOf(1)};
    OPMETER_TRY(TakeTurns(sides_, workers, rounds,
                          [&](std::size_t side, Worker& worker, std::uint64_t /*round*/) {
                            return IsMixed(side) ? Keep(side, worker.Ask(worker::ProfileMany{1}))
                                                 : worker.Ask(worker::RunMany{2}).status();
                          }));
    if (IsMixed(0) && IsMixed(1)) return {};
    for (const std::size_t side : {0, 1}) {
      if (!IsMixed(side)) OPMETER_TRY(workers[side]->Ask(worker::EndProfiling{}).status());
    }
    return TakeTurns(sides_, workers, rounds,
                     [&](std::size_t side, Worker& worker, std::uint64_t /*round*/) {
                       return IsMixed(side) ? Status() : Keep(side, worker.Ask(worker::RunMany{2}));
                     });
  }

  // Calibrating takes the worker's model away.
  Result<Observed> Observe(std::size_t side, std::optional<Calibration>& calibration) {
    const Setup& setup = *sides_[side]->setup;
    const ProfiledWorker& profiled = *workers_[side];
    OPMETER_ASSIGN(Profile profile,
                   CollectProfile(WorkerOf(side), profiled.side.loaded, profiled.folder.path()));
    OPMETER_TRY(LinkProfile(setup, profiled, profile));
    if (!calibration) {
      OPMETER_ASSIGN(calibration, Calibrate(setup, WorkerOf(side)));
    }
    WorkerOf(side).Pause();
    DescribeSource(setup, profiled.side.loaded, sides_[side]->samples[sides_[side]->typical],
                   profile);
    // Each operator is scaled to the mean of these, which one stall would move.
    profile.measurement = {.latencies = {Median(references_[side])},
                           .reference_latencies = references_[side],
                           .calibration = calibration.value_or(Calibration())};
    OPMETER_ASSIGN(Summary summary, Summarise(profile, {.faster_half = true}));
    return Observed{std::move(profile), std::move(summary)};
  }

 private:
  Worker& WorkerOf(std::size_t side) { return workers_[side]->side.worker; }
  bool IsMixed(std::size_t side) const { return workers_[side]->side.loaded.profiles_single_runs; }

  Status Start(std::size_t side) {
    OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(*sides_[side]->setup));
    workers_[side] = std::make_unique<ProfiledWorker>(std::move(profiled));
    OPMETER_TRY(WorkerOf(side)
                    .Ask(worker::SetInputs{sides_[side]->samples[sides_[side]->typical].tensors})
                    .status());
    OPMETER_TRY(WorkerOf(side).Ask(worker::RunMany{1}).status());
    return PinAndPause(WorkerOf(side), pair_, CanPin(sides_, 1));
  }

  Status Keep(std::size_t side, Result<worker::Timings> timings) {
    if (timings.ok()) references_[side].push_back(timings->latencies.back());
    return std::move(timings).status();
  }

  Both<const Contender*> sides_;
  std::size_t pair_;
  Both<std::unique_ptr<ProfiledWorker>> workers_;
  Both<std::vector<Nanos>> references_;
};

}  // namespace

Result<Race> RunRace(const Both<const Contender*>& sides, const RaceRequest& request) {
  const Plan plan = MakePlan(sides, request);
  Race race;
  OPMETER_TRY(
      RepeatPairs(request.budget, request.fewest_pairs, request.progress,
                  [&](std::size_t /*pair*/) { return TimePair(sides, request, plan, race); }));
  return race;
}

Result<Both<std::vector<Observed>>> ProfileInTurns(const Both<const Contender*>& sides,
                                                   Nanos budget,
                                                   const std::function<void(double)>& progress) {
  const Nanos round = 4 * (sides[0]->latency + sides[1]->latency);
  const std::uint64_t rounds = Fit(budget / (2 * kFewestProcesses), round, 2, 12);
  Both<std::vector<Observed>> processes;
  // Two measurements of one runtime's costs would differ, and every short operator with them.
  Both<std::optional<Calibration>> calibrations;
  const bool is_one_runtime = sides[0]->setup->config.library == sides[1]->setup->config.library;
  const auto one_pair = [&](std::size_t number) -> Status {
    ProfiledPair pair(sides, number);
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
