#include "measure/compare/probe.h"

#include <algorithm>

namespace opmeter {

Result<Probe> Probe::Start(Setup setup, std::span<const Tap> taps) {
  OPMETER_ASSIGN(TappedModel tapped, AddTaps(taps, setup));
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  return Probe(std::move(tapped), std::move(side));
}

Result<std::vector<Tensor>> Probe::Outputs(std::vector<Tensor> inputs,
                                           std::span<const Tensor> fed) {
  const std::vector<TensorSpec>& specs = side_.loaded.inputs;
  for (std::size_t i = 0; i < fed.size(); ++i) {
    const auto spec = std::ranges::find(specs, tapped_.inputs[i], &TensorSpec::name);
    if (spec == specs.end()) continue;
    const auto scale = tapped_.scales.inputs.find(spec->name);
    inputs.push_back(scale == tapped_.scales.inputs.end() || IsFloat(spec->type)
                         ? Converted(fed[i], spec->type)
                         : Quantised(fed[i], scale->second, spec->type));
    inputs.back().name = spec->name;
  }
  // Some runtimes take their inputs in order.
  std::ranges::stable_sort(inputs, {}, [&](const Tensor& input) {
    return std::ranges::find(specs, input.name, &TensorSpec::name);
  });
  std::vector<Warning> skipped;
  OPMETER_ASSIGN(std::vector<Tensor> outputs, ComputeOutputs(side_.worker, inputs, skipped));
  side_.worker.Pause();
  return outputs;
}

Result<std::vector<Tensor>> Probe::Run(std::vector<Tensor> inputs, std::span<const Tensor> fed) {
  OPMETER_ASSIGN(const std::vector<Tensor> outputs, Outputs(std::move(inputs), fed));
  std::vector<Tensor> values;
  for (const std::string& name : tapped_.outputs) {
    const auto found = std::ranges::find(outputs, name, &Tensor::name);
    values.push_back(found == outputs.end() ? Tensor() : AsNumbers(*found, tapped_.scales.outputs));
  }
  return values;
}

}  // namespace opmeter
