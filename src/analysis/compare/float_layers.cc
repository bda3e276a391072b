#include "analysis/compare/float_layers.h"

#include <algorithm>

namespace opmeter {

std::vector<FloatLayers> ChooseFloatLayers(std::span<const LayerError> errors) {
  // With less noise than this, a layer is in float already.
  constexpr double kRounding = 1e-8;
  // A profile cannot tell smaller shares of a run apart.
  constexpr double kLeastGain = 0.005;
  std::vector<const LayerError*> layers;
  MeanNanos whole(1);
  double noise = 0;
  for (const LayerError& layer : errors) {
    whole += layer.times[0];
    if (layer.own_noise < kRounding) continue;
    layers.push_back(&layer);
    noise += layer.own_noise;
  }
  const auto gain = [](const LayerError* layer) { return layer->times[0] - layer->times[1]; };
  std::ranges::stable_sort(layers, std::greater(), [&](const LayerError* layer) {
    return layer->own_noise / std::max(gain(layer) / whole, kLeastGain);
  });
  std::vector<FloatLayers> choices;
  FloatLayers choice;
  double goal = noise / 2;
  for (const LayerError* layer : layers) {
    // With every layer in float, nothing is gained.
    if (layer == layers.back()) break;
    choice.layers.push_back(layer->node);
    choice.nodes.insert(choice.nodes.end(), layer->nodes.begin(), layer->nodes.end());
    choice.cost += gain(layer);
    noise -= layer->own_noise;
    if (noise > goal) continue;
    choices.push_back(choice);
    goal = noise / 2;
  }
  return choices;
}

}  // namespace opmeter
