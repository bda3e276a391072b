#include "measure/compare/layer_errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/graph/source_graph.h"
#include "core/profile/statistics.h"
#include "core/tensor/elements.h"
#include "measure/compare/probe.h"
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
    return Unsupported(fmt::format("opmeter cannot read the intermediate tensors of {} models",
                                   given.driver->info.title));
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
        weights = std::max(weights, ElementCount(shape->second).value_or(0));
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
  LayerMeter(Both<TappedSide> sides, const AccuracyBudget& budget)
      : sides_(std::move(sides)), budget_(budget) {
    for (const auto& [name, tensor] : sides_[0].tensors) {
      if (!sides_[1].tensors.contains(name)) continue;
      layers_.push_back({.tensor = name});
      taps_[0].push_back({tensor});
      taps_[1].push_back({sides_[1].tensors[name]});
    }
    noise_.resize(layers_.size());
    own_noise_.resize(layers_.size());
    effects_.resize(layers_.size());
  }

  Status Measure(std::span<const Both<std::vector<Tensor>>> samples) {
    if (layers_.empty()) return NotFound("the two models have no tensor name in common");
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
      if (budget_.is_given()) OPMETER_TRY(AddEffects(for_a, truth, alone).WithContext("A"));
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
                        .own_noise = own_noise_[i].share(),
                        .harm = effects_[i].shared.empty()
                                    ? 0
                                    : std::min(AccuracyOf(effects_[i], budget_).noise, 1e6)});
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
  // Runs A once for each layer, with only that layer's own error added to it.
  Status AddEffects(const std::vector<Tensor>& inputs, const std::vector<Tensor>& truth,
                    const std::vector<Tensor>& alone) {
    // With less noise than this, a layer is in float already.
    constexpr double kRounding = 1e-8;
    std::vector<Tensor> errors;
    std::vector<Tap> taps;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::optional<std::size_t> rank = taps_[1][i].cut_rank;
      if (!rank) continue;
      errors.push_back({"", ElementType::kFloat32, Shape(*rank, 1), std::string(sizeof(float), 0)});
      taps.push_back({taps_[0][i].tensor, rank, true});
      places.push_back(i);
    }
    if (!adder_) {
      OPMETER_ASSIGN(Probe started, Probe::Start(sides_[0].setup, taps));
      adder_.emplace(std::move(started));
    }
    OPMETER_ASSIGN(const std::vector<Tensor> clean, adder_->Outputs(inputs, errors));
    for (std::size_t k = 0; k < places.size(); ++k) {
      const std::size_t i = places[k];
      if (own_noise_[i].share() < kRounding || !AreAlike(truth[i], alone[i])) continue;
      Tensor error = Converted(alone[i], ElementType::kFloat32);
      for (std::size_t n = 0; n < error.bytes.size() / sizeof(float); ++n) {
        const double difference = GetElement(error, n) - GetElement(truth[i], n);
        SetElement(error, n, std::isfinite(difference) ? difference : 0);
      }
      std::swap(errors[k], error);
      OPMETER_ASSIGN(const std::vector<Tensor> outputs, adder_->Outputs(inputs, errors));
      std::swap(errors[k], error);
      effects_[i].Add(clean, outputs);
    }
    return {};
  }

  Both<TappedSide> sides_;
  AccuracyBudget budget_;
  std::optional<Probe> adder_;
  Both<std::vector<Tap>> taps_;  // These five have a row for each shared tensor.
  std::vector<LayerError> layers_;
  std::vector<Noise> noise_;
  std::vector<Noise> own_noise_;
  std::vector<OutputDifferences> effects_;
};

}  // namespace

Result<std::vector<LayerError>> MeasureLayers(const Both<const Setup*>& sides,
                                              std::span<const Both<std::vector<Tensor>>> samples,
                                              const Both<std::span<const Observed>>& profiles,
                                              const AccuracyBudget& budget) {
  OPMETER_ASSIGN(TappedSide a, SideToTap(*sides[0]).WithContext("A"));
  OPMETER_ASSIGN(TappedSide b, SideToTap(*sides[1]).WithContext("B"));
  LayerMeter meter({std::move(a), std::move(b)}, budget);
  OPMETER_TRY(meter.Measure(samples));
  return meter.Finish(profiles);
}

}  // namespace opmeter
