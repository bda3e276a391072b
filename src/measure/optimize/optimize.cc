#include "measure/optimize/optimize.h"

#include <fmt/format.h>

#include "core/io/atomic_file.h"
#include "measure/compare/profiles.h"
#include "measure/compare/tune.h"
#include "measure/optimize/samples.h"
#include "measure/optimize/search.h"
#include "runtimes/model_file.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

// Each step runs all of these several times, and only lossy steps need more.
constexpr std::size_t kSamplesToTime = 12;

Result<std::unique_ptr<Workshop>> OpenWorkshopFor(const Setup& setup) {
  if (setup.driver->open_workshop != nullptr)
    return setup.driver->open_workshop(setup.config().model, setup.model);
  const auto models = [](const Driver& one) { return one.open_workshop ? one.info.title : ""; };
  return Unsupported(
      fmt::format("optimize rewrites only the models of {}; `opmeter tune` finds the best settings "
                  "for this model",
                  JoinOverDrivers(" and ", models)));
}

Status CheckOutput(const Setup& setup, const Workshop& workshop, const fs::path& output) {
  const fs::path model = setup.config().model;
  std::vector<fs::path> originals = {model};
  for (const std::string& name : setup.model.external_files)
    originals.push_back(model.parent_path() / name);
  for (const fs::path& file : workshop.FilesOf(output)) {
    for (const fs::path& original : originals) {
      if (std::error_code absent; fs::equivalent(file, original, absent))
        return BadInput(
            fmt::format("that would overwrite {}; choose another name", original.native()));
    }
  }
  if (output.extension() != model.extension() && !IsNamedAsModel(output))
    return BadInput(fmt::format("the new model's name must end in {}", model.extension().native()));
  return AtomicFile::Create(output).status();
}

void AnnounceLength(const Search& search, std::size_t samples) {
  // Most models have about this many steps and settings that are worth a race.
  const int races = search.request.accuracy.is_given() ? 20 : 8;
  const int passes = search.request.accuracy.is_given() ? 4 : 0;
  const Nanos expected =
      races * search.arena.TimeToTry(Nanos(1)) +
      passes * search.best->sides[0].latency * std::min<std::size_t>(samples, 5000);
  AnnounceIfLonger(search.request.live, expected,
                   fmt::format("each step is timed in {} processes per side that must load the "
                               "model and run it several times; Ctrl-C keeps the best model so far",
                               kFewestProcesses));
}

// Tunes the best model's settings. The backend is fixed, and settings that change the outputs are
// rejected, so that the report's claim about the outputs holds.
Status TrySettings(Search& search, SessionConfig config, Workload workload) {
  // The model may no longer have the dimensions that the flags name.
  const Contender& first = search.best->sides[0];
  for (std::size_t i = 0; !first.workload->step() && i < workload.cases.size(); ++i) {
    InputRequest& inputs = workload.cases[i].inputs = {};
    for (const Tensor& tensor : first.samples[i].tensors)
      inputs.files.push_back({tensor.name, "given", tensor});
  }
  config.model = search.best->setup.config().model;
  config.options.Set(kBackendName, search.best->setup.options().Text(kBackendName));
  LiveRequest request = search.request.live;
  request.budget = std::clamp(search.TimeAt(1) - Now(), Nanos(1),
                              std::min<Nanos>(request.budget / 3, std::chrono::seconds(20)));
  request.announce = LiveRequest().announce;
  OPMETER_ASSIGN(Tuning tuning, Tune(config, std::move(workload), request));
  std::string_view why_not =
      tuning.is_finished ? "not kept: the gain did not repeat" : "not kept: it was not retested";
  if (!tuning.winner.empty() &&
      !tuning.confirmations[0].outputs.value_or(OutputComparison()).differences.AreEqual()) {
    tuning.winner.clear();
    why_not = "the settings together change the outputs";
  }
  for (Trial& trial : tuning.trials) {
    if (tuning.winner.empty() && std::exchange(trial.kept, false)) trial.problem = why_not;
  }
  if (!search.result.written.empty()) {
    for (Comparison& one : tuning.confirmations) {
      for (SideFacts& side : one.sides) side.source.model = search.result.written;
    }
  }
  search.result.tuning = std::move(tuning);
  return {};
}

Status Explain(Search& search) {
  const LiveRequest& request = search.request.live;
  for (std::size_t i = 0; i < search.result.confirmations.size(); ++i) {
    const Both<const Contender*> sides = {&search.arena.origin()->sides[i], &search.best->sides[i]};
    OPMETER_ASSIGN(const auto processes,
                   ProfileInTurns(sides, request.metric, request.budget / 20,
                                  [&](double done) { request.progress("profiling", done); }));
    AddOperators(sides, processes, search.result.confirmations[i]);
  }
  return {};
}

}  // namespace

Result<Optimisation> Optimize(const SessionConfig& config, const OptimizeRequest& request) {
  const LiveRequest& live = request.live;
  const Nanos start = Now();
  live.progress("loading", 0);
  OPMETER_ASSIGN(const Workload all, MakeWorkload(live.workload, config.model));
  const Workload timed = Thinned(all, kSamplesToTime);
  const SessionConfig like = LikeWorkload(config, all);
  OPMETER_ASSIGN(Setup setup, Prepare(like, live.worker, live.workload.stepping));
  // Only this file is rewritten, so only its own phases are raced.
  setup.partner.reset();
  OPMETER_ASSIGN(const auto workshop, OpenWorkshopFor(setup).WithContext(config.model));
  OPMETER_TRY(
      CheckOutput(setup, *workshop, request.output).WithContext("-o " + request.output.native()));
  const bool is_lossy = request.accuracy.is_given();
  Status tools = workshop->CheckTools();
  if (is_lossy && !tools.ok()) return tools;
  OPMETER_ASSIGN(const Arena arena, Arena::Open(std::move(setup), timed, live));
  if (is_lossy) {
    OPMETER_TRY(Samples::CheckBudget(*arena.origin(), request.accuracy));
    if (const auto too_few = Samples::ForeseeTooFew(arena, all, request.accuracy))
      live.announce(*too_few);
  }

  Search search(request, arena, *workshop, like, start);
  if (!tools.ok())
    search.Warn("tools_missing",
                fmt::format("only opmeter's own rewrites were tried: {}", tools.message()));
  AnnounceLength(search, all.cases.size());
  live.progress("trying other sizes", 0);
  OPMETER_ASSIGN(
      search.test,
      EqualityTest::Create(arena.origin(), search.result.start.warnings).WithContext(config.model));
  OPMETER_ASSIGN(const std::vector<Observed> profiles, search.Observe(*arena.origin()));
  OPMETER_TRY(TryExactSteps(search, profiles, search.TimeAt(is_lossy ? 0.2 : 0.7)));
  if (is_lossy) OPMETER_TRY(TryLossySteps(search, all, search.TimeAt(0.9)));
  OPMETER_TRY(TrySettings(search, config, timed));
  if (request.explains) OPMETER_TRY(Explain(search));
  return std::move(search.result);
}

}  // namespace opmeter
