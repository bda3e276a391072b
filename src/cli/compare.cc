#include <fmt/format.h>

#include <memory>

#include "analysis/compare/saved.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/live_flags.h"
#include "cli/output.h"
#include "core/profile/recorded.h"
#include "formats/files.h"
#include "report/html/html.h"
#include "runtimes/model_file.h"
#include "runtimes/saved_links.h"

namespace opmeter::cli {
namespace {

namespace fs = std::filesystem;

struct CompareFlags {
  Both<std::string> paths;
  LiveFlags live;
  SessionFlags common;
  Both<SessionFlags> own;
  Both<std::string> places;
  std::optional<std::uint64_t> warmup;
  ComparisonView view;
  bool layers = false;
  bool by_memory = false;
  bool json = false;
  bool markdown = false;
  SavedOutput saved;
  HtmlOutput html;
  const CLI::App* command = nullptr;
};

// The two sides' profiles, kept for -o and --html.
struct Kept {
  std::vector<Profile> to_save;
  Both<std::vector<Profile>> to_report;
  Status links;  // An error if the comparison ended early.
};

// An unreadable model is recognised by its file name, so that the error speaks of a model and not
// of a profile.
bool IsModel(const fs::path& path) { return IsNamedAsModel(path) || ReadModelFile(path).ok(); }

Result<std::vector<Comparison>> CompareModels(const CompareFlags& flags, Kept& kept) {
  if (flags.warmup)
    return BadInput(
        "--warmup is for profile files; leave it out, since opmeter warms up models automatically");
  Both<SessionConfig> configs;
  for (const std::size_t side : {0, 1}) {
    configs[side].model = flags.paths[side];
    OPMETER_TRY(flags.common.ApplyTo(configs[side].options));
    OPMETER_TRY(flags.own[side].ApplyTo(configs[side].options));
  }
  ProgressBar bar(ProgressTerminal());
  OPMETER_ASSIGN(LiveRequest request, flags.live.Parse(bar, flags.places));
  request.may_end_early = true;
  request.compares_layers = flags.layers;
  request.weighs_memory = flags.by_memory || flags.view.memory_gate;
  // A session that steps through a decoder's cache gives only the logits.
  if (flags.layers) request.workload.stepping = Stepping::kNever;
  Result<std::vector<Comparison>> comparisons = CompareLive(configs, request, kept.to_report);
  kept.links = request.worker.target->CheckLink();
  if (kept.links.ok() && request.target_of_b != nullptr)
    kept.links = request.target_of_b->CheckLink();
  for (const std::vector<Profile>& side : kept.to_report) {
    if (flags.saved.is_wanted()) kept.to_save.insert(kept.to_save.end(), side.begin(), side.end());
  }
  return comparisons;
}

Result<std::vector<Comparison>> CompareFiles(const CompareFlags& flags, Kept& kept) {
  const auto for_files = {
      "A",      "B",          "--metric", "--threshold", "--warmup", "--fail-if-slower", "--top",
      "--json", "--markdown", "--html",   "--output",    "--by",     "--fail-if-larger"};
  for (const CLI::Option* option : flags.command->parse_order()) {
    const std::string name =
        option->get_lnames().empty() ? option->get_name() : "--" + option->get_lnames()[0];
    if (std::ranges::count(for_files, name) == 0)
      return BadInput(
          fmt::format("{} is for models, but A and B are profiles; leave it out", name));
  }
  Both<std::vector<Profile>> sides;
  for (const std::size_t side : {0, 1}) {
    const fs::path path = flags.paths[side];
    if (path.empty()) {
      const auto second =
          std::ranges::find_if(sides[0] | std::views::drop(1),
                               [](const Profile& one) { return !IsLaterPhase(one.source); });
      if (2 * (second - sides[0].begin()) != std::ssize(sides[0]))
        return BadInput("give two profiles, a model, or a file that `compare -o` saved");
      sides[1].assign(std::move_iterator(second), std::move_iterator(sides[0].end()));
      sides[0].erase(second, sides[0].end());
      break;
    }
    OPMETER_ASSIGN(sides[side], ReadProfileFiles({&path, 1}, flags.saved.is_wanted()));
    LinkRecordedModels(sides[side]);
    if (flags.saved.is_wanted())
      kept.to_save.insert(kept.to_save.end(), sides[side].begin(), sides[side].end());
  }
  for (std::size_t side = 0; side < 2 && flags.html.is_wanted(); ++side) {
    const Profile& first = sides[side].front();
    kept.to_report[side] = first.is_recording() ? MergeRecordings(sides[side]) : std::vector{first};
    for (const Profile& later : sides[side] | std::views::drop(1)) {
      if (!IsLaterPhase(later.source)) break;
      kept.to_report[side].push_back(later);
    }
  }
  if (flags.by_memory)
    return BadInput(
        "--by memory is for models, but A and B are profiles; give the two models instead");
  return CompareSaved(
      std::move(sides), flags.warmup,
      {.metric = flags.live.metric.value_or(Metric::kMedian), .threshold = flags.live.threshold});
}

Status SaveHtml(CompareFlags& flags, std::span<const Comparison> comparisons,
                Both<std::vector<Profile>> sides) {
  if (!flags.html.is_wanted()) return {};
  std::vector<Profile>& profiles = sides[0];
  const std::size_t first_of_b = profiles.size();
  std::ranges::move(sides[1], std::back_inserter(profiles));
  OPMETER_ASSIGN(const std::vector<Summary> summaries, SummariseEach(profiles, {flags.warmup}));
  return flags.html.Save(profiles, {.summaries = summaries,
                                    .comparisons = comparisons,
                                    .view = flags.view,
                                    .first_of_b = first_of_b});
}

Result<Exit> CompareSides(CompareFlags& flags) {
  for (const std::string& path : flags.paths) {
    std::error_code error;
    if (!path.empty() && path != "-" && !fs::exists(path, error))
      return NotFound("there is no such file").WithContext(path);
  }
  const bool is_live = IsModel(flags.paths[0]);
  if (flags.paths[1].empty() && is_live) flags.paths[1] = flags.paths[0];
  if (!flags.paths[1].empty() && is_live != IsModel(flags.paths[1])) {
    return BadInput(
        fmt::format("only {0} is a model; give two models, or first save a profile with `opmeter "
                    "run {0} -o FILE.opm`",
                    flags.paths[is_live ? 0 : 1]));
  }
  const std::vector<fs::path> sources(flags.paths.begin(), flags.paths.end());
  OPMETER_TRY(flags.saved.Open(sources));
  OPMETER_TRY(flags.html.Open(sources));
  Kept kept;
  OPMETER_ASSIGN(const std::vector<Comparison> comparisons,
                 is_live ? CompareModels(flags, kept) : CompareFiles(flags, kept));

  Status saved = flags.saved.Save(kept.to_save);
  Status reported = SaveHtml(flags, comparisons, std::move(kept.to_report));
  std::string text = flags.json ? RenderJson(comparisons, flags.view) : "";
  for (const Comparison& comparison : comparisons) {
    if (flags.json) break;
    text += (text.empty() ? "" : "\n") + (flags.markdown
                                              ? RenderMarkdown(comparison, flags.view)
                                              : RenderText(comparison, flags.view, StdoutStyle()));
  }
  OPMETER_TRY(Print(text));
  Gate gate = Gate::kPassed;
  std::vector<WarnedOf> warned;
  for (const Comparison& comparison : comparisons) {
    const Source& source = comparison.sides[0].source;
    warned.push_back({source, source.model, comparison.warnings});
    gate = Worse(gate, flags.view.GateOf(comparison).value_or(Gate::kPassed));
  }
  PrintWarnings(warned);
  OPMETER_TRY(std::move(kept.links));
  OPMETER_TRY(std::move(saved));
  OPMETER_TRY(std::move(reported));
  return gate == Gate::kFailed   ? Exit::kGateFailed
         : gate == Gate::kUnsure ? Exit::kGateUnsure
                                 : Exit::kDone;
}

}  // namespace

Action DeclareCompare(CLI::App& command) {
  const auto flags = std::make_shared<CompareFlags>();
  flags->command = &command;
  command.description(
      "Say whether a change made a model faster, and where.\nRuns two models, or one model with "
      "two settings, in alternation, and gives a verdict with a 95% confidence interval. Also "
      "compares saved profiles and recordings.");
  command
      .add_option("A", flags->paths[0], "The baseline: a model, a profile, or a folder of profiles")
      ->required()
      ->check(NotEmpty())
      ->type_name("");
  command
      .add_option("B", flags->paths[1],
                  "The candidate, of the same kind as A (default: the same model as A, for "
                  "comparing settings)")
      ->check(NotEmpty())
      ->type_name("");
  flags->live.Declare(command, 15);
  command
      .add_option("--warmup", flags->warmup,
                  "For profile files, leave out this many runs at the start (default: 1 if the "
                  "file has several runs)")
      ->transform(WholeNumber(0, kMaxSpans))
      ->type_name("N");
  flags->common.Declare(command);
  flags->own[0].Declare(command, "a-");
  flags->own[1].Declare(command, "b-");
  for (const std::size_t side : {0, 1})
    command.add_option(side == 0 ? "--a-on" : "--b-on", flags->places[side])
        ->check(NotEmpty())
        ->group("");
  CLI::App& group = StartSection(command, "Output");
  AddPercentage(
      group, "--fail-if-slower", [flags = flags.get()](double share) { flags->view.gate = share; },
      "Exit with 1 if B is more than P% slower than A, with 0 if it is not, and with 3 if the "
      "measurement cannot tell");
  AddPercentage(
      group, "--fail-if-larger",
      [flags = flags.get()](double share) { flags->view.memory_gate = share; },
      "Exit with 1 if B's peak memory is more than P% above A's, with 0 if it is not, and with 3 "
      "if either is unknown");
  group
      .add_option_function<std::string>(
          "--by",
          [flags = flags.get()](const std::string& by) {
            flags->view.folds = by != "op";
            flags->by_memory = by == "memory";
          },
          "layer folds repeated blocks into one row, op lists each operator, and memory adds the "
          "change in peak memory (default: layer)")
      ->check(CLI::IsMember({"layer", "op", "memory"}).description(""))
      ->type_name("WHAT");
  group.add_flag("--layers", flags->layers,
                 "List the numerical error that each layer of B adds, measured against A");
  group.add_option("--top", flags->view.top, "The number of rows in the table (default: 8)")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("N");
  CLI::Option* json = group.add_flag("--json", flags->json,
                                     "Print JSON instead of text, with every group of operators");
  group
      .add_flag("--markdown", flags->markdown,
                "Print Markdown instead of text, for a pull request comment")
      ->excludes(json);
  flags->html.Declare(group);
  flags->saved.Declare(group, "Also save the profiles of A and B in one file");
  command.footer(R"(A Runtime flag applies to both sides. Put a- or b- before its name to set it for
one side, as in --a-threads 1 or --b-backend cuda. --a-python and --b-python
take one side's runtime from a virtual environment. --a-on and --b-on measure
one side on another machine.

Examples:
  opmeter compare model.onnx model_int8.onnx --inputs samples/ --layers
  opmeter compare model.onnx --a-threads 1 --b-threads 4 --metric p99
  opmeter compare model.onnx --a-python old/.venv --b-python new/.venv
  opmeter compare old.onnx new.onnx --fail-if-slower 3% --markdown
  opmeter compare before.json after.json --html report.html
  opmeter compare old_recordings/ new_recordings/)");
  return [flags] { return CompareSides(*flags); };
}

}  // namespace opmeter::cli
