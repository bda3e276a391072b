#include "measure/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/graph/lifetimes.h"
#include "core/profile/work.h"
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
  const auto in_new_process = [&](bool frees_at_once) -> Result<MemoryProfile> {
    agent::Load load = setup.load;
    load.is_weighed = true;
    load.frees_at_once = frees_at_once;
    OPMETER_ASSIGN(LoadedWorker side, Load(setup, std::move(load)));
    OPMETER_TRY(side.worker.SetInputs(inputs.tensors));
    return side.worker.Ask(agent::Weigh());
  };
  OPMETER_ASSIGN(MemoryProfile memory, in_new_process(false));
  OPMETER_ASSIGN(const MemoryProfile lean, in_new_process(true));
  memory.needed_by_runs = lean.needed_by_runs;
  memory.weight_copies = lean.weight_copies;
  return memory;
}

void WarnOfUnsized(std::span<const FlowStep> steps, std::vector<Warning>& warnings) {
  for (const FlowStep& step : steps) {
    const auto unsized = std::ranges::find(step.writes, "", &FlowTensor::shape);
    if (unsized == step.writes.end()) continue;
    warnings.push_back({"unsized_tensors",
                        fmt::format("the size of strings, sequences and maps, such as {}, is "
                                    "unknown, so the live activations are at least what is shown",
                                    unsized->name)});
    return;
  }
}

// Without an arena, how much the C library keeps depends on the order of all earlier allocations.
void WarnIfPeakDiffers(const MemoryProfile& memory, std::uint64_t timed_peak,
                       std::vector<Warning>& warnings) {
  constexpr double kFar = 1.1;
  const auto timed = static_cast<double>(timed_peak);
  const auto own = static_cast<double>(std::max(memory.load_peak, memory.run_peak));
  if (timed <= kFar * own && own <= kFar * timed) return;
  warnings.push_back(
      {"peak_differs",
       fmt::format("the parts are of a process that peaked at {:.0f} MB in three runs, and the "
                   "timed process peaked at {:.0f} MB; plan for the higher",
                   own / 1e6, timed / 1e6)});
}

}  // namespace

Result<MemoryProfile> MeasureMemory(const Setup& setup, std::span<const Inputs> cases,
                                    std::uint64_t timed_peak, std::vector<Warning>& warnings) {
  const Inputs& inputs = cases[PlaceOfLargest(cases)];
  OPMETER_ASSIGN(MemoryProfile memory,
                 Weigh(setup, inputs).WithContext("its memory cannot be measured"));
  memory.weights = BytesOfWeights(setup);
  const bool is_on_host = setup.options().Text(kBackendName) == "cpu";
  if (const std::optional<Step>& step = inputs.step; step && step->cache && is_on_host) {
    // A step that copies the cache has the old one and the new one at once.
    const bool has_two = !step->cache->is_in_place && step->phase == Phase::kDecode;
    memory.cache = step->cache->bytes * (has_two ? 2 : 1);
  }
  WarnIfPeakDiffers(memory, timed_peak, warnings);
  const Result<std::vector<FlowStep>> flow = TraceFlow(setup, inputs);
  if (flow.ok()) {
    memory.activations = FindLiveTensors(*flow);
    WarnOfUnsized(*flow, warnings);
  } else {
    warnings.push_back({"no_activations", fmt::format("the live activations are unknown: {}",
                                                      flow.status().message())});
  }
  return memory;
}

}  // namespace opmeter
