#include "measure/compare/layer_errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/statistics.h"
#include "core/graph/source_graph.h"
#include "measure/operator_profile.h"

namespace opmeter {
namespace {

struct TappedSide {
  Setup setup;
  const Graph* graph = nullptr;
  std::map<std::string, std::string> tensors;  // Those that can be tapped, by their shared names.
};

// It runs in the plain layout, since a blocked one hides the tensors between convolutions.
Result<TappedSide> SideToTap(const Setup& given) {
  const Tapper* const tapper = given.driver->tapper;
  if (tapper == nullptr)
    return Unsupported(fmt::format("{} models cannot be tapped", given.driver->info.title));
  TappedSide side{given};
  SessionConfig& config = side.setup.load.config;
  config.decoder.reset();
  config.options.values.erase(std::string(kOutputName.name));
  if (const auto plain = tapper->keep_layouts) plain(config.options);
  OPMETER_ASSIGN(side.graph, tapper->graph(given.model, config.options));
  OPMETER_ASSIGN(const ProfiledWorker loaded, LoadProfiled(side.setup));
  for (auto& [tensor, name] :
       tapper->list(*side.graph, loaded.executed ? &loaded.executed->graph : nullptr))
    side.tensors[name] = std::move(tensor);
  return side;
}

// A worker that runs a tapped copy.
class Probe {
 public:
  static Result<Probe> Start(Setup setup, std::span<const Tap> taps) {
    OPMETER_ASSIGN(TappedModel tapped, AddTaps(taps, setup));
    OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
    return Probe(std::move(tapped), std::move(side));
  }

  // The value of each tap, which is empty if it is no tensor. `fed` has those of the cut taps.
  Result<std::vector<Tensor>> Run(std::vector<Tensor> inputs, std::span<const Tensor> fed = {}) {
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
    std::ranges::stable_sort(inputs, {}, [&](const Tensor& input) {
      return std::ranges::find(specs, input.name, &TensorSpec::name);
    });
    std::vector<Warning> skipped;
    OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                   ComputeOutputs(side_.worker, std::move(inputs), skipped));
    side_.worker.Pause();
    std::vector<Tensor> values;
    for (const std::string& name : tapped_.outputs) {
      const auto found = std::ranges::find(outputs, name, &Tensor::name);
      values.push_back(found == outputs.end() ? Tensor()
                                              : AsNumbers(*found, tapped_.scales.outputs));
    }
    return values;
  }

 private:
  Probe(TappedModel tapped, LoadedWorker side)
      : tapped_(std::move(tapped)), side_(std::move(side)) {}

  TappedModel tapped_;
  LoadedWorker side_;
};

// For each node, by its first output, the tap that its result reaches first.
std::map<std::string, std::size_t> LayersOfNodes(const Graph& graph, std::span<const Tap> taps) {
  std::map<std::string, std::size_t> of_tensors;
  for (std::size_t i = 0; i < taps.size(); ++i) of_tensors[taps[i].tensor] = i;
  const std::map<std::string, std::size_t> tapped = of_tensors;
  std::map<std::string, std::size_t> layers;
  for (const Node& node : graph.nodes | std::views::reverse) {
    const auto known = std::ranges::find_if(
        node.outputs, [&](const std::string& name) { return of_tensors.contains(name); });
    if (known == node.outputs.end()) continue;
    const std::size_t layer = layers[node.outputs[0]] = of_tensors[*known];
    for (const std::string& input : node.inputs) {
      if (!input.empty() && !tapped.contains(input)) of_tensors[input] = layer;
    }
  }
  return layers;
}

void NameLayers(const Graph& graph, const std::map<std::string, std::size_t>& of_nodes,
                std::vector<LayerError>& layers) {
  const link::SourceGraph source(graph, nullptr);
  std::vector<std::uint64_t> most(layers.size());
  for (const Node& node : graph.nodes) {
    const auto found = node.outputs.empty() ? of_nodes.end() : of_nodes.find(node.outputs[0]);
    if (found == of_nodes.end() || source.IsConstant(node.outputs[0])) continue;
    LayerError& layer = layers[found->second];
    layer.nodes.push_back(node.name.empty() ? node.outputs[0] : node.name);
    std::uint64_t weights = 0;
    for (const std::string& input : node.inputs) {
      std::string_view stored = source.Original(input);
      // Weights may be unpacked, reshaped or transposed on their way.
      if (const auto maker = source.Producer(stored); maker && source.IsConstant(stored))
        stored = source[*maker].inputs[0];
      const auto shape = graph.constants.find(std::string(stored));
      if (shape != graph.constants.end() && shape->second.size() >= 2)
        weights = std::max(weights, ByteSize(ElementType::kUint8, shape->second).value_or(0));
    }
    if (weights < most[found->second]) continue;
    most[found->second] = weights;
    layer.node = layer.nodes.back();
  }
}

void AddTimes(std::span<const Observed> profiles,
              const std::map<std::string, std::size_t>& of_nodes, std::size_t side,
              std::vector<LayerError>& layers) {
  std::vector<std::vector<Nanos>> times(layers.size(), std::vector<Nanos>(profiles.size()));
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    const Profile& profile = profiles[i].profile;
    for (const OperatorSummary& op : profiles[i].summary.operators) {
      const std::vector<SourceNodeId>& nodes = profile.operators[op.id].source_nodes;
      if (nodes.empty() || profile.source_nodes[nodes[0]].outputs.empty()) continue;
      const auto found = of_nodes.find(profile.source_nodes[nodes[0]].outputs[0]);
      if (found != of_nodes.end()) times[found->second][i] += op.total;
    }
  }
  for (std::size_t i = 0; i < layers.size(); ++i) layers[i].times[side] = Median(times[i]);
}

