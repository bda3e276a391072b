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
std::string GateSentence(const Comparison& comparison, double most);

struct FigureRow {
  std::string label;
  Both<std::string> values;
};
// The figures that both sides have.
std::vector<FigureRow> FigureRows(const Comparison& comparison);

// `quote` makes safe whatever came from a model or a file.
using Quote = std::function<std::string(const std::string&)>;

// With the number of blocks, for a folded layer.
std::string LabelOf(const OperatorGroup& group);
// "Conv became ConvInteger + Cast + Mul", or "Sin, only in B".
std::string DescribeGroup(const OperatorGroup& group, const Quote& quote);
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

}  // namespace opmeter
