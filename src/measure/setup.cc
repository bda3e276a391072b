#include "measure/setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/privacy.h"
#include "core/graph/source_graph.h"
#include "core/io/file.h"
#include "core/io/temp_dir.h"
#include "formats/formats.h"
#include "measure/machine.h"
#include "runtimes/model_file.h"
#include "runtimes/option_table.h"

namespace opmeter {
namespace {

// A runtime would look for a relative path in its own folder, or in the system's.
void MakePathsAbsolute(const RuntimeInfo& runtime, Options& options) {
  const auto absolute = [](const std::string& path) {
    return std::filesystem::absolute(path).string();
  };
  for (const Option* option : runtime.options) {
    if (!options.Has(*option)) continue;
    if (option->kind == Option::kFile) options.Set(*option, absolute(options.Text(*option)));
    if (option->kind != Option::kFiles) continue;
    std::vector<std::string> paths = options.Texts(*option);
    std::ranges::transform(paths, paths.begin(), absolute);
    options.Set(*option, paths);
  }
}

// For each --output-name that is an inner tensor.
Status TapWantedOutputs(Setup& setup) {
  const std::vector<std::string> wanted = setup.options().Texts(kOutputName);
  if (wanted.empty() || setup.driver->tapper == nullptr) return {};
  const Result<const Graph*> graph = setup.driver->tapper->graph(setup.model, setup.options());
  if (!graph.ok()) return {};
  const link::SourceGraph source(**graph, nullptr);
  std::vector<Tap> taps;
  for (const std::string& name : wanted) {
    if (source.Producer(name) && !source.IsOutput(name)) taps.push_back({name});
  }
  return taps.empty() ? Status() : AddTaps(taps, setup).status();
}

Status Complete(Setup& setup) {
  Target& target = *setup.worker.target;
  SessionConfig& config = setup.load.config;
  Options& options = config.options;
  config.runtime = setup.model.runtime;
  OPMETER_ASSIGN(setup.location, Locate(target, setup.driver->info, options.Text(kRuntimeLib)));
  OPMETER_TRY(CheckOptions(setup.driver->info, options).WithContext(config.model));
  options.Set(kRuntimeLib, setup.location.library);
  options.Set(kBackendName, BackendKey(options.Text(kBackendName)));
  if (target.is_local()) MakePathsAbsolute(setup.driver->info, options);
  if (options.Text(kBackendName) != "cpu") {
    setup.worker.library_folders = setup.location.library_folders;
    setup.load.cache = target.NewCache();
  }
  OPMETER_TRY(setup.driver->prepare(config, setup.model, setup.location, setup.warnings)
                  .WithContext(config.model));
  if (const auto scales = setup.driver->models.scales; scales != nullptr) {
    OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(config.model));
    setup.scales = scales(file.bytes(), options);
  }
  OPMETER_TRY(TapWantedOutputs(setup).WithContext(config.model));
  if (target.is_local() || setup.to_send != nullptr) return {};
  std::vector<std::string> parts = setup.model.external_files;
  if (const ModelReader& models = setup.driver->models;
      std::filesystem::is_directory(config.model)) {
    parts.emplace_back(models.graph_in_folder);
    for (const std::string_view part : models.rest_of_folder) parts.emplace_back(part);
  }
  setup.to_send = std::make_shared<ModelToSend>(ModelToSend{config.model, std::move(parts)});
  return {};
}

Result<Setup> PrepareFile(SessionConfig config, WorkerOptions options, Stepping stepping) {
  OPMETER_ASSIGN(Model model, ReadModelFile(config.model));
  OPMETER_TRY(CheckExternalFiles(model, config.model));
  const Driver& driver = DriverOf(model.runtime);
  if (driver.only_generates ? stepping != Stepping::kNever
                            : stepping == Stepping::kIfPossible && !config.options.Has(kOutputName))
    config.decoder = model.decoder;
  if (driver.only_generates && !config.decoder) {
    return BadInput(fmt::format("{} takes only tokens; describe them with --context, --new-tokens "
                                "and --text, and with no other flag for inputs",
                                driver.info.title))
        .WithContext(config.model);
  }
  for (const Option* option : driver.info.options) {
    for (const auto& [key, value] : config.options.Pairs(*option)) {
      if (IsSecret(key, value)) options.secrets.push_back(value);
    }
  }
  Setup setup{.model = std::move(model),
              .driver = &driver,
              .load = {config},
              .worker = std::move(options),
              .flags = FlagsFor(driver.info, config.options)};
  if (!setup.target().is_local()) setup.flags.push_back({"on", setup.target().name()});
  OPMETER_TRY(Complete(setup));
  return setup;
}

}  // namespace

const Setup* Setup::Of(Phase phase) const {
  for (const Setup* one : {this, partner.get()}) {
    if (one == nullptr) continue;
    const std::optional<Decoder>& decoder = one->config().decoder;
    if (decoder && (phase == Phase::kPrefill ? decoder->prefills : decoder->decodes)) return one;
  }
  return nullptr;
}

