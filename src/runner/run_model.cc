#include "runner/run_model.h"

#include <fmt/format.h>

#include <array>

#include "runner/conditions.h"
#include "runner/machine.h"
#include "runner/mix.h"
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

// The flags that reproduce this run, without their leading "--".
std::vector<Setting> FlagsOf(const SessionConfig& session, const WorkloadRequest& workload) {
  const InputRequest& inputs = workload.inputs;
  constexpr std::array kLevels = {"disable", "basic", "extended", "all"};
  std::vector<Setting> flags;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) flags.push_back({name, value});
  };
  for (const auto& [name, size] : inputs.dimensions) add("dim", fmt::format("{}={}", name, size));
  for (const auto& [name, shape] : inputs.shapes) add("shape", name + "=" + FormatShape(shape));
  for (const InputFile& file : inputs.files)
    add("input", (file.name.empty() ? "" : file.name + "=") + std::string(file.path));
  add("inputs", workload.samples);
  add("like", workload.like);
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
  Job(const RunRequest& request, const Setup& setup, const Workload& workload)
      : request_(request), setup_(setup), workload_(workload) {}

  Result<Profile> Run(std::vector<Setting> flags) {
    OPMETER_ASSIGN(Measurement measurement, Measure());
    Inputs& first = inputs_.front();
    if (request_.on_outputs) {
      // A model may keep state, so these are of a first run.
      OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
      OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                     ComputeOutputs(side.worker, first.tensors, first.warnings));
      OPMETER_TRY(request_.on_outputs(outputs));
    }
    const bool is_mix = measurement.is_mix();
    std::vector<std::vector<Tensor>> cases;
    for (const std::size_t place : to_profile_) cases.push_back(std::move(inputs_[place].tensors));
    OPMETER_ASSIGN(Profile profile,
                   ProfileOperators(setup_, cases, std::move(measurement), request_.progress));
    DescribeSource(setup_, loaded_, inputs_[to_profile_[to_profile_.size() / 2]], profile);
    DescribeWorkload(workload_, profile);
    profile.warnings.insert(profile.warnings.end(), warnings_.begin(), warnings_.end());
    profile.source.flags = std::move(flags);
    MaskSecrets(profile.source);
    // These two are of one set of shapes.
    if (is_mix) return profile;
    AddOneThreadTimes(LikeWorkload(request_.session, workload_), request_.worker, cases[0],
                      profile);
    AddRoof(profile, request_.progress);
    return profile;
  }

 private:
  // Makes each case's inputs and runs it once. Gives the very first run.
  Result<worker::Timings> RunEachOnce(LoadedWorker& side) {
    const std::uint64_t room = AvailableMemory() / 4;
    std::uint64_t bytes = 0;
    worker::Timings first;
    for (const Case& one : workload_.cases) {
      request_.progress("first run", static_cast<double>(inputs_.size()) /
                                         static_cast<double>(workload_.cases.size()));
      OPMETER_ASSIGN(Inputs inputs, MakeInputs(loaded_.inputs, setup_.model, one.inputs));
      for (const Tensor& tensor : inputs.tensors) bytes += tensor.bytes.size();
      if (!inputs_.empty() && bytes > room)
        return TooLarge("the samples are too large for memory; give fewer");
      OPMETER_ASSIGN(worker::Timings timings, RunFirst(setup_, side, one.inputs, inputs));
      if (inputs_.empty()) first = std::move(timings);
      inputs_.push_back(std::move(inputs));
    }
    return first;
  }

  Result<Measurement> Measure() {
    request_.progress("loading", 0);
    OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
    loaded_ = side.loaded;
    OPMETER_ASSIGN(const worker::Timings first, RunEachOnce(side));

    const bool is_mix = inputs_.size() > 1;
    MixRunner mix(side.worker, workload_, inputs_);
    const auto run = [&](worker::RunMany batch) {
      return is_mix ? mix.Run(batch) : side.worker.Ask(batch);
    };
    const ConditionsWatch watch(side.worker.pid());
    OPMETER_ASSIGN(Measurement measurement,
                   MeasureLatency(first, request_.budget, run, request_.progress));
    measurement.conditions = watch.SoFar(loaded_.threads_started + 1);
    measurement.load = loaded_.load_time;
    measurement.peak_memory_bytes = MemoryOf(side.worker.pid()).peak;
    for (const ChosenCase& choice : mix.ChooseCases()) {
      to_profile_.push_back(choice.place);
      measurement.cases.push_back(choice.shares);
    }
    if (to_profile_.empty()) to_profile_ = {0};
    constexpr std::size_t kManyCycles = 20;
    const std::size_t runs = measurement.latencies.size();
    if (const std::size_t cycle = mix.cycle_length();
        runs % cycle != 0 && runs < kManyCycles * cycle) {
      warnings_.push_back(
          {"rough_mix",
           fmt::format("{} runs do not hold the inputs in proportion; give --runs a multiple of {}",
                       runs, cycle)});
    }
    return measurement;
  }

  const RunRequest& request_;
  const Setup& setup_;
  const Workload& workload_;
  worker::Loaded loaded_;
  std::vector<Inputs> inputs_;  // Of each case.
  std::vector<std::size_t> to_profile_;
  std::vector<Warning> warnings_;
};

}  // namespace

Status RunModel(const RunRequest& request, std::vector<Profile>& profiles) {
  OPMETER_ASSIGN(const std::vector<Dimensions> sweep, Combinations(request));
  std::optional<Setup> setup;
  for (const Dimensions& sizes : sweep) {
    WorkloadRequest wanted = request.workload;
    wanted.inputs.dimensions = sizes;
    OPMETER_ASSIGN(const Workload workload, MakeWorkload(wanted, request.session.model));
    if (!setup) {
      OPMETER_ASSIGN(setup, Prepare(LikeWorkload(request.session, workload), request.worker));
    }
    std::string context = request.session.model;
    for (const auto& [name, size] : sizes) context += fmt::format(" --dim {}={}", name, size);
    OPMETER_ASSIGN(
        Profile profile,
        Job(request, *setup, workload).Run(FlagsOf(request.session, wanted)).WithContext(context));
    profiles.push_back(std::move(profile));
  }
  return {};
}

}  // namespace opmeter
