#include "measure/operator_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/disturbance.h"
#include "core/profile/statistics.h"
#include "measure/calibration.h"
#include "measure/latency.h"
#include "measure/sampling.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

Result<ProfiledWorker> Open(const Setup& setup, const agent::Load& load) {
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, load));
  ProfiledWorker worker{std::move(side)};
  if (load.saves_graph) {
    OPMETER_ASSIGN(worker.executed,
                   setup.driver->models.read(std::exchange(worker.side.loaded.executed_graph, {})));
  }
  return worker;
}

struct ProfiledOnce {
  ProfiledWorker worker;
  Profile profile;
};

Result<ProfiledOnce> ProfileOnce(const Setup& setup, std::span<const std::vector<Tensor>> cases,
                                 Measurement measurement,
                                 const std::function<void(double)>& progress) {
  const bool is_long = setup.config().decoder && Median(measurement.latencies) > kLongStep;
  const Effort effort = {2s, is_long ? 1U : 3U, 200};
  progress(0);
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(setup));
  OPMETER_ASSIGN(Sample sample, TakeSample(*setup.driver, profiled.side, cases, effort, progress));
  profiled.side.worker.Pause();
  if (!measurement.is_mix()) measurement.reference_latencies = sample.cases[0].reference_latencies;
  for (std::size_t i = 0; i < measurement.cases.size(); ++i) {
    ProfiledCase& one = measurement.cases[i];
    one = {sample.cases[i].first_run, sample.cases[i].runs, one.time_share, one.run_share,
           std::move(sample.cases[i].reference_latencies)};
  }
  sample.profile.measurement = std::move(measurement);
  return ProfiledOnce{std::move(profiled), std::move(sample.profile)};
}

}  // namespace

Result<ProfiledWorker> LoadProfiled(const Setup& setup) {
  agent::Load load = setup.load;
  load.can_profile = true;
  const auto prepare = setup.driver->prepare_profiling;
  load.saves_graph = prepare != nullptr && prepare(load.config.options);
  if (load.saves_graph) {
    // Any backend may compile nodes, and a small TMPDIR has no room for the weights.
    if (Result<ProfiledWorker> worker = Open(setup, load); worker.ok()) return worker;
    load.saves_graph = false;
  }
  return Open(setup, load);
}

Status LinkProfile(const Setup& setup, const ProfiledWorker& worker, const Inputs& inputs,
                   Profile& profile) {
  // LiteRT's events have no shapes, so linking works them out from these.
  profile.source.inputs = inputs.facts;
  profile.source.step = inputs.step;
  setup.driver->link(profile, setup.model, worker.executed ? &worker.executed->graph : nullptr);
  const std::string backend = setup.options().Text(kBackendName);
  const auto is_on_it = [&](const Operator& op) {
    const auto own_test = setup.driver->is_fallback;
    const bool is_fallback =
        op.backend == "CPU" || (own_test != nullptr && own_test(op.backend, backend));
    return !is_fallback && op.link != Link::kInserted;
  };
  if (backend == "cpu" || std::ranges::any_of(profile.operators, is_on_it)) return {};
  return Unsupported(fmt::format(
      "--backend {} took no node of this model; --verbose shows the runtime's log", backend));
}

Result<Profile> ProfileOperators(const Setup& setup, std::span<const Inputs> cases,
                                 const Measurement& measurement, const ProgressReport& progress) {
  std::vector<std::vector<Tensor>> tensors(cases.size());
  std::ranges::transform(cases, tensors.begin(), &Inputs::tensors);
  const auto attempt = [&](const char* stage) {
    return ProfileOnce(setup, tensors, measurement, [&](double done) { progress(stage, done); });
  };
  OPMETER_ASSIGN(ProfiledOnce first, attempt("profiling operators"));
  std::optional<ProfiledOnce> last(std::move(first));
  Profile profile = std::move(last->profile);
  if (const double disturbance = DisturbanceOf(profile); disturbance > kMostDisturbance) {
    last.reset();
    OPMETER_ASSIGN(ProfiledOnce second, attempt("profiling again"));
    last.emplace(std::move(second));
    if (DisturbanceOf(last->profile) < disturbance) profile = std::move(last->profile);
  }
  OPMETER_TRY(LinkProfile(setup, last->worker, cases.back(), profile));
  OPMETER_ASSIGN(
      const Calibration calibration,
      Calibrate(setup, last->worker.side).WithContext("cannot measure the profiler's cost"));
  if (profile.measurement) profile.measurement->calibration = calibration;
  return profile;
}

}  // namespace opmeter
