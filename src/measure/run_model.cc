#include "measure/run_model.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/profile/statistics.h"
#include "measure/first_run.h"
#include "measure/generation/phases.h"
#include "measure/generation/text.h"
#include "measure/latency.h"
#include "measure/machine.h"
#include "measure/memory.h"
#include "measure/mix.h"
#include "measure/operator_profile.h"
#include "measure/roof.h"
#include "measure/scaling.h"

namespace opmeter {
namespace {

using Dimensions = std::map<std::string, std::int64_t>;

Result<std::vector<Dimensions>> Combinations(const RunRequest& request) {
  std::vector<Dimensions> all(1);
  for (const auto& [name, sizes] : request.sweep) {
    if (all.size() * sizes.size() > kMaxSweep) {
      return TooLarge(fmt::format("--dim gives more than {} combinations", kMaxSweep));
    }
    std::vector<Dimensions> longer;
    for (const Dimensions& chosen : all) {
      for (const std::int64_t size : sizes) longer.emplace_back(chosen)[name] = size;
    }
    all = std::move(longer);
  }
  return all;
}

class Job {
 public:
  Job(const RunRequest& request, const Setup& setup, const Workload& workload)
      : request_(request), whole_(setup), setup_(setup.For(workload)), workload_(workload) {}

  // Once the latency is measured, `keep` gets a profile whatever else fails.
  Status Run(const std::function<void(Profile)>& keep) {
    OPMETER_ASSIGN(Measurement measurement, Measure());
    const bool is_first = workload_.step().value_or(Step()).place == 0;
    Status saved = request_.on_outputs && is_first ? SaveOutputs() : Status();
    if (request_.weighs_memory && saved.ok()) saved = AddMemory(measurement);
    std::vector<Inputs> cases;
    for (const std::size_t place : to_profile_) cases.push_back(std::move(inputs_[place]));
    Result<Profile> profiled = ProfileOperators(setup_, cases, measurement, request_.progress);
    // Its latency would be the CPU's, under the backend's name.
    if (!profiled.ok() && profiled.status().code() == Code::kUnsupported)
      return std::move(profiled).status();
    const bool has_operators = profiled.ok();
    Profile profile = has_operators ? std::move(*profiled) : LatencyAlone(measurement);
    DescribeSource(setup_, loaded_, cases[cases.size() / 2], profile);
    DescribeWorkload(workload_, profile);
    profile.source.processor = processor_;
    profile.warnings.insert(profile.warnings.end(), warnings_.begin(), warnings_.end());
    // These two are of one set of shapes.
    if (has_operators && !measurement.is_mix()) {
      if (!workload_.step()) {
        AddOneThreadTimes(LikeWorkload(request_.session, workload_), request_.worker,
                          cases[0].tensors, profile);
      }
      AddRoof(target(), profile, request_.progress);
    }
    Status link = target().CheckLink();
    if (!link.ok()) {
      profile.warnings.push_back(WarnOfInterruption(
          link, has_operators
                    ? "the roofline may be missing"
                    : "no operator was timed, and the latency covers only the runs that finished"));
    }
    keep(std::move(profile));
    if (!link.ok()) return link;
    if (has_operators) return saved;
    return std::move(profiled).status().WithContext("the model's operators could not be timed");
  }

 private:
  Target& target() const { return *request_.worker.target; }

