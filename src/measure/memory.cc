#include "measure/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/graph/lifetimes.h"
#include "core/profile/work.h"
#include "measure/compare/contenders.h"
#include "measure/operator_profile.h"
#include "measure/sampling.h"

namespace opmeter {
namespace {

// Nothing if the graph does not tell the size of some weight.
std::optional<double> BytesOfConstants(const Graph& graph) {
  double bytes = 0;
  for (const auto& [name, shape] : graph.constants) {
    const auto facts = graph.tensors.find(name);
    if (facts == graph.tensors.end()) return std::nullopt;
    const double own = work::Bytes(Operand{facts->second.type, shape});
    if (own > 0) bytes += own;
  }
  for (const Node& node : graph.nodes) {
    for (const Graph& subgraph : node.subgraphs) bytes += BytesOfConstants(subgraph).value_or(0);
  }
  return bytes;
}

// Tensors can share their bytes, so the weights are never more than the files.
std::uint64_t BytesOfWeights(const Setup& setup) {
  const std::filesystem::path model = setup.config().model;
  std::uint64_t files = 0;
  std::vector<std::string> names = setup.model.external_files;
  names.push_back(model.filename());
  for (const std::string& name : names) {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(model.parent_path() / name, error);
    files += error ? 0 : size;
  }
  const auto whole = static_cast<double>(files);
  double bytes = BytesOfConstants(setup.model.graph).value_or(whole);
  for (const Graph& function : setup.model.functions)
    bytes += BytesOfConstants(function).value_or(0);
  return static_cast<std::uint64_t>(std::min(bytes, whole));
}

Result<std::vector<FlowStep>> TraceFlow(const Setup& setup, const Inputs& inputs) {
  if (setup.options().Text(kBackendName) != "cpu")
    return Unsupported("they are in the device's memory, which is not measured");
  OPMETER_ASSIGN(ProfiledWorker profiled, LoadProfiled(setup));
  if (setup.driver->flow == nullptr) {
    OPMETER_TRY(profiled.side.worker.SetInputs(inputs.tensors));
    OPMETER_ASSIGN(agent::Flow flow, profiled.side.worker.Ask(agent::TraceFlow()));
    return std::move(flow.steps);
  }
  OPMETER_ASSIGN(Sample sample, TakeSample(*setup.driver, profiled.side, {&inputs.tensors, 1},
                                           {Nanos(1), 1, 1}, [](double) {}));
  OPMETER_TRY(LinkProfile(setup, profiled, inputs, sample.profile));
  return setup.driver->flow(sample.profile, setup.model,
                            profiled.executed ? &profiled.executed->graph : nullptr);
}

Result<MemoryProfile> Weigh(const Setup& setup, const Inputs& inputs) {
  OPMETER_ASSIGN(agent::Load load, CompleteLoad(setup, setup.load));
  OPMETER_ASSIGN(Worker worker, Worker::Start(setup.worker));
  return worker.Ask(agent::Weigh{std::move(load), inputs.tensors});
}

}  // namespace

Result<MemoryProfile> MeasureMemory(const Setup& setup, std::span<const Inputs> cases,
                                    std::vector<Warning>& warnings) {
  const Inputs& inputs = *std::ranges::max_element(cases, {}, CountElements);
  OPMETER_ASSIGN(MemoryProfile memory,
                 Weigh(setup, inputs).WithContext("its memory cannot be measured"));
  memory.weights = BytesOfWeights(setup);
  const bool is_on_host = setup.options().Text(kBackendName) == "cpu";
  if (inputs.step && inputs.step->cache && is_on_host) memory.cache = inputs.step->cache->bytes;
  const Result<std::vector<FlowStep>> flow = TraceFlow(setup, inputs);
  if (flow.ok()) {
    memory.activations = FindLiveTensors(*flow);
  } else {
    warnings.push_back({"no_activations", fmt::format("the live activations are unknown: {}",
                                                      flow.status().message())});
  }
  return memory;
}

}  // namespace opmeter
