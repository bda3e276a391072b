#include "runner/run_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "graph/model_file.h"
#include "runner/installation.h"
#include "runner/machine.h"
#include "runner/operator_profile.h"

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

// "webgpu" for "WebGpuExecutionProvider".
std::string BackendKey(std::string name) {
  constexpr std::string_view kSuffix = "executionprovider";
  boost::to_lower(name);
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  return name;
}

Result<SessionConfig> LocateLibraries(SessionConfig config) {
  OPMETER_ASSIGN(const RuntimeLocation runtime, FindOnnxRuntime(config.library));
  config.library = runtime.library;
  config.backend = BackendKey(config.backend);
  // The runtime would look for a relative path in its own folder, or in the system's.
  for (std::string& path : config.custom_op_libraries) path = std::filesystem::absolute(path);
  if (!config.backend_library.empty()) {
    config.backend_library = std::filesystem::absolute(config.backend_library);
  } else if (const auto plugin = runtime.plugins.find(config.backend);
             plugin != runtime.plugins.end()) {
    config.backend_library = plugin->second;
  }
  return config;
}

std::vector<Setting> DescribeSettings(const SessionConfig& config, const worker::Loaded& loaded) {
  constexpr std::array kLevels = {"disable", "basic", "extended", "all"};
  const std::string backend = config.backend.empty() ? "cpu" : config.backend;
  // The pool is the threads that it started and the caller's. Other backends start their own too.
  const std::string own_choice =
      backend == "cpu" ? std::to_string(loaded.threads_started + 1) : "default";
  std::vector<Setting> settings = {
      {"backend", backend},
      {"threads",
       config.threads.value_or(0) > 0 ? std::to_string(config.threads.value_or(0)) : own_choice},
      {"opt-level",
       kLevels[static_cast<std::size_t>(config.optimisation.value_or(Optimisation::kAll))]}};
  for (const auto& [key, value] : config.backend_options)
    settings.push_back({"backend:" + key, value});
  for (const auto& [key, value] : config.entries) settings.push_back({"session:" + key, value});
  return settings;
}

class Job {
 public:
  Job(const RunRequest& request, const Model& model, SessionConfig config, const Dimensions& sizes)
      : request_(request), model_(model), config_(std::move(config)), wanted_(request.inputs) {
    wanted_.dimensions = sizes;
  }

  Result<Profile> Run() {
    OPMETER_ASSIGN(Measurement measurement, Measure());
    OPMETER_ASSIGN(Profile profile,
                   ProfileOperators(config_, model_, std::move(inputs_.tensors),
                                    std::move(measurement), request_.worker, request_.progress));
    const auto on_cpu = [](const Operator& op) { return op.backend == "CPU"; };
    if (!config_.backend.empty() && config_.backend != "cpu" &&
        std::ranges::all_of(profile.operators, on_cpu)) {
      return Unsupported(fmt::format("--backend {} took no node of this model", config_.backend));
    }
    profile.source = {.format = profile.source.format,
                      .runtime_version = loaded_.runtime_version,
                      .model = config_.model,
                      .model_hash = model_.hash,
                      .machine = DescribeMachine(),
                      .settings = DescribeSettings(config_, loaded_),
                      .inputs = inputs_.facts,
                      .dimensions = inputs_.dimensions,
                      .guessed = inputs_.guessed};
    profile.warnings.insert(profile.warnings.end(), inputs_.warnings.begin(),
                            inputs_.warnings.end());
    return profile;
  }