  // A model may keep state, so they are those of a first run.
  Status SaveOutputs() {
    if (!workload_.text.empty()) {
      OPMETER_ASSIGN(Tensor logits, LogitsOfText(whole_, workload_.text));
      return request_.on_outputs({std::move(logits)});
    }
    OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.load));
    OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                   ComputeOutputs(side.worker, inputs_.front().tensors, warnings_));
    return request_.on_outputs(outputs);
  }

  Status AddMemory(Measurement& measurement) {
    request_.progress("measuring memory", 0);
    OPMETER_ASSIGN(measurement.memory,
                   MeasureMemory(setup_, inputs_, measurement.peak_memory_bytes, warnings_));
    return {};
  }

  static Profile LatencyAlone(Measurement measurement) {
    measurement.cases.clear();
    return {.aggregates = Aggregates(), .measurement = std::move(measurement)};
  }

  // Makes each case's inputs and runs it once. Gives the very first run.
  Result<agent::Timings> RunEachOnce(LoadedWorker& side) {
    const std::uint64_t room = MemoryForSamples(target());
    std::uint64_t bytes = 0;
    agent::Timings first;
    for (const Case& one : workload_.cases) {
      request_.progress("first run", static_cast<double>(inputs_.size()) /
                                         static_cast<double>(workload_.cases.size()));
      OPMETER_ASSIGN(FirstRun run, RunFirst(setup_, side, one.inputs));
      for (const Tensor& tensor : run.inputs.tensors) bytes += tensor.bytes.size();
      if (!inputs_.empty() && bytes > room)
        return TooLarge("the samples are too large for memory; give fewer samples");
      if (inputs_.empty()) first = std::move(run.timings);
      inputs_.push_back(std::move(run.inputs));
    }
    return first;
  }

  // A first run may be long only for being the first, so a second run decides.
  Result<agent::Budget> BudgetAfter(Nanos first_run, Worker& worker) const {
    agent::Budget budget = request_.budget;
    if (!workload_.step() || first_run <= kLongStep || budget.warmup) return budget;
    OPMETER_ASSIGN(const agent::Timings second, worker.Ask(agent::RunMany{1}));
    if (second.latencies[0] <= kLongStep) return budget;
    budget.warmup = 1;
    if (!budget.time) budget.runs = budget.runs.value_or(3);
    return budget;
  }

  Result<Measurement> Measure() {
    request_.progress("loading", 0);
    OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.load));
    loaded_ = side.loaded;
    OPMETER_ASSIGN(const agent::Timings first, RunEachOnce(side));

    OPMETER_ASSIGN(const agent::Budget budget, BudgetAfter(first.latencies[0], side.worker));
    OPMETER_ASSIGN(Latencies latencies, MeasureLatencies(target(), side, workload_, inputs_, first,
                                                         budget, request_.progress));
    Measurement measurement = std::move(latencies.measurement);
    measurement.load = loaded_.load_time;
    processor_ = latencies.processor;
    if (std::optional<Warning> slowed = WarnIfSlowed(processor_))
      warnings_.push_back(*std::move(slowed));
    std::vector<Nanos> medians;
    for (const std::vector<Nanos>& runs : latencies.of_cases)
      medians.push_back(runs.empty() ? Nanos(0) : std::max(Median(runs), Nanos(1)));
    constexpr double kMostToProfile = 8;
    for (const ChosenCase& choice : ChooseCases(workload_, medians, kMostToProfile)) {
      to_profile_.push_back(choice.place);
      measurement.cases.push_back(choice.shares);
    }
    if (to_profile_.empty()) to_profile_ = {0};
    constexpr std::size_t kManyCycles = 20;
    const std::size_t runs = measurement.latencies.size();
    if (const std::size_t cycle = workload_.Cycle().size();
        runs % cycle != 0 && runs < kManyCycles * cycle) {
      warnings_.push_back(
          {"rough_mix",
           fmt::format(
               "{} runs cannot cover the mix of inputs in proportion; give --runs a multiple of {}",
               runs, cycle)});
    }
    return measurement;
  }

  const RunRequest& request_;
  const Setup& whole_;  // With a decoder's partner.
  const Setup& setup_;
  const Workload& workload_;
  agent::Loaded loaded_;
  ProcessorState processor_;
  std::vector<Inputs> inputs_;  // Of each case.
  std::vector<std::size_t> to_profile_;
  std::vector<Warning> warnings_;
};

}  // namespace

Status RunModel(const RunRequest& request, const std::function<void(Profile)>& keep) {
  OPMETER_ASSIGN(const std::vector<Dimensions> sweep, Combinations(request));
  std::optional<Setup> setup;
  for (const Dimensions& sizes : sweep) {
    WorkloadRequest wanted = request.workload;
    wanted.inputs.dimensions = sizes;
    OPMETER_ASSIGN(Workload common, MakeWorkload(wanted, request.session.model));
    if (!setup) {
      OPMETER_ASSIGN(
          setup, Prepare(LikeWorkload(request.session, common), request.worker, wanted.stepping));
    }
    OPMETER_ASSIGN(const std::vector<Workload> workloads,
                   SplitIntoPhases(std::move(common), wanted, std::array{&std::as_const(*setup)}));
    std::string context = request.session.model;
    for (const auto& [name, size] : sizes) context += fmt::format(" --dim {}={}", name, size);
    // A prefill may be too large for memory where decode is not.
    Status first_error;
    std::uint32_t kept = 0;
    for (const Workload& workload : workloads) {
      const std::optional<Step>& step = workload.step();
      Status status = Job(request, *setup, workload).Run([&](Profile profile) {
        if (profile.source.step) profile.source.step->place = kept++;
        keep(std::move(profile));
      });
      if (first_error.ok())
        first_error =
            std::move(status).WithContext(step ? context + ": " + step->Label() : context);
      OPMETER_TRY(request.worker.target->CheckLink());
    }
    OPMETER_TRY(std::move(first_error));
  }
  return {};
}

}  // namespace opmeter