Result<Setup> Prepare(SessionConfig config, WorkerOptions options, Stepping stepping) {
  config.model = ModelFileOf(config.model);
  OPMETER_ASSIGN(Setup setup, PrepareFile(config, options, stepping));
  const std::optional<Decoder>& decoder = setup.config().decoder;
  if (!decoder || decoder->partner.empty()) return setup;
  config.model = std::filesystem::path(config.model).replace_filename(decoder->partner);
  OPMETER_ASSIGN(Setup partner, PrepareFile(std::move(config), std::move(options), stepping));
  setup.partner = std::make_shared<Setup>(std::move(partner));
  return setup;
}

Result<TappedModel> AddTaps(std::span<const Tap> taps, Setup& setup) {
  OPMETER_ASSIGN(const TempDir folder, TempDir::Create());
  const std::filesystem::path copy = folder.path() / "tapped";
  OPMETER_ASSIGN(TappedModel tapped,
                 setup.driver->tapper->write(setup.config().model, setup.options(), taps, copy));
  setup.to_send = std::make_shared<ModelToSend>(ModelToSend{copy, tapped.parts});
  OPMETER_TRY(SendIfNeeded(setup));
  setup.scales = tapped.scales;
  if (setup.load.cache != 0) setup.load.cache = setup.worker.target->NewCache();
  return tapped;
}

Status SendIfNeeded(const Setup& setup) {
  ModelToSend* const model = setup.to_send.get();
  if (model == nullptr || model->sent) return {};
  OPMETER_ASSIGN(model->sent, SendModel(setup.target(), model->path, model->parts));
  return {};
}

Result<LoadedWorker> Load(const Setup& setup, agent::Load load) {
  OPMETER_TRY(SendIfNeeded(setup));
  if (setup.to_send != nullptr && setup.to_send->sent) load.stored = setup.to_send->sent->stored;
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  Result<agent::Loaded> loaded = worker.Ask(load);
  if (loaded.ok()) return LoadedWorker{std::move(worker), *std::move(loaded)};
  if (std::optional<Status> known = setup.Explain(loaded.status())) return *std::move(known);
  const Status& error = loaded.status();
  const auto is_given_file = [&](const Option* one) {
    return (one->kind == Option::kFile || one->kind == Option::kFiles) &&
           std::ranges::count(setup.flags, one->name, &Setting::name) > 0;
  };
  const auto options = setup.driver->info.options;
  const auto file = std::ranges::find_if(options, is_given_file);
  if (setup.target().is_local() || !worker.alive() || file == options.end())
    return std::move(loaded).status();
  return Status(error.code(), error.origin(),
                fmt::format("{}; --{} is a path on {}", error.message(), (*file)->name,
                            setup.target().name()));
}

Result<std::vector<Tensor>> ComputeOutputs(Worker& worker, const std::vector<Tensor>& inputs,
                                           std::vector<Warning>& warnings) {
  agent::Outputs outputs;
  Script script;
  script.SetInputs(worker, inputs);
  script.Ask(worker, agent::GiveOutputs{},
             [&](agent::Outputs given) { outputs = std::move(given); });
  OPMETER_TRY(std::move(script).Run());
  std::erase_if(outputs.tensors, [&](const Tensor& tensor) {
    if (tensor.type != ElementType::kUnknown) return false;
    warnings.push_back(
        {"output_skipped",
         fmt::format("output {} is not a tensor of numbers, bools or strings, and was left out",
                     tensor.name)});
    return true;
  });
  return std::move(outputs.tensors);
}

void DescribeSource(const Setup& setup, const agent::Loaded& loaded, const Inputs& inputs,
                    Profile& profile) {
  profile.source = {.format = std::string(setup.driver->format),
                    .runtime_version = loaded.runtime_version.empty() ? setup.location.version
                                                                      : loaded.runtime_version,
                    .model = setup.config().model,
                    .model_hash = setup.model.hash,
                    .machine = setup.machine().description,
                    .settings = SettingsFor(setup.driver->info, setup.options(), loaded.threads),
                    .inputs = inputs.facts,
                    .dimensions = inputs.dimensions,
                    .flags = setup.flags,
                    .overridable_weights = setup.model.overridable_weights,
                    .threads = loaded.threads,
                    .traits = &TraitsOf(setup.driver->format),
                    .step = inputs.step,
                    .unused_instructions = loaded.backend.unused_instructions,
                    .target = setup.target().name(),
                    .processor = setup.machine().processor};
  for (const InputFlag& flag : inputs.guessed) profile.source.guessed.push_back(flag.Text());
  if (!loaded.backend.device.empty())
    profile.source.settings.push_back({"device", loaded.backend.device});
  for (const auto& [name, value] : loaded.backend.defaults)
    profile.source.settings.push_back({name, value});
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
  if (workload.threads && !config.options.Has(kThreads))
    config.options.Set(kThreads, *workload.threads);
  return config;
}

}  // namespace opmeter
