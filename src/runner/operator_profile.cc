#include "runner/operator_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/disturbance.h"
#include "graph/model_file.h"
#include "runner/calibration.h"
#include "runner/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

Result<ProfiledWorker> Open(const Setup& setup, SessionConfig config, bool save_graph) {
  OPMETER_ASSIGN(TempDir profiles, TempDir::Create());
  OPMETER_ASSIGN(const TempDir graphs, TempDir::Create());
  config.profile_folder = profiles.path();
  if (save_graph) config.graph_file = graphs.path() / "graph.onnx";
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, config));
  ProfiledWorker worker{std::move(profiles), std::move(side)};
  if (save_graph) {
    OPMETER_ASSIGN(worker.executed, ReadModelFile(config.graph_file));
  }
  return worker;
}

struct Attempt {
  ProfiledWorker worker;
  Profile profile;
};

Result<Attempt> ProfileOnce(const Setup& setup, std::span<const std::vector<Tensor>> cases,
                            Measurement measurement, const std::function<void(double)>& progress) {
  constexpr Effort kEffort = {2s, 3, 200};
  progress(0);
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(setup));
  auto& [worker, loaded] = profiled.side;
  OPMETER_ASSIGN(Sample sample,
                 TakeSample(worker, loaded, profiled.folder.path(), cases, kEffort, progress));
  worker.Pause();
  if (!measurement.is_mix()) measurement.reference_latencies = sample.cases[0].reference_latencies;
  for (std::size_t i = 0; i < measurement.cases.size(); ++i) {
    ProfiledCase& one = measurement.cases[i];
    one = {sample.cases[i].first_run, sample.cases[i].runs, one.time_share, one.run_share,
           std::move(sample.cases[i].reference_latencies)};
  }
  sample.profile.measurement = std::move(measurement);
  return Attempt{std::move(profiled), std::move(sample.profile)};
}

}  // namespace

Result<ProfiledWorker> LoadProfiled(const Setup& setup) {
  SessionConfig config = setup.config;
  if (setup.driver->prepare_profiling != nullptr && setup.driver->prepare_profiling(config)) {
    // Any backend may compile nodes, and a small TMPDIR has no room for the weights.
    if (Result<ProfiledWorker> worker = Open(setup, config, true); worker.ok()) return worker;
  }
  return Open(setup, config, false);
}

Status LinkProfile(const Setup& setup, const ProfiledWorker& worker, const Inputs& inputs,
                   Profile& profile) {
  // LiteRT's events have no shapes, so linking works them out from these.
  profile.source.inputs = inputs.facts;
  setup.driver->link(profile, setup.model, worker.executed ? &worker.executed->graph : nullptr);
  const std::string& backend = setup.config.backend;
  const auto is_on_it = [&](const Operator& op) {
    const bool is_fallback = op.backend == "CPU" ||
                             (op.backend == "XNNPACK" && backend != "xnnpack") ||
                             (op.backend == "CUDA" && backend == "tensorrt");
    return !is_fallback && op.link != Link::kInserted;
  };
  if (backend.empty() || backend == "cpu" || std::ranges::any_of(profile.operators, is_on_it))
    return {};
  return Unsupported(fmt::format(
      "--backend {} took no node of this model; --verbose shows what the runtime says", backend));
}

Result<Profile> ProfileOperators(const Setup& setup, std::span<const Inputs> cases,
                                 const Measurement& measurement, const ProgressReport& progress) {
  std::vector<std::vector<Tensor>> tensors(cases.size());
  std::ranges::transform(cases, tensors.begin(), &Inputs::tensors);
  const auto attempt = [&](const char* stage) {
    return ProfileOnce(setup, tensors, measurement, [&](double done) { progress(stage, done); });
  };
  OPMETER_ASSIGN(std::optional<Attempt> last, attempt("profiling operators"));
  Profile profile = std::move(last->profile);
  if (const double disturbance = DisturbanceOf(profile); disturbance > kMostDisturbance) {
    last.reset();
    OPMETER_ASSIGN(last, attempt("profiling again"));
    if (DisturbanceOf(last->profile) < disturbance) profile = std::move(last->profile);
  }
  OPMETER_TRY(LinkProfile(setup, last->worker, cases.back(), profile));
  OPMETER_ASSIGN(
      const Calibration calibration,
      Calibrate(setup, last->worker.side.worker).WithContext("cannot measure the profiler's cost"));
  if (profile.measurement) profile.measurement->calibration = calibration;
  return profile;
}

}  // namespace opmeter
