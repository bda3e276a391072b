#include "runner/calibration.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "io/atomic_file.h"
#include "io/temp_dir.h"
#include "runner/sampling.h"
#include "runner/schedule.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

struct IdleTimes {
  MeanNanos run;
  MeanNanos profiled_operator;
  MeanNanos profiled_first;
};

Result<IdleTimes> TimeIdleModel(const Setup& setup, Worker& worker, int operators) {
  OPMETER_ASSIGN(const TempDir models, TempDir::Create());
  OPMETER_ASSIGN(const TempDir profiles, TempDir::Create());
  auto [bytes, config] = setup.driver->idle_model(setup.config, operators);
  config.runtime = setup.config.runtime;
  config.library = setup.config.library;
  config.model = models.path() / "idle";
  config.profile_folder = profiles.path();
  OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(config.model));
  OPMETER_TRY(file.Write(bytes));
  OPMETER_TRY(file.Commit());
  OPMETER_ASSIGN(const worker::Loaded loaded, worker.Ask(worker::Load{config}));
  const Tensor one{loaded.inputs.at(0).name, ElementType::kFloat32, {1}, std::string(4, '\0')};
  const std::vector<Tensor> inputs = {one};
  OPMETER_ASSIGN(const Sample sample, TakeSample(worker, loaded, profiles.path(), {&inputs, 1},
                                                 {100ms, 8, 24}, [](double) {}));
  OPMETER_ASSIGN(const worker::Timings timings, worker.Ask(worker::RunMany{kMaxRuns, 30ms}));

  std::vector<Nanos> sums(sample.profile.runs.size());
  std::vector<Nanos> firsts;
  for (const Span& span : sample.profile.spans) {
    sums[static_cast<std::size_t>(span.run)] += span.duration;
    if (span.op == OpId{0}) firsts.push_back(span.duration);
  }
  return IdleTimes{MeanOfMiddleHalf(timings.latencies), MeanOfMiddleHalf(sums) / operators,
                   MeanOfMiddleHalf(firsts)};
}

}  // namespace

Result<Calibration> Calibrate(const Setup& setup, Worker& worker) {
  constexpr int kFew = 2;
  constexpr int kMany = 202;
  if (setup.driver->idle_model == nullptr) return Calibration();
  OPMETER_ASSIGN(const IdleTimes few, TimeIdleModel(setup, worker, kFew));
  OPMETER_ASSIGN(const IdleTimes many, TimeIdleModel(setup, worker, kMany));
  const auto whole = [](MeanNanos time) {
    return std::max(std::chrono::round<Nanos>(time), Nanos(0));
  };
  const MeanNanos each = (many.run - few.run) / (kMany - kFew);
  return Calibration{whole(few.run - kFew * each), whole(each), whole(many.profiled_operator),
                     whole(few.profiled_first - many.profiled_operator)};
}

}  // namespace opmeter