bool AreAlike(const Tensor& a, const Tensor& b) {
  return IsFloat(a.type) && IsFloat(b.type) && a.shape == b.shape;
}

class LayerMeter {
 public:
  explicit LayerMeter(Both<TappedSide> sides) : sides_(std::move(sides)) {
    for (const auto& [name, tensor] : sides_[0].tensors) {
      if (!sides_[1].tensors.contains(name)) continue;
      layers_.push_back({.tensor = name});
      taps_[0].push_back({tensor});
      taps_[1].push_back({sides_[1].tensors[name]});
    }
    noise_.resize(layers_.size());
    own_noise_.resize(layers_.size());
  }

  Status Measure(std::span<const Both<std::vector<Tensor>>> samples) {
    if (layers_.empty()) return NotFound("the two models have no tensor's name in common");
    OPMETER_ASSIGN(Probe a, Probe::Start(sides_[0].setup, taps_[0]).WithContext("A"));
    OPMETER_ASSIGN(Probe b, Probe::Start(sides_[1].setup, taps_[1]).WithContext("B"));
    std::optional<Probe> cut;
    for (const auto& [for_a, for_b] : samples) {
      OPMETER_ASSIGN(const std::vector<Tensor> truth, a.Run(for_a).WithContext("A"));
      OPMETER_ASSIGN(const std::vector<Tensor> whole, b.Run(for_b).WithContext("B"));
      if (!cut) {
        for (std::size_t i = 0; i < layers_.size(); ++i) {
          if (AreAlike(truth[i], whole[i])) taps_[1][i].cut_rank = truth[i].shape.size();
        }
        OPMETER_ASSIGN(Probe started, Probe::Start(sides_[1].setup, taps_[1]).WithContext("B"));
        cut.emplace(std::move(started));
      }
      OPMETER_ASSIGN(const std::vector<Tensor> alone, cut->Run(for_b, truth).WithContext("B"));
      for (std::size_t i = 0; i < layers_.size(); ++i) {
        if (AreAlike(truth[i], whole[i])) noise_[i].Add(truth[i], whole[i]);
        if (AreAlike(truth[i], alone[i])) own_noise_[i].Add(truth[i], alone[i]);
      }
    }
    return {};
  }

  std::vector<LayerError> Finish(const Both<std::span<const Observed>>& profiles) {
    std::vector<LayerError> layers;
    Both<std::vector<Tap>> taps;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      if (!taps_[1][i].cut_rank) continue;
      layers.push_back({.node = layers_[i].tensor,
                        .tensor = layers_[i].tensor,
                        .noise = noise_[i].share(),
                        .own_noise = own_noise_[i].share()});
      for (const std::size_t side : {0, 1}) taps[side].push_back(taps_[side][i]);
    }
    for (const std::size_t side : {0, 1}) {
      const auto of_nodes = LayersOfNodes(*sides_[side].graph, taps[side]);
      if (side == 0) NameLayers(*sides_[side].graph, of_nodes, layers);
      AddTimes(profiles[side], of_nodes, side, layers);
    }
    std::ranges::stable_sort(layers, std::greater(), &LayerError::own_noise);
    return layers;
  }

 private:
  Both<TappedSide> sides_;
  Both<std::vector<Tap>> taps_;  // These four have a row for each shared tensor.
  std::vector<LayerError> layers_;
  std::vector<Noise> noise_;
  std::vector<Noise> own_noise_;
};

}  // namespace

Result<std::vector<LayerError>> MeasureLayers(const Both<const Setup*>& sides,
                                              std::span<const Both<std::vector<Tensor>>> samples,
                                              const Both<std::span<const Observed>>& profiles) {
  OPMETER_ASSIGN(TappedSide a, SideToTap(*sides[0]).WithContext("A"));
  OPMETER_ASSIGN(TappedSide b, SideToTap(*sides[1]).WithContext("B"));
  LayerMeter meter({std::move(a), std::move(b)});
  OPMETER_TRY(meter.Measure(samples));
  return meter.Finish(profiles);
}

}  // namespace opmeter
