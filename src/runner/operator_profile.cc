#include "runner/operator_profile.h"

#include "graph/link/link.h"
#include "graph/model_file.h"
#include "io/temp_dir.h"
#include "runner/calibration.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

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
  sample.profile.part = Part::kWhole;
  LinkOperators(sample.profile, model.graph, session.executed ? &session.executed->graph : nullptr);
  return std::move(sample.profile);
}

}  // namespace opmeter
