#include "runner/setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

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
  if (!config.backend.empty() && config.backend != "cpu") {
    setup.worker.library_folders = location.library_folders;
    OPMETER_ASSIGN(TempDir cache, TempDir::Create());
    config.cache_folder = setup.cache.emplace(std::move(cache)).path();
  }
  return setup.driver->prepare(config, setup.model, location, setup.warnings)
      .WithContext(config.model);
}

std::vector<Setting> FlagsOf(const SessionConfig& session) {
  constexpr std::array kLevels = {"disable", "basic", "extended", "all"};
  std::vector<Setting> flags;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) flags.push_back({name, value});
  };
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

}  // namespace

Result<Setup> Prepare(const SessionConfig& config, WorkerOptions options) {
  OPMETER_ASSIGN(Model model, ReadModelFile(config.model));
  OPMETER_TRY(CheckExternalFiles(model, config.model));
  for (const KeyValues* pairs : {&config.entries, &config.backend_options}) {
    for (const auto& [key, value] : *pairs) {
      if (IsSecret(key, value)) options.secrets.push_back(value);
    }
  }
  const Driver* driver = &DriverFor(model.format);
  Setup setup{std::move(model), driver, config, {}, {}, std::move(options), FlagsOf(config)};
  OPMETER_TRY(Locate(setup));
  return setup;
}

Result<LoadedWorker> Load(const Setup& setup, const SessionConfig& config) {
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  Result<worker::Loaded> loaded = worker.Ask(worker::Load{config});
  if (loaded.ok()) return LoadedWorker{std::move(worker), *std::move(loaded)};
  if (std::optional<Status> known = setup.driver->explain(loaded.status(), config))
    return *std::move(known);
  return std::move(loaded).status();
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
                    .flags = setup.flags,
                    .overridable_weights = setup.model.overridable_weights};
  for (const InputFlag& flag : inputs.guessed) profile.source.guessed.push_back(flag.Text());
  if (!loaded.backend.device.empty())
    profile.source.settings.push_back({"device", loaded.backend.device});
  MaskSecrets(profile.source);
  for (const auto* more : {&setup.warnings, &inputs.warnings})
    profile.warnings.insert(profile.warnings.end(), more->begin(), more->end());
}

void DescribeWorkload(const Workload& workload, Profile& profile) {
  profile.source.workload = workload.description;
  profile.source.flags.insert(profile.source.flags.begin(), workload.flags.begin(),
                              workload.flags.end());
  profile.warnings.insert(profile.warnings.end(), workload.warnings.begin(),
                          workload.warnings.end());
}

SessionConfig LikeWorkload(SessionConfig config, const Workload& workload) {
  if (!config.threads) config.threads = workload.threads;
  return config;
}

}  // namespace opmeter
