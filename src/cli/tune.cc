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
      return BadInput("--metric is of latency; leave it out with --for throughput");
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
  command.description("Find the settings that run a model fastest here");
  command.add_option("MODEL", flags->model, "Any that `run` takes")->required()->type_name("");
  flags->live.Declare(command, 30);
  command.add_option("--for", flags->aim, "latency, or throughput with a caller a core")
      ->check(CLI::IsMember({"latency", "throughput"}).description(""))
      ->type_name("AIM");
  flags->session.Declare(command);
  StartSection(command, "Output").add_flag("--json", flags->json, "Print JSON");
  command.footer(R"(A Runtime flag that you give is kept, and the other settings are raced.

Examples:
  opmeter tune model.onnx
  opmeter tune model.tflite --backend cpu
  opmeter tune model.onnx --for throughput --callers 8)");
  return [flags] { return ExitFor(TuneModel(*flags)); };
}

}  // namespace opmeter::cli
