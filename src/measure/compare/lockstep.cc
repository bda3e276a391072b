#include "measure/compare/lockstep.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/profile/statistics.h"
#include "measure/compare/turns.h"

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

bool IsTail(Metric metric) { return metric == Metric::kP90 || metric == Metric::kP99; }

// From the agent to a worker, for planning.
Nanos RoughTimeToSend(const Inputs& inputs) {
  constexpr Nanos kPerByte = 1ns;
  Nanos time = 50us;
  for (const Tensor& tensor : inputs.tensors) time += std::ssize(tensor.bytes) * kPerByte;
  return time;
}

// The peak memory is that of the whole workload, and the turns may miss a rare large sample. A
// runtime may plan its memory from a size's first run, and take that plan up in the second.
std::uint64_t RunsOfLargest(const Contender& side) {
  const auto size = [&](std::size_t place) { return CountElements(side.samples[place]); };
  return size(side.largest) > size(side.typical) ? 2 : 0;
}

// What a process takes before and after its timed runs.
Nanos Overhead(const Contender& side) {
  return side.start_up + static_cast<int>(RunsOfLargest(side)) * side.latencies[side.largest];
}

// The expected cost of one timed run. A tail's runs follow the whole mix, so they cost its mean.
// The typical sample is chosen by share of time, and can be a rare case that is far slower.
Nanos CostOfRun(const Contender& side, Metric metric) {
  if (!IsTail(metric)) return side.latency;
  const std::vector<std::size_t> cycle = side.workload->Cycle();
  Nanos sum{};
  for (const std::size_t place : cycle) {
    sum += side.latencies[place];
    if (side.samples.size() == 1) continue;
    sum += RoughTimeToSend(side.samples[place]);
    if (side.latencies[place] < agent::SetInputs::kLongestWithLeadIn) sum += side.latencies[place];
  }
  return sum / std::ssize(cycle);
}

// 1.5 times the runs that a verdict needs in each process.
std::uint64_t AmpleRuns(Metric metric) { return FewestRuns(metric) * 3 / 2; }

