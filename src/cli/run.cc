#include <filesystem>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/model_flags.h"
#include "cli/output.h"
#include "formats/numpy/numpy.h"
#include "measure/run_model.h"
#include "runtimes/driver.h"

namespace opmeter::cli {
namespace {

struct RunFlags {
  RunRequest request;
  InputFlags inputs;
  SessionFlags session;
  WorkerFlags worker;
  std::string outputs_file;
  Output output;
};

void DeclareBudget(CLI::App& group, RunRequest& request) {
  agent::Budget& budget = request.budget;
  group
      .add_option(
          "--runs", budget.runs,
          "Time this many runs. With --seconds too, the first limit reached ends the timing")
      ->transform(WholeNumber(1, agent::kMaxRuns))
      ->type_name("N");
  group
      .add_option_function<double>(
          "--seconds", [&](double s) { budget.time = ToNanos(s); },
          "Time runs for this many seconds (default: 1.5 to 3.5, ending early once the median is "
          "known to within 1%)")
      ->check(Seconds())
      ->type_name("S");
  group
      .add_option("--warmup", budget.warmup,
                  "Untimed warm-up runs, including the first run (default: until the latency "
                  "settles, for up to 1 second)")
      ->transform(WholeNumber(0, agent::kMaxRuns))
      ->type_name("N");
}

Status RunWithProgress(RunFlags& flags, std::vector<Profile>& profiles) {
  ProgressBar bar(ProgressTerminal());
  RunRequest request = flags.request;
  OPMETER_ASSIGN(const std::shared_ptr<Target> target, flags.worker.Connect(bar));
  request.worker = flags.worker.OptionsFor(target, bar);
  request.progress = target->progress();
  Status status = RunModel(request, [&](Profile profile) {
    profiles.push_back(std::move(profile));
    target->StopGentlyOnSignal();
  });
  if (status.ok() || profiles.empty() || target->CheckLink().ok()) return status;
  return {status.code(), status.origin(),
          std::string(status.message()) + "; the report covers the runs that finished before that"};
}

bool IsSweep(const RunRequest& request) {
  return std::ranges::any_of(request.sweep, [](const auto& one) { return one.second.size() > 1; });
}

Status ArrangeToSaveOutputs(RunFlags& flags) {
  const std::filesystem::path path = flags.outputs_file;
  if (path.extension() != ".npz") return BadInput("the file's name must end in .npz");
  if (IsSweep(flags.request))
    return BadInput(
        "the file can hold the outputs of only one input size; give each --dim a single size");
  if (!flags.request.workload.samples.empty() || !flags.request.workload.like.empty())
    return BadInput(
        "the file can hold the outputs of only one sample; give one sample with --input instead of "
        "--inputs or --like");
  // The file holds the model's own outputs, unless a decoder's phases are asked for.
  if (WorkloadRequest& workload = flags.request.workload; !workload.generation.is_given())
    workload.stepping = std::min(workload.stepping, Stepping::kIfNeeded);
  for (const InputFile& input : flags.request.workload.inputs.files) {
    if (std::error_code absent; std::filesystem::equivalent(input.path, path, absent))
      return BadInput("that would overwrite an input; choose another name");
  }
  OPMETER_ASSIGN(AtomicFile created, AtomicFile::Create(path));
  const auto file = std::make_shared<AtomicFile>(std::move(created));
  const std::string flag = "--save-outputs " + flags.outputs_file;
  flags.request.on_outputs = [file, flag](const std::vector<Tensor>& outputs) -> Status {
    OPMETER_ASSIGN(const std::string bytes, numpy::WriteNpz(outputs).WithContext(flag));
    OPMETER_TRY(file->Write(bytes).WithContext(flag));
    return file->Commit().WithContext(flag);
  };
  return {};
}

Status RunAndShow(RunFlags& flags) {
  OPMETER_TRY(flags.inputs.Parse(flags.request.workload, flags.request.sweep));
  OPMETER_TRY(flags.session.ApplyTo(flags.request.session.options));
  std::vector<std::filesystem::path> sources = {flags.request.session.model,
                                                flags.request.workload.like};
  for (const InputFile& input : flags.request.workload.inputs.files)
    sources.emplace_back(input.path);
  OPMETER_TRY(flags.output.Open(sources));
  flags.request.weighs_memory = flags.output.shows_memory();
  if (IsSweep(flags.request)) flags.output.AlwaysArray();
  if (!flags.outputs_file.empty())
    OPMETER_TRY(ArrangeToSaveOutputs(flags).WithContext("--save-outputs " + flags.outputs_file));
  std::vector<Profile> profiles;
  Status status = RunWithProgress(flags, profiles);
  if (!profiles.empty()) OPMETER_TRY(flags.output.Write(std::move(profiles), std::nullopt));
  return status;
}

}  // namespace

Action DeclareRun(CLI::App& command) {
  const auto flags = std::make_shared<RunFlags>();
  command.description(
      "Measure a model, and show where its time goes.\nReports the latency, the time of each "
      "layer, and what to try next. Inputs are generated unless you give them.");
  command
      .add_option("MODEL", flags->request.session.model,
                  "The model, in one of these forms:\n" +
                      JoinOverDrivers("\n", [](const Driver& one) { return one.models.help; }))
      ->required()
      ->type_name("");
  flags->inputs.Declare(command, true);
  DeclareBudget(StartSection(command, "Measuring"), flags->request);
  flags->worker.Declare(command);
  flags->session.Declare(command);
  flags->output.Declare(command);
  command
      .add_option("--save-outputs", flags->outputs_file, "Save the output tensors of the first run")
      ->check(NotEmpty())
      ->type_name("FILE.npz");
  command.footer(R"(Examples:
  opmeter run model.onnx
  opmeter run model.tflite --threads 2 --by scope -o before.opm
  opmeter run model.onnx --html report.html
  opmeter run model.onnx --by memory
  opmeter run saved_model/ --signature serving_default
  opmeter run model.onnx --dim sequence_length=16,128,512
  opmeter run model.onnx --shape x=1x3x48x320 --threads 1
  opmeter run model.onnx --input sample.npz --json
  opmeter run model.onnx --like recordings
  opmeter run model.onnx --on ssh://pi
  opmeter run model.gguf --context 128,2048)");
  return [flags] { return ExitFor(RunAndShow(*flags)); };
}

}  // namespace opmeter::cli
