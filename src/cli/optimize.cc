#include "measure/optimize/optimize.h"

#include <fmt/format.h>

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/live_flags.h"
#include "cli/output.h"
#include "core/io/cleanup.h"
#include "report/compare/render.h"
#include "report/html/html.h"

namespace opmeter::cli {
namespace {

constexpr int kSecondsIfExact = 60;
constexpr int kSecondsIfLossy = 300;

struct OptimizeFlags {
  std::string model;
  std::string output;
  LiveFlags live;
  SessionFlags session;
  AccuracyBudget accuracy;
  std::set<std::string_view> allowed;
  bool json = false;
  HtmlOutput html;
  const CLI::App* command = nullptr;
};

Status PrintOptimisation(const Optimisation& result, const OptimizeFlags& flags) {
  OPMETER_TRY(Print(flags.json ? RenderJson(result) : RenderText(result, StdoutStyle())));
  for (const Warning& warning : result.start.warnings) PrintNotice("warning", warning.message);
  return {};
}

Result<Optimisation> OptimizeWithProgress(const OptimizeFlags& flags) {
  SessionConfig config{.model = flags.model};
  OPMETER_TRY(flags.session.ApplyTo(config.options));
  ProgressBar bar(ProgressTerminal());
  OptimizeRequest request{.output = flags.output,
                          .accuracy = flags.accuracy,
                          .allowed = flags.allowed,
                          .explains = flags.html.is_wanted()};
  OPMETER_ASSIGN(request.live, flags.live.Parse(bar));
  if (flags.accuracy.is_given() && flags.command->count("--seconds") == 0)
    request.live.budget = ToNanos(kSecondsIfLossy);
  const InputRequest& inputs = request.live.workload.inputs;
  if (flags.allowed.contains(kFixSizes) && inputs.dimensions.empty() && inputs.shapes.empty())
    return BadInput("--fix-sizes takes its sizes from --dim and --shape; add one of these flags");
  if (config.options.Has(kOutputName))
    return BadInput("optimize checks every output of the model; leave out --output-name");

  // A signal, or an error, still reports the model that has been written.
  std::optional<Optimisation> so_far;
  request.on_update = [&](const Optimisation& result) {
    const auto lock = DeferSignals();
    so_far = result;
  };
  Cleanup report([&] {
    if (!so_far) return;
    so_far->start.warnings.push_back(
        {"interrupted", "the search was stopped, so some steps were not tried"});
    if (ProgressTerminal() != nullptr) std::fputc('\n', ProgressTerminal());
    std::ignore = PrintOptimisation(*so_far, flags);
  });
  Result<Optimisation> result = Optimize(config, request);
  const bool was_cut_off = !request.live.worker.target->CheckLink().ok();
  if (result.ok() || !so_far || (so_far->written.empty() && !was_cut_off)) report.Cancel();
  return result;
}

Status OptimizeModel(OptimizeFlags& flags) {
  const std::vector<std::filesystem::path> sources = {flags.model, flags.output};
  OPMETER_TRY(flags.html.Open(sources));
  OPMETER_ASSIGN(const Optimisation result, OptimizeWithProgress(flags));
  Status reported =
      flags.html.Save({}, {.comparisons = result.confirmations, .optimisation = &result});
  OPMETER_TRY(PrintOptimisation(result, flags));
  return reported;
}

void DeclareBudget(CLI::App& group, AccuracyBudget& budget) {
  const auto check = [](const char* flag, double share, const char* example) {
    if (!(share > 0 && share < 1))
      throw CLI::ValidationError(flag, fmt::format("give a budget such as {}", example));
    return share;
  };
  group
      .add_option_function<double>(
          "--max-error",
          [&budget, check](double error) {
            budget.max_error = check("--max-error", error, "0.01");
          },
          "Allow lossy steps, such as quantisation, if each output's error (1 - cosine similarity "
          "with the original's) stays under E (default: no lossy steps)")
      ->type_name("E");
  AddPercentage(
      group, "--min-agreement",
      [&budget, check](double share) {
        budget.min_agreement = check("--min-agreement", share, "99%, and under 100%");
      },
      "Allow lossy steps if the top class matches the original's on at least P% of inputs "
      "(default: no lossy steps)");
}

}  // namespace

Action DeclareOptimize(CLI::App& command) {
  const auto flags = std::make_shared<OptimizeFlags>();
  flags->command = &command;
  command.alias("optimise")
      ->description(
          "Rewrite a model to make it faster.\nTries graph rewrites, and keeps each one that "
          "is faster and gives the same outputs. With --max-error or --min-agreement, it also "
          "tries quantisation. If nothing is faster, no file is written.");
  command.add_option("MODEL", flags->model, "The model to start from, which is never modified")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", flags->output, "Where to write the faster model")
      ->required()
      ->check(NotEmpty())
      ->type_name("OUT");
  CLI::App& steps = StartSection(command, "Steps");
  DeclareBudget(steps, flags->accuracy);
  for (const auto& [name, help] :
       {std::pair(kAllowNewerOpset,
                  "Allow steps that raise the model's opset (default: they are measured but "
                  "not kept)"),
        {kAllowRuntimeOps,
         "Allow steps that use operators specific to the runtime (default: they are measured but "
         "not kept)"},
        {kFixSizes,
         "Allow making dynamic dimensions static, at the sizes given by --dim and --shape"}}) {
    steps.add_flag_callback(
        fmt::format("--{}", name),
        [flags = flags.get(), flag = name] { flags->allowed.insert(flag); }, help);
  }
  flags->live.Declare(command, kSecondsIfExact);
  flags->session.Declare(command);
  command.get_option("--output-name")->group("");
  CLI::App& output = StartSection(command, "Output");
  output.add_flag("--json", flags->json, "Print JSON instead of text");
  flags->html.Declare(output);
  command.footer(
      fmt::format(R"(--max-error and --min-agreement need real inputs (--inputs, or --text for an
LLM), and raise the default of --seconds to {}.

Examples:
  opmeter optimize model.onnx -o fast.onnx
  opmeter optimize model.onnx -o fast.onnx --like recordings/
  opmeter optimize model.onnx -o int8.onnx --inputs samples/ --min-agreement 99%)",
                  kSecondsIfLossy));
  return [flags] { return ExitFor(OptimizeModel(*flags)); };
}

}  // namespace opmeter::cli
