#include "runner/setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/privacy.h"
#include "graph/model_file.h"
#include "runner/machine.h"

namespace opmeter {
namespace {

Status Locate(Setup& setup) {
  SessionConfig& config = setup.config;
  OPMETER_ASSIGN(const RuntimeLocation location,
                 FindRuntime(setup.driver->package, config.library));
  setup.wheel_version = location.version;
  config.runtime = setup.driver->kind;
  config.library = location.library;
  config.backend = BackendKey(config.backend);
  // The runtime would look for a relative path in its own folder, or in the system's.
  for (std::string& path : config.custom_op_libraries) path = std::filesystem::absolute(path);
  if (!config.backend_library.empty())
    config.backend_library = std::filesystem::absolute(config.backend_library);
  return setup.driver->prepare(config, setup.model, location, setup.warnings)
      .WithContext(config.model);
}

Result<worker::Timings> RunOnce(Worker& worker, const Inputs& inputs) {
  OPMETER_TRY(worker.Ask(worker::SetInputs{inputs.tensors}).status());
  return worker.Ask(worker::RunMany{1});
}

// Flags for other sizes that do run, where a size was a guess.
std::optional<std::string> FindSizesThatRun(const Model& model, LoadedWorker& side,
                                            InputRequest request, const Inputs& failed) {
  for (const std::int64_t size : {512, 64, 1}) {
    request.free_size = size;
    const Result<Inputs> inputs = MakeInputs(side.loaded.inputs, model, request);
    if (!side.worker.alive() || !inputs.ok() || inputs->guessed == failed.guessed) continue;
    if (!RunOnce(side.worker, *inputs).ok()) continue;
    std::vector<std::string> changed = inputs->guessed;
    std::erase_if(changed, [&](const std::string& flag) {
      return std::ranges::count(failed.guessed, flag) > 0;
    });
    return fmt::format("{}", fmt::join(changed, " "));
  }
  return std::nullopt;
}

Status BlameInputs(const InputRequest& request, const Inputs& inputs, Status error) {
  std::vector<std::string> remedies;
  if (!request.dimensions.empty() || !request.shapes.empty()) remedies.emplace_back("other sizes");
  if (!inputs.guessed.empty())
    remedies.push_back(fmt::format("the right sizes in {}", fmt::join(inputs.guessed, " ")));
  if (!inputs.generated.empty())
    remedies.push_back(fmt::format("real values with {}", fmt::join(inputs.generated, " ")));
  if (remedies.empty()) return std::move(error).WithContext("it fails on the inputs given");
  return BadInput(fmt::format("it fails on generated {}; give {} ({})", DescribeShapes(inputs),
                              fmt::join(remedies, ", or "), error.message()));
}

}  // namespace

Result<Setup> Prepare(SessionConfig config, WorkerOptions options) {
  OPMETER_ASSIGN(Model model, ReadModelFile(config.model));
  OPMETER_TRY(CheckExternalFiles(model, config.model));
  for (const KeyValues* pairs : {&config.entries, &config.backend_options}) {
    for (const auto& [key, value] : *pairs) {
      if (IsSecret(key, value)) options.secrets.push_back(value);
    }
  }
  const Driver* driver = &DriverFor(model.format);
  Setup setup{std::move(model), driver, std::move(config), {}, {}, std::move(options)};
  OPMETER_TRY(Locate(setup));
  return setup;
}

Result<LoadedWorker> Load(const Setup& setup, const SessionConfig& config) {
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  Result<worker::Loaded> loaded = worker.Ask(worker::Load{config});
  if (loaded.ok()) return LoadedWorker{std::move(worker), *std::move(loaded)};
  if (std::optional<Status> known = setup.driver->explain(loaded.status()))
    return *std::move(known);
  return std::move(loaded).status();
}

Result<worker::Timings> RunFirst(const Setup& setup, LoadedWorker& side,
                                 const InputRequest& request, const Inputs& inputs) {
  Result<worker::Timings> first = RunOnce(side.worker, inputs);
  if (first.ok()) return first;
  Status error = std::move(first).status();
  if (std::optional<Status> known = setup.driver->explain(error)) return *std::move(known);
  if (error.code() == Code::kTooLarge) {
    return TooLarge(fmt::format("with {} it is too large for memory; give smaller sizes ({})",
                                DescribeShapes(inputs), error.message()));
  }
  if (!side.worker.alive() || error.code() == Code::kUnsupported) return error;
  if (const auto flags = FindSizesThatRun(setup.model, side, request, inputs)) {
    return BadInput(
        fmt::format("it fails on the guessed {}; add {}, which runs, or your real sizes ({})",
                    DescribeShapes(inputs), *flags, error.message()));
  }
  return BlameInputs(request, inputs, std::move(error));
}

Result<std::vector<Tensor>> ComputeOutputs(Worker& worker, std::vector<Tensor> inputs,
                                           std::vector<Warning>& warnings) {
  OPMETER_TRY(worker.Ask(worker::SetInputs{std::move(inputs)}).status());
  OPMETER_ASSIGN(worker::Outputs outputs, worker.Ask(worker::GiveOutputs{}));
  std::erase_if(outputs.tensors, [&](const Tensor& tensor) {
    if (tensor.type != ElementType::kUnknown) return false;
    warnings.push_back(
        {"output_skipped",
         fmt::format("output {} is no tensor of numbers, bools or strings, and was left out",
                     tensor.name)});
    return true;
  });
  return std::move(outputs.tensors);
}

void DescribeSource(const Setup& setup, const worker::Loaded& loaded, const Inputs& inputs,
                    Profile& profile) {
  profile.source = {.format = profile.source.format,
                    .runtime_version = loaded.runtime_version.empty() ? setup.wheel_version
                                                                      : loaded.runtime_version,
                    .model = setup.config.model,
                    .model_hash = setup.model.hash,
                    .machine = DescribeMachine(),
                    .settings = setup.driver->settings(setup.config, loaded),
                    .inputs = inputs.facts,
                    .dimensions = inputs.dimensions,
                    .guessed = inputs.guessed};
  MaskSecrets(profile.source);
  for (const auto* more : {&setup.warnings, &inputs.warnings})
    profile.warnings.insert(profile.warnings.end(), more->begin(), more->end());
}

void DescribeWorkload(const Workload& workload, Profile& profile) {
  profile.source.workload = workload.description;
  profile.warnings.insert(profile.warnings.end(), workload.warnings.begin(),
                          workload.warnings.end());
}

SessionConfig LikeWorkload(SessionConfig config, const Workload& workload) {
  if (!config.threads) config.threads = workload.threads;
  return config;
}

}  // namespace opmeter
