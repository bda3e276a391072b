#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/compare/render.h"

// What the terminal's, Markdown's and JSON's accounts of a comparison all say.
namespace opmeter {

std::string_view NameOf(Verdict verdict);
std::string_view NameOf(Metric metric);
std::string_view NameOf(Gate gate);

std::string FormatDelta(Nanos delta);
// "1.92x (1.88 to 1.95)".
std::string FormatRatio(const Ratio& ratio);

// Such as "slower: B takes 12.4% more time than A".
std::string Conclusion(const Comparison& comparison);
// The ratio, its interval and what that rests on.
std::vector<std::string> Evidence(const Comparison& comparison);
std::string MemoryGateSentence(const Comparison& comparison, double most);
std::string GateSentence(const Comparison& comparison, double most);

struct FigureRow {
  std::string label;
  Both<std::string> values;
};
// The figures that both sides have.
std::vector<FigureRow> FigureRows(const Comparison& comparison);
// The same, as in "median 3 ms → 2 ms".
std::vector<std::string> DescribeFigures(const Comparison& comparison);

// `quote` makes safe whatever came from a model or a file.
using Quote = std::function<std::string(std::string_view)>;

// With the number of blocks, for a folded layer.
std::string LabelOf(const OperatorGroup& group);
// "Conv became ConvInteger + Cast + Mul", or "Sin, only in B".
std::string DescribeGroup(const OperatorGroup& group, const Quote& quote);
// Whether the outputs differ, and on which inputs.
std::string Sentence(const OutputComparison& outputs);
// That sentence, and then each output's figures.
std::vector<std::string> DescribeOutputs(const OutputComparison& outputs, const Quote& quote);
// The whole mix, and then its commonest shapes. Empty where there is only one.
std::vector<std::string> DescribeMix(const Comparison& comparison, const Quote& quote);
std::string_view Describe(QuantisationCause cause);

struct ShownGroups {
  std::vector<const OperatorGroup*> rows;  // The largest changes either way, in the groups' order.
  OperatorGroup rest;
  std::size_t others = 0;
};
ShownGroups ChooseGroups(const std::vector<OperatorGroup>& groups, std::size_t top);

std::vector<std::string> NodesToExclude(const QuantisationAdvice& advice);

// A signal-to-noise ratio, for the noise's share of the power. Nothing where there is no noise.
std::optional<double> Decibels(double noise);
// The cells of a layer: what it loses, its output's ratio, the change in its time, and its node.
std::array<std::string, 4> DescribeLayer(const LayerError& layer);

struct StepRow {
  std::string name;
  std::vector<std::string> ratios;  // One for each phase.
  bool is_kept = false;
  std::vector<std::string> notes;
};
struct OutcomeRow {
  std::string label;
  std::vector<std::string> items;
};
// None of their text has been made safe.
StepRow RowOf(const Trial& trial, const std::vector<Step>& phases);
std::vector<StepRow> StepRows(const Optimisation& result);
std::vector<OutcomeRow> OutcomeRows(const Optimisation& result);
std::string Conclusion(const Optimisation& result);
// Of the model's file, whatever the settings gain.
Verdict VerdictOf(const Optimisation& result);

}  // namespace opmeter
