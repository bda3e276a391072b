#include "analysis/compare/float_layers.h"

#include <algorithm>

namespace opmeter {

std::vector<FloatLayers> ChooseFloatLayers(std::span<const LayerError> errors) {
  // A layer in float costs about this share of a run in conversions, even if it gained nothing.
  constexpr double kLeastGain = 0.02;
  std::vector<const LayerError*> layers;
  MeanNanos whole(1);
  double harm = 0;
  for (const LayerError& layer : errors) {
    whole += layer.times[0];
    if (layer.harm == 0) continue;
    layers.push_back(&layer);
    harm += layer.harm;
  }
  const auto gain = [](const LayerError* layer) { return layer->times[0] - layer->times[1]; };
  std::ranges::stable_sort(layers, std::greater(), [&](const LayerError* layer) {
    return layer->harm / std::max(gain(layer) / whole, kLeastGain);
  });
  std::vector<FloatLayers> choices;
  FloatLayers choice;
  double goal = harm / 2;
  for (const LayerError* layer : layers) {
    // With every layer in float, nothing is gained.
    if (layer == layers.back()) break;
    choice.layers.push_back(layer->node);
    choice.nodes.insert(choice.nodes.end(), layer->nodes.begin(), layer->nodes.end());

    harm -= layer->harm;
    if (harm > goal) continue;
    choices.push_back(choice);
    goal = harm / 2;
  }
  return choices;
}

}  // namespace opmeter
