#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "runtimes/onnxruntime/desk/patterns/match.h"

// The exact rewrites. `run` finds them, and `optimize` applies them. None needs a newer opset than
// the model's, or another domain.
namespace opmeter::onnx::patterns {

struct Pattern {
  std::string_view name;
  Build (*match)(Match& match);
  // The opset that has an operator for it. In an older one it gets the spelling that ONNX Runtime
  // fuses, which matches again.
  std::int64_t own_operator = 0;
};

inline constexpr auto kPatterns = std::to_array<Pattern>({
    {"hard-swish", MatchHardSwish},
    {"SiLU", MatchSilu},
    {"GELU", MatchGelu, kOpsetOfGelu},
    {"LayerNorm", MatchLayerNorm, kOpsetOfLayerNorm},
    {"RMSNorm", MatchRmsNorm, kOpsetOfRmsNorm},
    {"one-hot products", MatchOneHot},
    {"scales round convolutions", MatchScaledConvolution},
    {"means of images", MatchImageMean},
    {"transposes", MatchTransposes},
    {"casts", MatchCasts},
});

// The patterns' names, by the first output of each node that they would replace.
std::map<std::string, std::string> Find(const stored::Model& model);

// False if nothing matches. The model holds all of its weights.
bool Apply(const Pattern& pattern, stored::Model& model);

}  // namespace opmeter::onnx::patterns
