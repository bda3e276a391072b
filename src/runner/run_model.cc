#include "runner/run_model.h"

#include <fmt/format.h>

#include <array>

#include "runner/conditions.h"
#include "runner/machine.h"
#include "runner/operator_profile.h"
#include "runner/roof/roof.h"
#include "runner/scaling.h"

namespace opmeter {
namespace {

using Dimensions = std::map<std::string, std::int64_t>;

Result<std::vector<Dimensions>> Combinations(const RunRequest& request) {
  std::vector<Dimensions> all(1);
  for (const auto& [name, sizes] : request.sweep) {
    if (all.size() * sizes.size() > kMaxSweep) {
      return TooLarge(fmt::format("--dim gives more than {} combinations", kMaxSweep));
    }
    std::vector<Dimensions> longer;
    for (const Dimensions& chosen : all) {
      for (const std::int64_t size : sizes) longer.emplace_back(chosen)[name] = size;
    }
    all = std::move(longer);
  }
  return all;
}

// Those that would ask for the same again, less their dashes.
std::vector<Setting> FlagsOf(const SessionConfig& session, const InputRequest& inputs) {
  constexpr std::array kLevels = {"disable", "basic", "extended", "all"};
  std::vector<Setting> flags;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) flags.push_back({name, value});
  };
  for (const auto& [name, size] : inputs.dimensions) add("dim", fmt::format("{}={}", name, size));
  for (const auto& [name, shape] : inputs.shapes) add("shape", name + "=" + FormatShape(shape));
  for (const InputFile& file : inputs.files)
    add("input", (file.name.empty() ? "" : file.name + "=") + std::string(file.path));
  if (inputs.seed != 0) add("seed", std::to_string(inputs.seed));
  add("signature", session.signature);
  for (const std::string& name : session.output_names) add("output-name", name);
  if (session.threads) add("threads", std::to_string(*session.threads));
  if (session.optimisation)
    add("opt-level", kLevels[static_cast<std::size_t>(*session.optimisation)]);
  if (session.xnnpack) add("xnnpack", *session.xnnpack ? "on" : "off");
  add("backend", session.backend);
  for (const auto& [key, value] : session.backend_options)
    add("backend-option", fmt::format("{}={}", key, value));
  add("backend-lib", session.backend_library);
  for (const auto& [key, value] : session.entries)
    add("session-config", fmt::format("{}={}", key, value));
  for (const std::string& path : session.custom_op_libraries) add("custom-ops", path);
  add("runtime-lib", session.library);
  return flags;
}

class Job {
 public:
  Job(const RunRequest& request, const Setup& setup, const Dimensions& sizes)
      : request_(request), setup_(setup), wanted_(request.inputs) {
    wanted_.dimensions = sizes;
  }

  Result<Profile> Run() {
    OPMETER_ASSIGN(Measurement measurement, Measure());
    if (request_.on_outputs) {
      // A model may keep state, so these are of a first run.
      OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
      OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                     ComputeOutputs(side.worker, inputs_.tensors, inputs_.warnings));
      OPMETER_TRY(request_.on_outputs(outputs));
    }
    OPMETER_ASSIGN(Profile profile, ProfileOperators(setup_, inputs_.tensors,
                                                     std::move(measurement), request_.progress));
    DescribeSource(setup_, loaded_, inputs_, profile);
    profile.source.flags = FlagsOf(request_.session, wanted_);
    AddOneThreadTimes(request_.session, request_.worker, std::move(inputs_.tensors), profile);
    AddRoof(profile, request_.progress);
    return profile;
  }

 private:
  Result<Measurement> Measure() {
    request_.progress("loading", 0);
    OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
    loaded_ = side.loaded;
    OPMETER_ASSIGN(inputs_, MakeInputs(loaded_.inputs, setup_.model, wanted_));
    request_.progress("first run", 0);
    OPMETER_ASSIGN(const worker::Timings first, RunFirst(setup_, side, wanted_, inputs_));

    const auto run = [&](worker::RunMany batch) { return side.worker.Ask(batch); };
    const ConditionsWatch watch(side.worker.pid());
    OPMETER_ASSIGN(Measurement measurement,
                   MeasureLatency(first, request_.budget, run, request_.progress));
    measurement.conditions = watch.SoFar(loaded_.threads_started + 1);
    measurement.load = loaded_.load_time;
    measurement.peak_memory_bytes = MemoryOf(side.worker.pid()).peak;
    return measurement;
  }

  const RunRequest& request_;
  const Setup& setup_;
  InputRequest wanted_;
  worker::Loaded loaded_;
  Inputs inputs_;
};

}  // namespace

Status RunModel(const RunRequest& request, std::vector<Profile>& profiles) {
  OPMETER_ASSIGN(const std::vector<Dimensions> sweep, Combinations(request));
  OPMETER_ASSIGN(const Setup setup, Prepare(request.session, request.worker));
  for (const Dimensions& sizes : sweep) {
    std::string context = request.session.model;
    for (const auto& [name, size] : sizes) context += fmt::format(" --dim {}={}", name, size);
    OPMETER_ASSIGN(Profile profile, Job(request, setup, sizes).Run().WithContext(context));
    profiles.push_back(std::move(profile));
  }
  return {};
}

}  // namespace opmeter
