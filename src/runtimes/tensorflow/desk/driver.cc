#include "runtimes/driver.h"

#include <fmt/format.h>

#include <filesystem>

#include "runtimes/tensorflow/desk/calls.h"
#include "runtimes/tensorflow/desk/link.h"
#include "runtimes/tensorflow/desk/other_files.h"
#include "runtimes/tensorflow/desk/reader.h"
#include "runtimes/tensorflow/desk/style.h"
#include "runtimes/tensorflow/desk/writer.h"
#include "runtimes/tensorflow/info.h"

namespace opmeter::tensorflow {
namespace {

namespace fs = std::filesystem;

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

Status Prepare(SessionConfig& config, const Model& model, const RuntimeLocation& /*location*/,
               std::vector<Warning>& /*warnings*/) {
  if (model.format == kSavedModel) {
    OPMETER_ASSIGN(const fs::path folder, FolderOf(config.model));
    // TensorFlow would load it without them, and fail on the first run.
    if (HasVariables(model)) OPMETER_TRY(CheckVariableFiles(folder));
    config.model = folder;
  }
  Options& options = config.options;
  OPMETER_ASSIGN(Signature call,
                 ChooseCall(model, options.Text(kSignature), options.Texts(kOutputName)));
  config.feeds = std::move(call.inputs);
  config.fetches = std::move(call.outputs);
  options.Set(kSignature, model.signatures.size() > 1 ? call.name : "");
  options.Set(kTags, model.tags);
  options.Set(kConfigProto, ConfigProto({.threads = options.Count(kThreads).value_or(0),
                                         .optimises = options.Text(kOptLevel) == "all",
                                         .uses_gpu = options.Text(kBackendName) != "cpu"}));
  return {};
}

void LinkToNodes(Profile& profile, const Model& model, const Graph* /*executed*/) {
  LinkOperators(profile, model);
}

IdleModel Idle(const Options& options, int operators) {
  IdleModel idle{IdleGraph(operators),
                 {.feeds = {{"x", ElementType::kFloat32, {}, kIdleInput}},
                  .fetches = {{"y", ElementType::kFloat32, {}, kIdleOutput}}}};
  idle.config.options.Set(kConfigProto, ConfigProto({.threads = options.Count(kThreads).value_or(0),
                                                     .optimises = false}));
  return idle;
}

std::optional<Status> Explain(const Status& error, const Options& /*options*/) {
  const std::string_view message = error.message();
  const auto has = [&](std::string_view words) { return message.find(words) != message.npos; };
  const auto name_after = [&](std::string_view mark) {
    const std::string_view rest = has(mark) ? message.substr(message.find(mark) + mark.size()) : "";
    return rest.substr(0, rest.find('\''));
  };
  if (const std::string_view type = name_after("Op type not registered '"); !type.empty()) {
    return Unsupported(fmt::format(
        "TensorFlow does not have its operator {}; give the library that defines it with "
        "--custom-ops, or use a TensorFlow at least as new as the version that saved the model",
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

// Keras's files count too, so that their error has the remedy.
bool IsModelOrCheckpoint(std::string_view bytes) {
  return !RefuseByContent(bytes).ok() || RecognisesModel(bytes);
}

Result<Model> ReadUnlessCheckpoint(std::string_view bytes) {
  OPMETER_TRY(RefuseByContent(bytes));
  return ReadModel(bytes);
}

std::vector<std::string> Python(const Winner& winner) {
  std::vector<std::string> lines;
  if (winner.threads > 0)
    lines.push_back(
        fmt::format("tf.config.threading.set_intra_op_parallelism_threads({})", winner.threads));
  if (winner.options.Text(kOptLevel) == "disable")
    lines.emplace_back(
        R"(tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True}))");
  if (winner.options.Text(kBackendName) != "cpu")
    lines.emplace_back(R"(# Run the model under tf.device("/GPU:0").)");
  return lines;
}

template <std::string (*kRender)(const StatSummary&)>
Result<std::string> TableOfSteps(std::span<const Profile> profiles,
                                 std::vector<Warning>& warnings) {
  OPMETER_ASSIGN(const StatSummary summary, SummariseSteps(profiles));
  warnings = summary.warnings;
  return kRender(summary);
}

constexpr auto kBesideTheGraph =
    std::to_array<std::string_view>({"variables", "assets", "fingerprint.pb"});

constexpr std::string_view kUsesEveryRun =
    "--style uses every run, as TensorFlow does, so --warmup was ignored";
constexpr auto kTables = std::to_array<OwnTable>(
    {{"tensorflow", TableOfSteps<RenderTensorFlowSummary>, kUsesEveryRun},
     {"tensorflow-full", TableOfSteps<RenderTensorFlowFull>, kUsesEveryRun}});

}  // namespace

extern const Driver kDriver = {.info = kInfo,
                               .format = "tensorflow",
                               .models = {.help = "A SavedModel or a frozen graph",
                                          .extensions = " .keras .h5 ",
                                          .recognises = IsModelOrCheckpoint,
                                          .read = ReadUnlessCheckpoint,
                                          .graph_in_folder = "saved_model.pb",
                                          .rest_of_folder = kBesideTheGraph,
                                          .refuse_by_path = RefuseByPath},
                               .prepare = Prepare,
                               .link = LinkToNodes,
                               .code = Python,
                               .idle_model = Idle,
                               .explain = Explain,
                               .tables = kTables};

}  // namespace opmeter::tensorflow