Plan MakePlan(const Both<const Contender*>& sides, const RaceRequest& request) {
  constexpr int kWantedPairs = 10;
  const Nanos a = CostOfRun(*sides[0], request.metric);
  const Nanos b = CostOfRun(*sides[1], request.metric);
  const Nanos shortest = std::min(a, b);
  const Nanos both = (a + b) * request.callers;
  const Nanos start_up = Overhead(*sides[0]) + Overhead(*sides[1]);
  const std::uint64_t brief = HowMany(500us, shortest, 1, 50);
  if (request.metric == Metric::kMedian && request.callers == 1 && ShareMachine(sides)) {
    // What it costs to resume is the same on both sides only if as many threads must wake.
    const bool alike = sides[0]->loaded.threads_started == sides[1]->loaded.threads_started;
    Plan plan{shortest > kLongRun ? 0 : std::max(brief, alike ? 1 : kSettlingRuns), brief};
    plan.rounds = HowMany(request.budget / kWantedPairs - start_up,
                          both * (plan.untimed + plan.timed), 4, 25);
    return plan;
  }
  // A tail or a rate is of consecutive runs, so these turns are longer. So are those on two
  // machines, which differ in what it costs to resume.
  const std::uint64_t wanted =
      std::max<std::uint64_t>(AmpleRuns(request.metric), 60 * brief) / request.callers + 1;
  // However short the budget, a pair is not started only to be timed for less than that took.
  const Nanos per_pair = request.budget / static_cast<std::int64_t>(request.fewest_pairs);
  const Nanos time = std::max((per_pair - start_up) * 5 / 6, start_up);
  const std::uint64_t runs = HowMany(time, both, 4, wanted);
  Plan plan{shortest > kLongRun ? 1 : std::max(brief, request.callers > 1 ? 2 : kSettlingRuns)};
  plan.rounds = std::clamp<std::uint64_t>(runs / (6 * plan.untimed), 2, 25);
  plan.timed = (runs + plan.rounds - 1) / plan.rounds;
  if (std::cmp_greater(request.callers, std::min(sides[0]->setup->machine().cores,
                                                 sides[1]->setup->machine().cores))) {
    // Otherwise the first callers to get a core would make all of a turn's runs.
    constexpr Nanos kTimeSlices = 12ms;
    plan.timed = HowMany(kTimeSlices, shortest, plan.timed, UINT32_MAX);
    plan.untimed = std::max(plan.untimed, plan.timed / 3);
    plan.rounds = std::clamp<std::uint64_t>(runs / plan.timed, 2, 25);
  }
  return plan;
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

std::uint64_t RunsAlone(const Contender& side) {
  // The CPU time of these runs must be good to a tenth.
  const std::uint64_t fewest =
      HowMany(10 * side.setup->machine().cpu_time_step, side.latency, 1, 100'000);
  return std::max(side.latency > kLongRun ? 1 : HowMany(5ms, side.latency, kSettlingRuns, 1000),
                  fewest);
}

Result<LoadedWorker> StartTimed(const Contender& side, std::size_t pair, std::uint32_t callers,
                                bool pins, Measurement& alone) {
  agent::Load load = side.setup->load;
  load.has_many_callers = callers > 1;
  OPMETER_ASSIGN(LoadedWorker started, Load(*side.setup, std::move(load)));
  Worker& worker = started.worker;
  const std::uint64_t runs = RunsAlone(side);
  agent::Timings first;
  agent::Timings steady;
  Script script;
  script.SetInputs(worker, side.samples[side.typical].tensors);
  script.Ask(worker, agent::RunMany{1}, [&](agent::Timings run) { first = std::move(run); });
  if (runs > 1 || callers > 1)
    script.Ask(worker,
               agent::RunMany{runs * callers, Nanos::max(), callers, worker.time_to_wake()});
  script.Ask(worker, agent::RunMany{runs * callers, Nanos::max(), callers},
             [&](agent::Timings many) { steady = std::move(many); });
  PinAndPause(script, worker, pair, pins);
  OPMETER_TRY(std::move(script).Run());
  alone = {.load = started.loaded.load_time,
           .first_run = first.latencies[0],
           .warmup_runs = 1 + runs,
           .cpu_per_run = steady.cpu_time / std::ssize(steady.latencies)};
  alone.latencies = std::move(steady.latencies);
  return started;
}

// Appends the latencies from one turn that count towards the metric.
void KeepTurn(const agent::Timings& turn, const RaceRequest& request, const Plan& plan, Draw draw,
              std::vector<Nanos>& kept) {
  const auto timed = std::span(turn.latencies)
                         .subspan(plan.untimed * request.callers, plan.timed * request.callers);
  if (request.metric == Metric::kMean) {
    // What a run takes if all callers are always at work, which is the inverse of the rate.
    kept.push_back(std::chrono::round<Nanos>(
        draw.to_mean * (turn.wall_time * request.callers / std::ssize(turn.latencies))));
  } else if (request.metric == Metric::kMedian) {
    kept.push_back(Median(timed));
  } else {
    kept.insert(kept.end(), timed.begin(), timed.end());
  }
}

// Times one pair of processes, and adds it to `race` only if both finish.
Status TimePair(const Both<const Contender*>& sides, const RaceRequest& request, const Plan& plan,
                Race& race) {
  const std::size_t pair = race.pairs.size();
  Both<std::optional<LoadedWorker>> started;
  Both<Worker*> workers{};
  Both<Measurement> alone;
  for (const std::size_t side : {pair % 2, 1 - pair % 2}) {
    OPMETER_ASSIGN(LoadedWorker one, StartTimed(*sides[side], pair, request.callers,
                                                CanPin(sides, request.callers), alone[side])
                                         .WithContext(sides[side]->name));
    workers[side] = &started[side].emplace(std::move(one)).worker;
  }
  // A tail is of the whole mix, so its turns go through the cycle. Other turns are of one case.
  const Workload& workload = *sides[0]->workload;
  const bool goes_round =
      workload.cases.size() > 1 && request.callers == 1 && IsTail(request.metric);
  const std::vector<std::size_t> cycle = workload.Cycle();
  // The last runs of several callers are left out too, since fewer callers are then at work.
  const std::uint64_t count = (plan.untimed + plan.timed + 1) * request.callers - 1;
  PairedRuns runs;
  Both<Nanos> in_turns{};
  Both<agent::Counters> before;
  Both<agent::Counters> after;
  Script script;
  for (const std::size_t side : {0, 1}) script.ReadCounters(*workers[side], before[side]);
  AddTurns(script, sides, workers, plan.rounds,
           [&](std::size_t side, Worker& worker, std::uint64_t own_round) {
             const std::uint64_t round = pair * plan.rounds + own_round;
             const Draw draw = DrawCase(workload, request.metric, round);
             const auto keep = [&, side, draw](const agent::Timings& turn) {
               in_turns[side] += turn.wall_time;
               KeepTurn(turn, request, plan, draw, side == 0 ? runs.a : runs.b);
             };
             const std::vector<Inputs>& samples = sides[side]->samples;
             if (goes_round) {
               script.RunEach(worker, InputsInCycle(samples, cycle, round * plan.timed, count),
                              keep);
               return;
             }
             if (samples.size() > 1) script.SetInputs(worker, samples[draw.place].tensors);
             script.Ask(worker, agent::RunMany{count, Nanos::max(), request.callers}, keep);
           });
  for (const std::size_t side : {0, 1}) script.ReadCounters(*workers[side], after[side]);
  Both<agent::Counters> at_end;
  for (const std::size_t side : {0, 1}) {
    const Contender& own = *sides[side];
    if (const std::uint64_t more = RunsOfLargest(own); more > 0) {
      script.SetInputs(*workers[side], own.samples[own.largest].tensors);
      script.Ask(*workers[side], agent::RunMany{more});
    }
    script.ReadCounters(*workers[side], at_end[side]);
  }
  OPMETER_TRY(std::move(script).Run());

  race.pairs.push_back(std::move(runs));
  for (const std::size_t side : {0, 1}) {
    const int threads = sides[side]->loaded.threads_started + 1;
    // Around each turn, the agent keeps a spinning thread from its core for a moment.
    constexpr Nanos kOwnWait = 500us;
    const Nanos waited =
        after[side].conditions.Since(before[side].conditions, threads).queued / threads;
    race.waited[side] += std::max(waited - static_cast<int>(plan.rounds) * kOwnWait, Nanos(0));
    race.in_turns[side] += in_turns[side];
    alone[side].peak_memory_bytes = at_end[side].peak_memory_bytes;
    race.alone[side].push_back(std::move(alone[side]));
    race.processors[side] =
        after[side].processor.Since(pair == 0 ? before[side].processor : race.processors[side]);
    if (request.may_end_early) sides[side]->setup->target().StopGentlyOnSignal();
  }
  return {};
}

}  // namespace

Nanos LeastTimeToRace(const Both<const Contender*>& sides, const RaceRequest& request) {
  const Plan plan = MakePlan(sides, request);
  Nanos pair{};
  for (const Contender* side : sides) {
    const Nanos alone = 2 * RunsAlone(*side) * side->latency;
    const Nanos in_turns =
        plan.rounds * (plan.untimed + plan.timed + 1) * CostOfRun(*side, request.metric);
    pair += Overhead(*side) + request.callers * (alone + in_turns);
  }
  return request.fewest_pairs * pair;
}

Nanos BudgetForEnoughRuns(const Both<const Contender*>& sides, const RaceRequest& request) {
  Nanos pair{};
  for (const Contender* side : sides)
    pair += Overhead(*side) + AmpleRuns(request.metric) * CostOfRun(*side, request.metric);
  return request.fewest_pairs * pair;
}

Result<Race> RunRace(const Both<const Contender*>& sides, const RaceRequest& request) {
  const Plan plan = MakePlan(sides, request);
  Race race;
  Status outcome =
      RepeatPairs(request.budget, request.fewest_pairs, request.progress,
                  [&](std::size_t /*pair*/) { return TimePair(sides, request, plan, race); });
  if (!request.may_end_early || race.pairs.empty() || CheckLinks(sides).ok())
    OPMETER_TRY(std::move(outcome));
  return race;
}

}  // namespace opmeter