 private:
  Result<Measurement> Measure() {
    request_.progress("loading", 0);
    OPMETER_ASSIGN(Worker worker, Worker::Start(request_.worker));
    OPMETER_ASSIGN(loaded_, worker.Ask(worker::Load{config_}));
    OPMETER_ASSIGN(inputs_, MakeInputs(loaded_.inputs, model_.graph, wanted_));
    request_.progress("first run", 0);
    Result<worker::Timings> first = RunOnce(worker, inputs_);
    if (!first.ok()) return ExplainFailedRun(worker, std::move(first).status());

    const auto run = [&](worker::RunMany batch) { return worker.Ask(batch); };
    OPMETER_ASSIGN(Measurement measurement,
                   MeasureLatency(*first, request_.budget, run, request_.progress));
    measurement.load = loaded_.load_time;
    measurement.peak_memory_bytes = MemoryOf(worker.pid()).peak;
    return measurement;
  }

  static Result<worker::Timings> RunOnce(Worker& worker, const Inputs& inputs) {
    OPMETER_TRY(worker.Ask(worker::SetInputs{inputs.tensors}).status());
    return worker.Ask(worker::RunMany{1});
  }

  // Flags for other sizes that do run, where a size was a guess.
  std::optional<std::string> FindSizesThatRun(Worker& worker) const {
    for (const std::int64_t size : {512, 64, 1}) {
      InputRequest other = wanted_;
      other.free_size = size;
      const Result<Inputs> inputs = MakeInputs(loaded_.inputs, model_.graph, other);
      if (!worker.alive() || !inputs.ok() || inputs->guessed == inputs_.guessed) continue;
      if (!RunOnce(worker, *inputs).ok()) continue;
      std::vector<std::string> changed = inputs->guessed;
      std::erase_if(changed, [&](const std::string& flag) {
        return std::ranges::count(inputs_.guessed, flag) > 0;
      });
      return fmt::format("{}", fmt::join(changed, " "));
    }
    return std::nullopt;
  }

  Status ExplainFailedRun(Worker& worker, Status error) const {
    if (error.code() == Code::kTooLarge) {
      return TooLarge(fmt::format("with {} it is too large for memory; give smaller sizes ({})",
                                  DescribeShapes(inputs_), error.message()));
    }
    if (!worker.alive()) return error;
    if (const std::optional<std::string> flags = FindSizesThatRun(worker)) {
      return BadInput(
          fmt::format("it fails on the guessed {}; add {}, which runs, or your real sizes ({})",
                      DescribeShapes(inputs_), *flags, error.message()));
    }
    std::vector<std::string> remedies;
    if (!wanted_.dimensions.empty() || !wanted_.shapes.empty())
      remedies.emplace_back("other sizes");
    if (!inputs_.guessed.empty()) {
      remedies.push_back(fmt::format("the right sizes in {}", fmt::join(inputs_.guessed, " ")));
    }
    if (!inputs_.generated.empty()) {
      remedies.push_back(fmt::format("real values with {}", fmt::join(inputs_.generated, " ")));
    }
    if (remedies.empty()) return std::move(error).WithContext("it fails on the inputs given");
    return BadInput(fmt::format("it fails on generated {}; give {} ({})", DescribeShapes(inputs_),
                                fmt::join(remedies, ", or "), error.message()));
  }

  const RunRequest& request_;
  const Model& model_;
  SessionConfig config_;
  InputRequest wanted_;
  worker::Loaded loaded_;
  Inputs inputs_;
};

}  // namespace

Status RunModel(const RunRequest& request, std::vector<Profile>& profiles) {
  const std::string& path = request.session.model;
  OPMETER_ASSIGN(const Model model, ReadModelFile(path));
  OPMETER_TRY(CheckExternalFiles(model, path));
  OPMETER_ASSIGN(const std::vector<Dimensions> sweep, Combinations(request));
  OPMETER_ASSIGN(SessionConfig config, LocateLibraries(request.session));
  config.is_ort_format = model.is_ort_format;
  for (const Dimensions& sizes : sweep) {
    std::string context = path;
    for (const auto& [name, size] : sizes) context += fmt::format(" --dim {}={}", name, size);
    OPMETER_ASSIGN(Profile profile, Job(request, model, config, sizes).Run().WithContext(context));
    profiles.push_back(std::move(profile));
  }
  return {};
}

}  // namespace opmeter
