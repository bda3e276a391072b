#include "runner/calibration.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "graph/onnx/idle_model.h"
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

Result<IdleTimes> TimeIdleModel(Worker& worker, const std::string& library,
                                std::optional<int> threads, int operators) {
  OPMETER_ASSIGN(const TempDir models, TempDir::Create());
  OPMETER_ASSIGN(const TempDir profiles, TempDir::Create());
  const SessionConfig config{.library = library,
                             .model = models.path() / "idle.onnx",
                             .threads = threads,
                             .optimisation = Optimisation::kDisable,
                             .profile_folder = profiles.path()};
  OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(config.model));
  OPMETER_TRY(file.Write(onnx::IdleModel(operators)));
  OPMETER_TRY(file.Commit());
  OPMETER_ASSIGN(const worker::Loaded loaded, worker.Ask(worker::Load{config}));
  const Tensor one{
      std::string(onnx::kIdleModelInput), ElementType::kFloat32, {1}, std::string(4, '\0')};
  OPMETER_TRY(worker.Ask(worker::SetInputs{{one}}).status());
  OPMETER_ASSIGN(const Sample sample,
                 TakeSample(worker, loaded, profiles.path(), {100ms, 8, 24}, [](double) {}));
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

Result<Calibration> Calibrate(Worker& worker, const SessionConfig& config) {
  constexpr int kFew = 2;
  constexpr int kMany = 202;
  OPMETER_ASSIGN(const IdleTimes few, TimeIdleModel(worker, config.library, config.threads, kFew));
  OPMETER_ASSIGN(const IdleTimes many,
                 TimeIdleModel(worker, config.library, config.threads, kMany));
  const auto whole = [](MeanNanos time) {
    return std::max(std::chrono::round<Nanos>(time), Nanos(0));
  };
  const MeanNanos each = (many.run - few.run) / (kMany - kFew);
  return Calibration{whole(few.run - kFew * each), whole(each), whole(many.profiled_operator),
                     whole(few.profiled_first - many.profiled_operator)};
}

}  // namespace opmeter
