#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "graph/tensorflow/calls.h"
#include "graph/tensorflow/link.h"
#include "graph/tensorflow/other_files.h"
#include "graph/tensorflow/writer.h"
#include "runner/drivers/driver.h"
#include "runner/machine.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

bool IsOnCpu(const SessionConfig& config) {
  return config.backend.empty() || config.backend == "cpu";
}

// TensorFlow loads a SavedModel by its folder.
Result<fs::path> FolderOf(const fs::path& model) {
  if (std::error_code absent; fs::is_directory(model, absent)) return model;
  if (model.filename() != "saved_model.pb") {
    return BadInput(
        "it is a SavedModel's graph, which TensorFlow loads only as saved_model.pb; rename it, and "
        "keep it beside its variables folder");
  }
  return model.has_parent_path() ? model.parent_path() : fs::path(".");
}

Status PrepareTensorFlow(SessionConfig& config, const Model& model,
                         const RuntimeLocation& /*location*/, std::vector<Warning>& /*warnings*/) {
  OPMETER_TRY(AllowOnly(config, {"--signature", "--custom-ops", "--opt-level"}));
  const Optimisation level = config.optimisation.value_or(Optimisation::kAll);
  if (level != Optimisation::kAll && level != Optimisation::kDisable)
    return BadInput("--opt-level: TensorFlow has only disable and all");
  if (model.format == ModelFormat::kSavedModel) {
    OPMETER_ASSIGN(const fs::path folder, FolderOf(config.model));
    // TensorFlow would load it without them, and fail on the first run.
    if (tensorflow::HasVariables(model)) OPMETER_TRY(tensorflow::CheckVariableFiles(folder));
    config.model = folder;
  }
  OPMETER_ASSIGN(Signature call,
                 tensorflow::ChooseCall(model, config.signature, config.output_names));
  config.signature = model.signatures.size() > 1 ? call.name : "";
  config.feeds = std::move(call.inputs);
  config.fetches = std::move(call.outputs);
  config.tags = model.tags;
  config.config_proto = tensorflow::ConfigProto({.threads = config.threads.value_or(0),
                                                 .optimises = level == Optimisation::kAll,
                                                 .uses_gpu = !IsOnCpu(config)});
  return {};
}

// The C API does not give the size of the pool, so this follows TensorFlow's rule for it.
std::string Threads(const SessionConfig& config) {
  long threads = config.threads.value_or(0);
  if (const char* given = std::getenv("TF_NUM_INTRAOP_THREADS"); threads == 0 && given != nullptr)
    threads = std::strtol(given, nullptr, 10);
  if (threads == 0) threads = CountCores();
  return threads > 0 ? std::to_string(threads) : "default";
}

std::vector<Setting> DescribeTensorFlow(const SessionConfig& config,
                                        const worker::Loaded& /*loaded*/) {
  std::vector<Setting> settings = {
      {"backend", IsOnCpu(config) ? "cpu" : config.backend},
      {"threads", Threads(config)},
      {"opt-level", config.optimisation == Optimisation::kDisable ? "disable" : "all"}};
  if (!config.signature.empty()) settings.push_back({"signature", config.signature});
  return settings;
}

void LinkTensorFlow(Profile& profile, const Model& model, const Graph* /*executed*/) {
  tensorflow::LinkOperators(profile, model);
}

IdleModel IdleTensorFlowModel(const SessionConfig& config, int operators) {
  return {tensorflow::IdleGraph(operators),
          {.feeds = {{"x", ElementType::kFloat32, {}, tensorflow::kIdleInput}},
           .fetches = {{"y", ElementType::kFloat32, {}, tensorflow::kIdleOutput}},
           .config_proto = tensorflow::ConfigProto(
               {.threads = config.threads.value_or(0), .optimises = false})}};
}

std::optional<Status> ExplainTensorFlow(const Status& error, const SessionConfig& /*config*/) {
  const std::string_view message = error.message();
  const auto has = [&](std::string_view words) { return message.find(words) != message.npos; };
  const auto name_after = [&](std::string_view mark) {
    const std::string_view rest = has(mark) ? message.substr(message.find(mark) + mark.size()) : "";
    return rest.substr(0, rest.find('\''));
  };
  if (const std::string_view type = name_after("Op type not registered '"); !type.empty()) {
    return Unsupported(
        fmt::format("TensorFlow does not have its operator {}; give the library that defines it "
                    "with --custom-ops, or use a TensorFlow as new as the one that saved it",
                    type));
  }
  if (has("No OpKernel was registered")) {
    return Unsupported(fmt::format(
        "TensorFlow has no kernel here for one of its operators; export the model for the CPU, or "
        "give the kernel's library with --custom-ops ({})",
        message));
  }
  if (has("Table not initialized")) {
    return Unsupported(
        "it has a lookup table that loading does not fill; export it as a SavedModel, with the "
        "table's initialiser");
  }
  if (has("cannot load it") && (has("RestoreV2") || has("variables/variables") || has("assets/"))) {
    return BadInput(
        fmt::format("its variables or assets are missing or damaged; copy the whole SavedModel "
                    "folder, or export it again ({})",
                    message));
  }
  return std::nullopt;
}

}  // namespace

const Driver kTensorFlowDriver = {RuntimeKind::kTensorFlow,
                                  "tensorflow",
                                  {.name = "tensorflow",
                                   .title = "TensorFlow",
                                   .wheel = "tensorflow",
                                   .folder = "tensorflow",
                                   .library = "libtensorflow_cc.so",
                                   .oldest_wheel = "2.12"},
                                  PrepareTensorFlow,
                                  DescribeTensorFlow,
                                  LinkTensorFlow,
                                  IdleTensorFlowModel,
                                  ExplainTensorFlow};

}  // namespace opmeter
