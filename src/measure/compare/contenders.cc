#include "measure/compare/contenders.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/profile/statistics.h"
#include "measure/first_run.h"
#include "measure/machine.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

std::optional<Tensor> Fitted(Tensor tensor, const TensorSpec& spec,
                             const std::map<std::string, Scale>& scales) {
  if (IsFloat(tensor.type) && IsInteger(spec.type) && scales.contains(spec.name))
    tensor = Quantised(tensor, scales.at(spec.name), spec.type);
  if (IsFloat(tensor.type) && !IsFloat(spec.type)) return std::nullopt;
  if (spec.Takes(tensor.shape)) return tensor;
  const Shape& from = tensor.shape;
  if (from.size() != 4) return std::nullopt;
  for (const Shape& shape :
       {Shape{from[0], from[2], from[3], from[1]}, Shape{from[0], from[3], from[1], from[2]}}) {
    if (spec.Takes(shape)) return WithChannelsMoved(tensor, shape);
  }
  return std::nullopt;
}

// An input whose name the leader lacks takes the one tensor without a namesake that fits it.
InputRequest Follow(const Inputs& leader, const Scales& its_scales, const Contender& side) {
  const std::vector<TensorSpec>& specs = side.loaded.inputs;
  InputRequest request;
  for (const TensorSpec& spec : specs) {
    const bool has_namesake = std::ranges::count(leader.tensors, spec.name, &Tensor::name) > 0;
    std::vector<InputFile> found;
    for (std::size_t i = 0; i < leader.tensors.size(); ++i) {
      const Tensor& tensor = leader.tensors[i];
      const bool is_free = std::ranges::count(specs, tensor.name, &TensorSpec::name) == 0;
      if (has_namesake ? tensor.name != spec.name : !is_free) continue;
      if (std::optional<Tensor> fitted =
              Fitted(AsNumbers(tensor, its_scales.inputs), spec, side.setup->scales.inputs))
        found.push_back({spec.name, leader.facts[i].values, std::move(fitted)});
    }
    if (found.size() == 1) request.files.push_back(std::move(found[0]));
  }
  return request;
}

// `request_for` gives the request of a sample, once the model is loaded.
Status Try(Contender& side, auto request_for) {
  const std::vector<Case>& cases = side.workload->cases;
  const std::size_t samples = cases.size();
  const Setup& setup = *side.setup;
  OPMETER_TRY(SendIfNeeded(setup));
  const Nanos start = Now();
  OPMETER_ASSIGN(LoadedWorker worker, Load(setup, setup.load));
  side.loaded = worker.loaded;
  const std::uint64_t room = MemoryForSamples(setup.target()) / 2;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    OPMETER_ASSIGN(FirstRun first, RunFirst(setup, worker, request_for(i)));
    Inputs& inputs = first.inputs;
    if (i == 0) side.start_up = Now() - start;
    OPMETER_ASSIGN(side.outputs.emplace_back(),
                   ComputeOutputs(worker.worker, inputs.tensors, inputs.warnings));
    for (Tensor& output : side.outputs.back()) output = AsNumbers(output, setup.scales.outputs);
    for (const auto* tensors : {&inputs.tensors, &side.outputs.back()}) {
      for (const Tensor& tensor : *tensors) bytes += tensor.bytes.size();
    }
    if (i > 0 && bytes > room)
      return TooLarge("the samples are too large for memory; give fewer samples");
    side.samples.push_back(std::move(inputs));
    OPMETER_ASSIGN(const agent::Timings timings,
                   worker.worker.Ask(agent::RunMany{20, Nanos(20ms) / samples}));
    side.latencies.push_back(std::max(Median(timings.latencies), Nanos(1)));
  }
  std::vector<std::size_t> order(samples);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return CountElements(side.samples[i]); });
  MeanNanos balance{};
  for (const Case& one : cases) balance -= one.weight * one.expected;
  side.typical = *std::ranges::find_if(order, [&](std::size_t i) {
    balance += 2 * cases[i].weight * cases[i].expected;
    return balance > MeanNanos(0);
  });
  side.largest = PlaceOfLargest(side.samples);
  side.latency = side.latencies[side.typical];
  side.rehearsal = Now() - start;
  return {};
}

}  // namespace

Result<Contender> Rehearse(const Setup& setup, std::string name, const Workload& workload) {
  if (const std::optional<Step>& step = workload.step()) name += ": " + step->Label();
  Contender side{&setup.For(workload), std::move(name), &workload};
  OPMETER_TRY(
      Try(side, [&](std::size_t i) { return workload.cases[i].inputs; }).WithContext(side.name));
  return side;
}

Result<Contender> RehearseAfter(const Contender& leader, const Setup& setup, std::string name) {
  if (leader.workload->step()) return Rehearse(setup, std::move(name), *leader.workload);
  Contender side{&setup, std::move(name), leader.workload};
  const auto request_for = [&](std::size_t i) {
    InputRequest request = Follow(leader.samples[i], leader.setup->scales, side);
    side.shares_inputs &= request.files.size() ==
                          std::min(side.loaded.inputs.size(), leader.samples[i].tensors.size());
    return request;
  };
  OPMETER_TRY(Try(side, request_for).WithContext(side.name));
  return side;
}

Status CheckLinks(const Both<const Contender*>& sides) {
  for (const Contender* side : sides) OPMETER_TRY(side->setup->target().CheckLink());
  return {};
}

OutputComparison CompareOutputs(const Contender& a, const Contender& b) {
  OutputComparison outputs{.samples = a.samples.size()};
  for (std::size_t i = 0; i < a.samples.size(); ++i) {
    outputs.differences.Add(a.outputs[i], b.outputs[i]);
    outputs.generated |= !a.samples[i].generated.empty() || !b.samples[i].generated.empty();
  }
  return outputs;
}

}  // namespace opmeter
