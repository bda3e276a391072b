#include "runner/run_model.h"

#include <fmt/format.h>

#include "runner/machine.h"
#include "runner/operator_profile.h"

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
  Job(const RunRequest& request, const Setup& setup, const Dimensions& sizes)
      : request_(request), setup_(setup), wanted_(request.inputs) {
    wanted_.dimensions = sizes;
  }

  Result<Profile> Run() {
    OPMETER_ASSIGN(Measurement measurement, Measure());
    if (request_.on_outputs) {
      // A model may keep state, so these are of a first run.
      OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
      OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                     ComputeOutputs(side.worker, inputs_.tensors, inputs_.warnings));
      OPMETER_TRY(request_.on_outputs(outputs));
    }
    OPMETER_ASSIGN(Profile profile, ProfileOperators(setup_, std::move(inputs_.tensors),
                                                     std::move(measurement), request_.progress));
    DescribeSource(setup_, loaded_, inputs_, profile);
    return profile;
  }

 private:
  Result<Measurement> Measure() {
    request_.progress("loading", 0);
    OPMETER_ASSIGN(LoadedWorker side, Load(setup_, setup_.config));
    loaded_ = side.loaded;
    OPMETER_ASSIGN(inputs_, MakeInputs(loaded_.inputs, setup_.model, wanted_));
    request_.progress("first run", 0);
    OPMETER_ASSIGN(const worker::Timings first, RunFirst(setup_, side, wanted_, inputs_));

    const auto run = [&](worker::RunMany batch) { return side.worker.Ask(batch); };
    OPMETER_ASSIGN(Measurement measurement,
                   MeasureLatency(first, request_.budget, run, request_.progress));
    measurement.load = loaded_.load_time;
    measurement.peak_memory_bytes = MemoryOf(side.worker.pid()).peak;
    return measurement;
  }

  const RunRequest& request_;
  const Setup& setup_;
  InputRequest wanted_;
  worker::Loaded loaded_;
  Inputs inputs_;
};

}  // namespace

Status RunModel(const RunRequest& request, std::vector<Profile>& profiles) {
  OPMETER_ASSIGN(const std::vector<Dimensions> sweep, Combinations(request));
  OPMETER_ASSIGN(const Setup setup, Prepare(request.session, request.worker));
  for (const Dimensions& sizes : sweep) {
    std::string context = request.session.model;
    for (const auto& [name, size] : sizes) context += fmt::format(" --dim {}={}", name, size);
    OPMETER_ASSIGN(Profile profile, Job(request, setup, sizes).Run().WithContext(context));
    profiles.push_back(std::move(profile));
  }
  return {};
}

}  // namespace opmeter
