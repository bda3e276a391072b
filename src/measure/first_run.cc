#include "measure/first_run.h"

#include <fmt/format.h>

#include <algorithm>

namespace opmeter {
namespace {

Result<agent::Timings> RunOnce(Worker& worker, const Inputs& inputs) {
  agent::Timings timings;
  Script script;
  script.SetInputs(worker, inputs.tensors);
  script.Ask(worker, agent::RunMany{1}, [&](agent::Timings run) { timings = std::move(run); });
  OPMETER_TRY(std::move(script).Run());
  return timings;
}

// A model with a cache has scores of inputs.
std::string SomeFlags(const std::vector<InputFlag>& flags) {
  constexpr std::size_t kMost = 4;
  std::vector<std::string> words;
  for (const InputFlag& flag : flags | std::views::take(kMost)) words.push_back(flag.Text());
  if (flags.size() > kMost) words.push_back(fmt::format("and {} more", flags.size() - kMost));
  return fmt::format("{}", fmt::join(words, " "));
}

// The graph does not always show which table an id indexes, but every table has a row 0.
std::optional<FirstRun> RunOnZeroIds(const Model& model, LoadedWorker& side, InputRequest request,
                                     const Inputs& failed) {
  request.zero_ids = true;
  Result<Inputs> inputs = MakeInputs(side.loaded.inputs, model, request);
  if (!inputs.ok()) return std::nullopt;
  std::vector<InputFlag> zeroed;
  for (std::size_t i = 0; i < failed.facts.size(); ++i) {
    if (inputs->facts[i].values != failed.facts[i].values)
      zeroed.push_back(FileFlag(failed.facts[i].name));
  }
  if (zeroed.empty()) return std::nullopt;
  Result<agent::Timings> timings = RunOnce(side.worker, *inputs);
  if (!timings.ok()) return std::nullopt;
  inputs->warnings.push_back(
      {"guessed_workload",
       fmt::format("the model fails on generated integers other than 0, and all-zero ids look up a "
                   "single row, which is quicker than real ids; give real values with {}",
                   SomeFlags(zeroed))});
  return FirstRun{*std::move(inputs), *std::move(timings)};
}

// Flags for other sizes that do run, where a size was a guess.
std::vector<InputFlag> FindSizesThatRun(const Model& model, LoadedWorker& side,
                                        InputRequest request, const Inputs& failed) {
  for (const std::int64_t size : {512, 64, 1}) {
    request.free_size = size;
    const Result<Inputs> inputs = MakeInputs(side.loaded.inputs, model, request);
    if (!side.worker.alive() || !inputs.ok() || inputs->guessed == failed.guessed) continue;
    if (!RunOnce(side.worker, *inputs).ok()) continue;
    std::vector<InputFlag> changed = inputs->guessed;
    std::erase_if(changed, [&](const InputFlag& flag) {
      return std::ranges::count(failed.guessed, flag) > 0;
    });
    return changed;
  }
  return {};
}

// The guessed values, as one remedy in a list of them.
std::string OwnValues(const Inputs& inputs) {
  std::vector<InputFlag> flags = inputs.guessed;
  std::erase_if(flags, [](const InputFlag& flag) { return flag.flag != "--value"; });
  for (InputFlag& flag : flags) flag.value = "N";
  return flags.empty() ? "" : fmt::format("give your own {}, or ", SomeFlags(flags));
}

Status BlameInputs(const InputRequest& request, const Inputs& inputs, Status error) {
  std::vector<std::string> remedies;
  if (!request.dimensions.empty() || !request.shapes.empty()) remedies.emplace_back("other sizes");
  if (!request.values.empty()) remedies.emplace_back("another --value");
  // The guesses themselves have just failed.
  std::vector<InputFlag> flags = inputs.guessed;
  std::ranges::stable_partition(flags,
                                [](const InputFlag& flag) { return flag.flag == "--value"; });
  for (InputFlag& flag : flags) flag.value = flag.flag == "--shape" ? "SHAPE" : "N";
  if (!flags.empty()) remedies.push_back("your own " + SomeFlags(flags));
  flags.clear();
  std::ranges::transform(inputs.generated, std::back_inserter(flags), FileFlag);
  if (!flags.empty()) remedies.push_back("real values with " + SomeFlags(flags));
  if (remedies.empty()) return std::move(error).WithContext("the model fails on the inputs given");
  return BadInput(fmt::format("{}. The failing run used generated {}; give {}", error.message(),
                              DescribeShapes(inputs), fmt::join(remedies, ", or ")));
}

Result<FirstRun> RunFirstStep(const Setup& setup, Worker& worker, const InputRequest& request,
                              Step step) {
  Inputs inputs;
  for (const InputFile& file : request.files) {
    const Tensor& tensor = inputs.tensors.emplace_back(file.tensor.value_or(Tensor()));
    inputs.facts.push_back(
        {tensor.name, std::string(NameOf(tensor.type)), tensor.shape, file.path});
    inputs.generated.push_back(tensor.name);
  }
  Result<agent::Timings> first = RunOnce(worker, inputs);
  if (!first.ok()) {
    const Status& error = first.status();
    const char* const remedy = error.code() == Code::kTooLarge ? "; give a shorter --context"
                               : setup.driver->only_generates || !worker.alive()
                                   ? ""
                                   : "; to measure one step, give its sizes with --dim";
    return Status(error.code(), error.origin(), std::string(error.message()) + remedy);
  }
  OPMETER_ASSIGN(const CacheFacts cache, worker.Ask(agent::DescribeCache{}));
  if (cache.bytes > 0) step.cache = cache;
  inputs.step = step;
  return FirstRun{std::move(inputs), *std::move(first)};
}

}  // namespace

Result<FirstRun> RunFirst(const Setup& setup, LoadedWorker& side, InputRequest request) {
  if (request.step) return RunFirstStep(setup, side.worker, request, *request.step);
  request.encoder_length = setup.model.encoder_length;
  OPMETER_ASSIGN(Inputs inputs, MakeInputs(side.loaded.inputs, setup.model, request));
  Result<agent::Timings> first = RunOnce(side.worker, inputs);
  if (first.ok()) return FirstRun{std::move(inputs), *std::move(first)};
  Status error = std::move(first).status();
  if (std::optional<Status> known = setup.Explain(error)) return *std::move(known);
  if (error.code() == Code::kTooLarge) {
    return TooLarge(
        fmt::format("with {} the model needs too much memory; {}give smaller sizes ({})",
                    DescribeShapes(inputs), OwnValues(inputs), error.message()));
  }
  if (!side.worker.alive() || error.code() == Code::kUnsupported) return error;
  if (std::optional<FirstRun> run = RunOnZeroIds(setup.model, side, request, inputs))
    return *std::move(run);
  const std::vector<InputFlag> flags = FindSizesThatRun(setup.model, side, request, inputs);
  if (flags.empty()) return BlameInputs(request, inputs, std::move(error));
  return BadInput(fmt::format(
      "{}. The failing run used the guessed {}; add {}, which runs, or {}give your real sizes",
      error.message(), DescribeShapes(inputs), SomeFlags(flags), OwnValues(inputs)));
}

}  // namespace opmeter
