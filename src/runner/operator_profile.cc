#include "runner/operator_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/model_file.h"
#include "runner/calibration.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

Result<ProfiledWorker> Open(const Setup& setup, bool save_graph) {
  OPMETER_ASSIGN(TempDir profiles, TempDir::Create());
  OPMETER_ASSIGN(const TempDir graphs, TempDir::Create());
  SessionConfig config = setup.config;
  config.profile_folder = profiles.path();
  if (save_graph) config.graph_file = graphs.path() / "graph.onnx";
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, config));
  ProfiledWorker worker{std::move(profiles), std::move(side)};
  if (save_graph) {
    OPMETER_ASSIGN(worker.executed, ReadModelFile(config.graph_file));
  }
  return worker;
}

}  // namespace

Result<ProfiledWorker> LoadProfiled(const Setup& setup) {
  // A backend that compiles nodes cannot save its graph, and fails the session when asked to.
  if (setup.model.format == ModelFormat::kOnnx) {
    if (Result<ProfiledWorker> worker = Open(setup, true); worker.ok()) return worker;
  }
  return Open(setup, false);
}

Status LinkProfile(const Setup& setup, const ProfiledWorker& worker, Profile& profile) {
  setup.driver->link(profile, setup.model, worker.executed ? &worker.executed->graph : nullptr);
  const std::string& backend = setup.config.backend;
  const auto is_on_it = [&](const Operator& op) {
    const bool is_fallback =
        op.backend == "CPU" || (op.backend == "XNNPACK" && backend != "xnnpack");
    return !is_fallback && op.link != Link::kInserted;
  };
  if (backend.empty() || backend == "cpu" || std::ranges::any_of(profile.operators, is_on_it))
    return {};
  return Unsupported(fmt::format(
      "--backend {} took no node of this model; --verbose shows what the runtime says", backend));
}

Result<Profile> ProfileOperators(const Setup& setup, std::span<const std::vector<Tensor>> cases,
                                 Measurement measurement, const ProgressReport& progress) {
  constexpr Effort kEffort = {2s, 3, 200};
  const auto report = [&](double done) { progress("profiling operators", done); };
  report(0);
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(setup));
  auto& [worker, loaded] = profiled.side;
  std::vector<InputFacts> shapes(cases.back().size());
  std::ranges::transform(cases.back(), shapes.begin(), [](const Tensor& input) {
    return InputFacts{.name = input.name, .shape = input.shape};
  });
  OPMETER_ASSIGN(Sample sample,
                 TakeSample(worker, loaded, profiled.folder.path(), cases, kEffort, report));
  // LiteRT's events have no shapes, so linking works them out from these.
  sample.profile.source.inputs = std::move(shapes);
  OPMETER_TRY(LinkProfile(setup, profiled, sample.profile));
  OPMETER_ASSIGN(measurement.calibration,
                 Calibrate(setup, worker).WithContext("cannot measure the profiler's cost"));
  if (!measurement.is_mix()) measurement.reference_latencies = sample.cases[0].reference_latencies;
  for (std::size_t i = 0; i < measurement.cases.size(); ++i) {
    ProfiledCase& one = measurement.cases[i];
    one = {sample.cases[i].first_run, sample.cases[i].runs, one.time_share, one.run_share,
           std::move(sample.cases[i].reference_latencies)};
  }
  sample.profile.measurement = std::move(measurement);
  return std::move(sample.profile);
}

}  // namespace opmeter
