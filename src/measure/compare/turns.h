#pragma once

#include <algorithm>
#include <functional>
#include <random>

#include "measure/compare/contenders.h"

// How two sides' workers share the machine, for timing and for profiling alike.
namespace opmeter {

// How many things of this length fit in the time.
inline std::uint64_t HowMany(Nanos time, Nanos each, std::uint64_t least, std::uint64_t most) {
  return std::clamp<std::uint64_t>(std::max(time, Nanos(0)) / std::max(each, Nanos(1)), least,
                                   most);
}

// Whether one agent runs both sides, so that they can take turns.
inline bool ShareMachine(const Both<const Contender*>& sides) {
  return &sides[0]->setup->target() == &sides[1]->setup->target();
}

// Has `turn` add the steps of each side and round, in an order that is balanced over each two
// rounds.
void AddTurns(Script& script, const Both<const Contender*>& sides, const Both<Worker*>& workers,
              std::uint64_t rounds, auto turn) {
  std::mt19937 random(std::random_device{}());
  std::size_t first = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    first = round % 2 == 0 ? random() % 2 : 1 - first;
    for (const std::size_t side : {first, 1 - first}) {
      script.SetContext(sides[side]->name);
      turn(side, *workers[side], round);
      script.Pause(*workers[side]);
    }
  }
}

// Both sides are pinned, or neither. Pinning gives two machines nothing in common.
inline bool CanPin(const Both<const Contender*>& sides, std::uint32_t callers) {
  return callers == 1 && ShareMachine(sides) &&
         std::max(sides[0]->loaded.threads_started, sides[1]->loaded.threads_started) <
             sides[0]->setup->machine().cores;
}

inline void PinAndPause(Script& script, Worker& worker, std::size_t pair, bool pins) {
  if (pins) script.Ask(worker, agent::Pin{static_cast<std::uint32_t>(pair)});
  script.Pause(worker);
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

}  // namespace opmeter
