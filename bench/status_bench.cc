// What a successful Status costs, beside an int that is returned and tested.
#include <benchmark/benchmark.h>

#include "base/result.h"

namespace {

[[gnu::noinline]] int WorkWithCode(int value) { return value < 0 ? 1 : 0; }

[[gnu::noinline]] opmeter::Status WorkWithStatus(int value) {
  return value < 0 ? opmeter::BadInput("negative") : opmeter::Status();
}

void ReturnCode(benchmark::State& state) {
  int value = 1;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(value);
    benchmark::DoNotOptimize(WorkWithCode(value) == 0);
  }
}
BENCHMARK(ReturnCode);

void ReturnStatus(benchmark::State& state) {
  int value = 1;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(value);
    benchmark::DoNotOptimize(WorkWithStatus(value).ok());
  }
}
BENCHMARK(ReturnStatus);

}  // namespace
