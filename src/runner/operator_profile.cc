#include "runner/operator_profile.h"

#include <algorithm>
#include <numeric>

#include "analysis/operator_times.h"
#include "formats/formats.h"
#include "graph/link/link.h"
#include "graph/model_file.h"
#include "graph/onnx/idle_model.h"
#include "io/atomic_file.h"
#include "io/temp_dir.h"
#include "profile/merge.h"
#include "profile/timeline.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct Effort {
  Nanos time;  // Of runs, profiled and not.
  std::uint64_t fewest_runs;
  std::uint64_t most_runs;
};

struct Sample {
  Profile profile;
  std::vector<Nanos> reference;
};

void Append(std::vector<Nanos>& times, const worker::Timings& more) {
  times.insert(times.end(), more.latencies.begin(), more.latencies.end());
}

// Repeats `batch`, which is given how many runs it may make and gives how many it made.
Status Repeat(const Effort& effort, const std::function<void(double)>& progress, auto batch) {
  const Nanos start = Now();
  std::uint64_t runs = 0;
  while (runs < effort.fewest_runs || (runs < effort.most_runs && Now() - start < effort.time)) {
    progress(MeanNanos(Now() - start) / effort.time);
    OPMETER_ASSIGN(const std::size_t made, batch(effort.most_runs - runs));
    runs += made;
  }
  return {};
}

Result<Profile> ReadFolder(const fs::path& folder) {
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  std::ranges::sort(files);
  Result<std::vector<Profile>> profiles = ReadProfileFiles(files);
  if (!profiles.ok() || profiles->size() != 1) {
    return Status(Code::kFailed, Origin::kRuntime,
                  profiles.ok() ? "it wrote none, or several that differ"
                                : profiles.status().message())
        .WithContext("the runtime's profile cannot be read (is TMPDIR full?)");
  }
  return std::move(profiles->front());
}

void DropFirstRun(Profile& profile) {
  if (profile.runs.size() < 2) return;
  std::erase_if(profile.spans, [](const Span& span) { return span.run == RunId{0}; });
  profile.runs.erase(profile.runs.begin());
  ArrangeTimeline(profile);
}

// Profiled runs, and unprofiled ones of the same session as near to them in time as it allows.
Result<Sample> TakeSample(Worker& worker, const worker::Loaded& loaded, const fs::path& folder,
                          const Effort& effort, const std::function<void(double)>& progress) {
  constexpr Nanos kBatch = 200ms;
  Sample sample;
  OPMETER_TRY(worker.Ask(worker::RunMany{1}).status());
  if (loaded.profiles_single_runs) {
    OPMETER_TRY(Repeat(effort, progress, [&](std::uint64_t most) -> Result<std::size_t> {
      OPMETER_ASSIGN(const auto timings, worker.Ask(worker::ProfileMany{most, kBatch}));
      Append(sample.reference, timings);
      return timings.latencies.size();
    }));
  } else {
    const Effort half = {effort.time / 2, effort.fewest_runs, effort.most_runs};
    const auto run = [&](std::uint64_t most) -> Result<std::size_t> {
      OPMETER_ASSIGN(const auto timings, worker.Ask(worker::RunMany{most, kBatch}));
      Append(sample.reference, timings);
      return timings.latencies.size();
    };
    OPMETER_TRY(Repeat(half, [&](double done) { progress(done / 2); }, run));
    OPMETER_TRY(worker.Ask(worker::EndProfiling{}).status());
    sample.reference.clear();
    OPMETER_TRY(Repeat(half, [&](double done) { progress((1 + done) / 2); }, run));
  }
  OPMETER_ASSIGN(sample.profile, ReadFolder(folder));
  if (!loaded.profiles_single_runs) DropFirstRun(sample.profile);
  // The worker saw every run succeed.
  for (Run& run : sample.profile.runs) run.failed = false;
  return sample;
}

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

struct OpenModel {
  Worker worker;
  worker::Loaded loaded;
  std::optional<Model> executed;
};

Result<OpenModel> Open(SessionConfig config, bool save_graph, const WorkerOptions& options) {
  OPMETER_ASSIGN(const TempDir folder, TempDir::Create());
  if (save_graph) config.graph_file = folder.path() / "graph.onnx";
  OPMETER_ASSIGN(Worker worker, Worker::Start(options));
  OPMETER_ASSIGN(worker::Loaded loaded, worker.Ask(worker::Load{config}));
  OpenModel session{std::move(worker), std::move(loaded)};
  if (save_graph) {
    OPMETER_ASSIGN(session.executed, ReadModelFile(config.graph_file));
  }
  return session;
}

}  // namespace

Result<Profile> ProfileOperators(const SessionConfig& config, const Model& model,
                                 std::vector<Tensor> inputs, Measurement measurement,
                                 const WorkerOptions& options, const ProgressReport& progress) {
  constexpr Effort kEffort = {2s, 3, 200};
  const auto report = [&](double done) { progress("profiling operators", done); };
  report(0);
  OPMETER_ASSIGN(const TempDir folder, TempDir::Create());
  SessionConfig profiled = config;
  profiled.profile_folder = folder.path();
  // A .ort model is optimised already. A backend that compiles nodes cannot save its graph, and
  // fails the session when asked to.
  Result<OpenModel> opened = Open(profiled, !model.is_ort_format, options);
  if (!opened.ok() && !model.is_ort_format) {
    for (const fs::path& stale : fs::directory_iterator(folder.path())) fs::remove(stale);
  }
  OPMETER_ASSIGN(OpenModel session,
                 opened.ok() ? std::move(opened) : Open(profiled, false, options));

  OPMETER_TRY(session.worker.Ask(worker::SetInputs{std::move(inputs)}).status());
  OPMETER_ASSIGN(Sample sample,
                 TakeSample(session.worker, session.loaded, folder.path(), kEffort, report));
  OPMETER_ASSIGN(
      measurement.calibration,
      Calibrate(session.worker, config).WithContext("cannot measure the profiler's cost"));
  measurement.reference_latencies = std::move(sample.reference);
  sample.profile.measurement = std::move(measurement);
  sample.profile.is_sample = false;
  LinkOperators(sample.profile, model.graph, session.executed ? &session.executed->graph : nullptr);
  return std::move(sample.profile);
}

}  // namespace opmeter
