#include <filesystem>
#include <limits>
#include <map>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/output.h"
#include "formats/numpy/numpy.h"
#include "report/progress.h"
#include "runner/run_model.h"

namespace opmeter::cli {
namespace {

struct RunFlags {
  RunRequest request;
  std::vector<std::string> shapes;
  std::vector<std::string> dimensions;
  std::vector<std::string> inputs;
  std::vector<std::string> backend_options;
  std::vector<std::string> entries;
  std::string outputs_file;
  bool verbose = false;
  Output output;
};

Nanos ToNanos(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

// A flag that may be repeated, and takes one word each time.
void AddList(CLI::App& group, const std::string& name, std::vector<std::string>& values,
             const std::string& form, const std::string& help) {
  group.add_option(name, values, help)->allow_extra_args(false)->check(NotEmpty())->type_name(form);
}

void DeclareInputs(CLI::App& group, RunFlags& flags) {
  AddList(group, "--dim", flags.dimensions, "NAME=N[,N...]",
          "A named dimension; each size is measured");
  AddList(group, "--shape", flags.shapes, "NAME=1x3x48x320", "One input's shape");
  AddList(group, "--input", flags.inputs, "[NAME=]FILE", "Real values, from .npy or .npz");
  group.add_option("--seed", flags.request.inputs.seed, "For generated values (0)")
      ->transform(WholeNumber(0, std::numeric_limits<std::uint32_t>::max()))
      ->type_name("N");
  SessionConfig& session = flags.request.session;
  group.add_option("--signature", session.signature, "Of a .tflite file or a SavedModel")
      ->check(NotEmpty())
      ->type_name("NAME");
  AddList(group, "--output-name", session.output_names, "NAME", "An output to compute");
  group.add_option("--save-outputs", flags.outputs_file, "Save the outputs of a first run")
      ->check(NotEmpty())
      ->type_name("FILE.npz");
}

void DeclareBudget(CLI::App& group, RunRequest& request) {
  Budget& budget = request.budget;
  group.add_option("--runs", budget.runs, "Time this many runs")
      ->transform(WholeNumber(1, kMaxRuns))
      ->type_name("N");
  group
      .add_option_function<double>(
          "--seconds", [&](double s) { budget.time = ToNanos(s); }, "Time runs for this long")
      ->check(Seconds())
      ->type_name("S");
  group.add_option("--warmup", budget.warmup, "Runs to leave out first")
      ->transform(WholeNumber(0, kMaxRuns))
      ->type_name("N");
  group
      .add_option_function<double>(
          "--timeout", [&](double s) { request.worker.timeout = ToNanos(s); },
          "Give up on one load or run after this (300)")
      ->check(Seconds())
      ->type_name("S");
}

void DeclareRuntime(CLI::App& group, RunFlags& flags) {
  using enum Optimisation;
  static const std::map<std::string, Optimisation> kLevels = {
      {"disable", kDisable}, {"basic", kBasic}, {"extended", kExtended}, {"all", kAll}};
  SessionConfig& session = flags.request.session;
  group.add_option("--threads", session.threads, "Threads within an operator")
      ->transform(WholeNumber(0, 1024))
      ->type_name("N");
  group
      .add_option_function<std::string>(
          "--opt-level",
          [&](const std::string& level) { session.optimisation = kLevels.at(level); },
          "disable, basic, extended or all")
      ->check(CLI::IsMember(kLevels).description(""))
      ->type_name("LEVEL");
  group
      .add_option_function<std::string>(
          "--xnnpack", [&](const std::string& state) { session.xnnpack = state == "on"; },
          "LiteRT's fast CPU kernels (on)")
      ->check(CLI::IsMember({"on", "off"}).description(""))
      ->type_name("on|off");
  CLI::Option* backend = group.add_option("--backend", session.backend, "Such as webgpu or cuda")
                             ->check(NotEmpty())
                             ->type_name("NAME");
  AddList(group, "--backend-option", flags.backend_options, "KEY=VALUE",
          "An option of that backend");
  group.add_option("--backend-lib", session.backend_library, "The library of a plugin provider")
      ->needs(backend)
      ->check(NotEmpty())
      ->type_name("FILE");
  AddList(group, "--session-config", flags.entries, "KEY=VALUE", "A session config entry");
  AddList(group, "--custom-ops", session.custom_op_libraries, "FILE", "A custom operator library");
  group.add_option("--runtime-lib", session.library, "Another runtime, or its virtual environment")
      ->check(NotEmpty())
      ->type_name("PATH");
  group.add_flag("--verbose", flags.verbose, "Show what the runtime prints");
}

// A path may hold "=", so a file that exists is taken whole.
InputFile ParseInputFile(const std::string& word) {
  const std::size_t equals = word.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(word, ignored)) return {"", word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Status ParseLists(RunFlags& flags) {
  RunRequest& request = flags.request;
  OPMETER_ASSIGN(const KeyValues shapes,
                 ParsePairs(flags.shapes, SplitAt::kLast).WithContext("--shape"));
  for (const auto& [name, text] : shapes) {
    OPMETER_ASSIGN(request.inputs.shapes[name], ParseShape(text).WithContext("--shape"));
  }
  OPMETER_ASSIGN(const KeyValues sizes,
                 ParsePairs(flags.dimensions, SplitAt::kLast).WithContext("--dim"));
  for (const auto& [name, text] : sizes) {
    OPMETER_ASSIGN(auto list, ParseSizes(text).WithContext("--dim"));
    request.sweep.emplace_back(name, std::move(list));
  }
  for (const std::string& word : flags.inputs) request.inputs.files.push_back(ParseInputFile(word));
  OPMETER_ASSIGN(
      request.session.backend_options,
      ParsePairs(flags.backend_options, SplitAt::kFirst).WithContext("--backend-option"));
  OPMETER_ASSIGN(request.session.entries,
                 ParsePairs(flags.entries, SplitAt::kFirst).WithContext("--session-config"));
  return {};
}

Status RunWithProgress(RunRequest request, bool verbose, std::vector<Profile>& profiles) {
  ProgressBar bar(ProgressTerminal());
  request.progress = [&](std::string_view stage, double done) { bar.Update(stage, done); };
  request.worker.on_wait = [&] { bar.Redraw(); };
  if (verbose) {
    request.worker.on_log = [&](std::string_view line) {
      bar.Erase();
      PrintNotice("runtime", line);
    };
  }
  return RunModel(request, profiles);
}

bool IsSweep(const RunRequest& request) {
  return std::ranges::any_of(request.sweep, [](const auto& one) { return one.second.size() > 1; });
}

Status ArrangeToSaveOutputs(RunFlags& flags) {
  const std::filesystem::path path = flags.outputs_file;
  if (path.extension() != ".npz") return BadInput("the file's name must end in .npz");
  if (IsSweep(flags.request)) return BadInput("it holds the outputs of one size; give --dim one");
  for (const InputFile& input : flags.request.inputs.files) {
    if (std::error_code absent; std::filesystem::equivalent(input.path, path, absent))
      return BadInput("that would overwrite an input; choose another name");
  }
  OPMETER_ASSIGN(AtomicFile created, AtomicFile::Create(path));
  const auto file = std::make_shared<AtomicFile>(std::move(created));
  flags.request.on_outputs = [file](const std::vector<Tensor>& outputs) -> Status {
    OPMETER_ASSIGN(const std::string bytes, numpy::WriteNpz(outputs).WithContext("--save-outputs"));
    OPMETER_TRY(file->Write(bytes).WithContext("--save-outputs"));
    return file->Commit().WithContext("--save-outputs");
  };
  return {};
}

Status Execute(RunFlags& flags) {
  OPMETER_TRY(ParseLists(flags));
  const std::filesystem::path model = flags.request.session.model;
  OPMETER_TRY(flags.output.Open({&model, 1}));
  if (IsSweep(flags.request)) flags.output.AlwaysArray();
  if (!flags.outputs_file.empty())
    OPMETER_TRY(ArrangeToSaveOutputs(flags).WithContext("--save-outputs " + flags.outputs_file));
  std::vector<Profile> profiles;
  Status status = RunWithProgress(flags.request, flags.verbose, profiles);
  if (!profiles.empty()) OPMETER_TRY(flags.output.Write(profiles, std::nullopt));
  return status;
}

}  // namespace

Action DeclareRun(CLI::App& command) {
  const auto flags = std::make_shared<RunFlags>();
  command.description("Measure a model, and show where its time goes");
  command
      .add_option("MODEL", flags->request.session.model,
                  "An .onnx, .ort or .tflite file, a SavedModel or a frozen graph")
      ->required()
      ->type_name("");
  DeclareInputs(StartSection(command, "Inputs"), *flags);
  DeclareBudget(StartSection(command, "Measuring"), flags->request);
  DeclareRuntime(StartSection(command, "Runtime"), *flags);
  flags->output.Declare(command);
  command.footer(R"(Examples:
  opmeter run model.onnx
  opmeter run model.tflite --threads 2 --by scope -o before.opm
  opmeter run saved_model/ --signature serving_default
  opmeter run model.onnx --dim sequence_length=16,128,512
  opmeter run model.onnx --shape x=1x3x48x320 --threads 1
  opmeter run model.onnx --input sample.npz --json)");
  return [flags] { return Execute(*flags); };
}

}  // namespace opmeter::cli
