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

// A layer that was excluded still has its quantised neighbours' conversions beside it.
bool IsItselfQuantised(const OperatorGroup& group, std::size_t side) {
  return std::ranges::any_of(group.types[side], IsIntegerKernel) ||
         std::ranges::any_of(group.nodes[side], &SourceNode::has_quantised_weights);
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

void AdviseOnQuantisation(std::optional<bool> has_dot_products, Comparison& comparison) {
  // A layer's weights serve both phases, and few bits that cost a prompt some time repay it in
  // decode.
  const std::optional<Step>& step = comparison.sides[0].source.step;
  if (step && step->phase == Phase::kPrefill) return;
  Both<std::size_t> counts{};
  for (const std::size_t side : {0, 1}) {
    if (!comparison.sides[side].source.traits->has_quantiser) return;
    counts[side] = std::ranges::count_if(comparison.groups, [&](const OperatorGroup& group) {
      return IsQuantised(group.types[side]);
    });
  }
  const auto is_linked = [](const OperatorGroup& group) {
    return !group.nodes[0].empty() && !group.nodes[1].empty();
  };
  if (counts[0] == counts[1] || std::ranges::none_of(comparison.groups, is_linked)) return;
  // Neither a time to queue work nor a captured graph, whose operators have none, shows which
  // layers are slower.
  if (std::ranges::any_of(comparison.groups, &OperatorGroup::has_queueing)) return;
  for (const std::size_t side : {0, 1}) {
    const auto has_time = [&](const OperatorGroup& group) { return group.times[side] > Nanos(0); };
    if (std::ranges::none_of(comparison.groups, has_time)) return;
  }
  QuantisationAdvice& advice =
      comparison.advice.emplace(QuantisationAdvice{counts[1] > counts[0] ? 1U : 0U});
  bool may_lack_names = false;
  const std::size_t plain = 1 - advice.side;
  for (const OperatorGroup& group : comparison.groups) {
    const Nanos gain = group.times[advice.side] - group.times[plain];
    if (group.by >= MatchedBy::kFamily || group.nodes[plain].empty() ||
        !IsItselfQuantised(group, advice.side) || IsItselfQuantised(group, plain) ||
        !group.looks_real || gain < kLeastGain * comparison.whole[advice.side]) {
      continue;
    }
    Exclusion& exclusion = advice.exclusions.emplace_back(
        Exclusion{{}, gain, CauseOf(group.types[advice.side], has_dot_products)});
    for (const SourceNode& node : group.nodes[plain]) {
      exclusion.nodes.push_back(node.name);
      // quantize_dynamic makes this of a Gemm before it looks at the list.
      if (node.type == "Gemm") exclusion.nodes.push_back(node.name + "_MatMul");
      may_lack_names |= !node.outputs.empty() && node.name == node.outputs[0];
    }
    advice.gain += gain;
  }
  std::ranges::stable_sort(advice.exclusions, std::greater(), &Exclusion::gain);
  if (!may_lack_names) return;
  comparison.warnings.push_back({"unnamed_nodes",
                                 "some nodes to exclude have no name and are listed by their "
                                 "output, but the quantiser excludes only named nodes; first set "
                                 "`node.name = node.name or node.output[0]` for each node"});
}

}  // namespace opmeter
