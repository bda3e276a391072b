#include "analysis/compare/quantisation.h"

#include <algorithm>

namespace opmeter {
namespace {

// A gain below this share of the run is not worth a change.
constexpr double kLeastGain = 0.002;

bool IsIntegerKernel(std::string_view type) {
  return type.find("Integer") != std::string_view::npos || type.starts_with("QLinear") ||
         type == "QGemm" || type == "QAttention" || type == "DynamicQuantizeMatMul" ||
         type == "DynamicQuantizeLSTM" || type == "MatMulNBits";
}

bool IsQuantised(const std::vector<std::string>& types) {
  return std::ranges::any_of(types, [](const std::string& type) {
    return IsIntegerKernel(type) || type.ends_with("uantizeLinear");
  });
}

QuantisationCause CauseOf(const std::vector<std::string>& types,
                          std::optional<bool> has_dot_products) {
  using enum QuantisationCause;
  if (std::ranges::count(types, "ConvInteger") > 0) return kIntegerConvolution;
  if (std::ranges::none_of(types, IsIntegerKernel)) return kUnfusedPairs;
  const auto multiplies = [](const std::string& type) {
    return type.find("MatMul") != type.npos || type.ends_with("Conv") || type == "QGemm" ||
           type == "QAttention";
  };
  return has_dot_products == false && std::ranges::any_of(types, multiplies) ? kNoDotProducts
                                                                             : kConversions;
}

}  // namespace

std::optional<QuantisationAdvice> AdviseOnQuantisation(const Comparison& comparison,
                                                       std::optional<bool> has_dot_products) {
  Both<std::size_t> counts{};
  for (const std::size_t side : {0, 1}) {
    if (comparison.sides[side].source.format != "onnxruntime") return std::nullopt;
    counts[side] = std::ranges::count_if(comparison.groups, [&](const OperatorGroup& group) {
      return IsQuantised(group.types[side]);
    });
  }
  if (counts[0] == counts[1]) return std::nullopt;
  QuantisationAdvice advice{counts[1] > counts[0] ? 1U : 0U};
  const std::size_t plain = 1 - advice.side;
  for (const OperatorGroup& group : comparison.groups) {
    const Nanos gain = group.times[advice.side] - group.times[plain];
    if (group.by >= MatchedBy::kFamily || group.nodes[plain].empty() ||
        !IsQuantised(group.types[advice.side]) || IsQuantised(group.types[plain]) ||
        !group.looks_real || gain < kLeastGain * comparison.whole[advice.side]) {
      continue;
    }
    advice.exclusions.push_back(
        {group.nodes[plain], gain, CauseOf(group.types[advice.side], has_dot_products)});
    advice.gain += gain;
  }
  std::ranges::stable_sort(advice.exclusions, std::greater(), &Exclusion::gain);
  return advice;
}

}  // namespace opmeter
