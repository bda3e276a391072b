#include "measure/compare/tune.h"

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/live_flags.h"
#include "report/compare/render.h"

namespace opmeter::cli {
namespace {

struct TuneFlags {
  std::string model;
  LiveFlags live;
  SessionFlags session;
  std::string aim = "latency";
  bool json = false;
};

Result<Tuning> TuneWithProgress(const TuneFlags& flags, Status& link) {
  SessionConfig config{.model = flags.model};
  OPMETER_TRY(flags.session.ApplyTo(config.options));
  ProgressBar bar(ProgressTerminal());
  OPMETER_ASSIGN(LiveRequest request, flags.live.Parse(bar));
  if (flags.aim == "throughput") {
    if (flags.live.metric)
      return BadInput("--metric chooses a latency statistic; leave it out with --for throughput");
    request.metric = Metric::kMean;
    request.callers = flags.live.callers.value_or(request.worker.target->machine().cores);
  }
  OPMETER_ASSIGN(Workload workload, MakeWorkload(request.workload, config.model));
  request.may_end_early = true;
  Result<Tuning> tuning = Tune(config, std::move(workload), request);
  link = request.worker.target->CheckLink();
  return tuning;
}

Status TuneModel(const TuneFlags& flags) {
  Status link;
  OPMETER_ASSIGN(const Tuning tuning, TuneWithProgress(flags, link));
  OPMETER_TRY(Print(flags.json ? RenderJson(tuning) : RenderText(tuning, StdoutStyle())));
  for (const Warning& warning : tuning.warnings) PrintNotice("warning", warning.message);
  return tuning.is_finished ? Status() : std::move(link);
}

}  // namespace

Action DeclareTune(CLI::App& command) {
  const auto flags = std::make_shared<TuneFlags>();
  command.description(
      "Find the runtime settings that run a model fastest.\nTries the thread count and the "
      "runtime's other settings, and prints the best as flags and as code. The result holds for "
      "the machine that was measured.");
  command.add_option("MODEL", flags->model, "A model in any format that `opmeter run` accepts")
      ->required()
      ->type_name("");
  flags->live.Declare(command, 30);
  command
      .add_option("--for", flags->aim,
                  "What to optimise: latency, or throughput, which uses one caller per core unless "
                  "you give --callers (default: latency)")
      ->check(CLI::IsMember({"latency", "throughput"}).description(""))
      ->type_name("AIM");
  flags->session.Declare(command);
  StartSection(command, "Output").add_flag("--json", flags->json, "Print JSON instead of text");
  command.footer(R"(A Runtime flag that you give stays fixed, and only the other settings are tried.

Examples:
  opmeter tune model.onnx
  opmeter tune model.tflite --backend cpu
  opmeter tune model.onnx --for throughput --callers 8)");
  return [flags] { return ExitFor(TuneModel(*flags)); };
}

}  // namespace opmeter::cli
